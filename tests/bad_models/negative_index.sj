# cannot be negative
species G[i] = 1 for i in 0..2
G[i] -> G[i - 1] @ 1 for i in 0..2
