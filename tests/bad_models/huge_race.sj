# the limit is 2,000
species X = 1
race X
X -> 0 @ erlang(1, 100)
X -> 2 X @ erlang(1, 100)
