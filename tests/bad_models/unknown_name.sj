# 3:10: Unknown name 'kdeg'
species X = 1
X -> 0 @ kdeg
k_deg = 1
