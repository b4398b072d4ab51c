# A step count cannot depend on an estimated parameter
species X = 1
n ~ uniform(1, 5)
X -> 0 @ erlang(1, n)
