# The name 'k' is taken
species G[i] = 1 for i in 0..2
k = 1
G[k] -> 0 @ k for k in 0..2
