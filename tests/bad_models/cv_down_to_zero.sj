# as in 'in [0.1, 1]'
species X = 1
c ~ uniform(0, 1)
X -> 0 @ gamma(mean = 2, cv = c)
