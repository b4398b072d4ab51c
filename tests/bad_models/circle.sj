# defined in terms of itself
species X = a
a = b + 1
b = 2 * a
