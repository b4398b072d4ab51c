# already given on line 3
species X = 1
k = 1
k = 2
