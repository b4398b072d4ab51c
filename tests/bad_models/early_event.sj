# before the start
species X = 1
start at 2
at 1: X = 5
