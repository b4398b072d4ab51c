# has no species
k = 1
