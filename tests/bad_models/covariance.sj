# not positive semi-definite
species X = 1, Y = 1
var(X) = 1
var(Y) = 1
cov(X, Y) = 2
