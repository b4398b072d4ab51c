# The step count is 2.5
species X = 1
X -> 0 @ erlang(1, 2.5)
