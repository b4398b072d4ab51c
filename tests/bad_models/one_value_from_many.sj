# Add 'by mouse'
species X = 1
m ~ normal(0, 1) by mouse
k ~ lognormal(m, 1)
X -> 0 @ k
