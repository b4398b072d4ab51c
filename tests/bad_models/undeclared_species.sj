# 3:6: 'Y' is not a declared species
species X = 1
X -> Y @ 1
