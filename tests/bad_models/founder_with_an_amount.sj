# Declare it as 'species P = 0'
species P = 1, S = 0
start with {0.5: P, 0.5: S}
