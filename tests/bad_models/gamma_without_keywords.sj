# gamma(mean = T, cv = c)
species X = 1
X -> 0 @ gamma(2, 0.5)
