# has no reverse
species X = 1
X <-> {0.5: 0, 0.5: 2 X} @ 1, 2
