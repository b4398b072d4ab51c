# race X
species X = 1
X -> 0 @ 1
X -> 2 X @ first(erlang(1, 2), 1)
