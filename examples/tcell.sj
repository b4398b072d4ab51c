# Naive T cells (M) activate (A), then divide. Time is in hours.
species M = 1, A = 0

d ~ uniform(0, 0.15)
l ~ uniform(0, 0.15)

activate: M -> A    @ erlang(d, 3)
divide:   A -> 2 A  @ erlang(l, 8)
