# Expected '@'
species X = 1
X -> 0
