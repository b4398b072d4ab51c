# For a curve, use 'observe'
species X = 1
report twice = 2 * X
