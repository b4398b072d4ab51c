# propensity(...)
species A = 1, B = 0
k = 1
A -> B @ k*A
