# Use shorter ranges
species G[i] = 1 for i in 0..900000000
