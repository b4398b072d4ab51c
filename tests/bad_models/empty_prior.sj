# lower bound must be below
species X = 1
k ~ uniform(1, 0)
