# cannot be in a reaction
species X = 1
X' = -X
X -> 0 @ 1
