# needs more than 2,000 stages
species X = 1
X -> 0 @ lognormal(mean = 2, cv = 0.001)
