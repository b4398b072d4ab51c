# 3:16: This bracket is never closed
species X = 1
X -> 0 @ erlang(1, 3
k = 2
