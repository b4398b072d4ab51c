# may be negative
species X = 1
s ~ normal(0, 1)
k ~ lognormal(0, s) by mouse
X -> 0 @ k
