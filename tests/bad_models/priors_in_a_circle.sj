# in terms of itself
species X = a
a ~ normal(b, 1)
b ~ normal(a, 1)
