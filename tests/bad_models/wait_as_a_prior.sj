# This is a wait, not a prior
species X = 1
k ~ gamma(mean = 1, cv = 0.5)
