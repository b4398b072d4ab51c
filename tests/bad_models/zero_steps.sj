# 3:20: The step count is 0
species X = 1
X -> 0 @ erlang(1, 0)
