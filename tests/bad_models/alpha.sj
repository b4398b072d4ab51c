# must sum to 1
species X = 1
X -> 0 @ phasetype([0.5, 0.4], [[-1, 1], [0, -1]])
