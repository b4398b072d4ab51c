# 3:10: The rate '-1' is -1
species X = 1
X -> 0 @ -1
