# do not add up to 1
species X = 1
X -> {0.5: 0, 0.4: 2 X} @ 1
