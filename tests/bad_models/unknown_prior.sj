# Unknown prior 'unifrom'
species X = 1
k ~ unifrom(0, 1)
