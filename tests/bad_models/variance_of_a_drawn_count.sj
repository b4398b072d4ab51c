# is drawn by chance
species X ~ poisson(3)
var(X) = 1
