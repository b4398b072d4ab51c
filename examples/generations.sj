# Dye dilution: undivided cells U; and in each generation, cells that will divide again, D, or have stopped, Q.
species U = N0 * w, Q7 = 0
species D[i] = 0, Q[i] = 0  for i in 1..6

N0 ~ uniform(5000, 15000)
s  ~ halfnormal(0.3)
w  ~ lognormal(0, s) by well
T0 ~ uniform(20, 80)
Tb ~ uniform(5, 20)
X0 ~ uniform(30, 150)
XQ ~ uniform(10, 100)
c0 ~ uniform(0.15, 0.6)
cb ~ uniform(0.15, 0.6)
cx ~ uniform(0.25, 0.8)
k  ~ uniform(0, 0.05)
p  ~ uniform(0, 1)
size ~ loguniform(1, 1e5)

race U
race D[i]  for i in 1..6
U -> {(1-p)^2: 2 D1, 2*p*(1-p): D1 + Q1, p^2: 2 Q1} @ lognormal(mean = T0, cv = c0)
D[i] -> {(1-p)^2: 2 D[i+1], 2*p*(1-p): D[i+1] + Q[i+1], p^2: 2 Q[i+1]} @ lognormal(mean = Tb, cv = cb)  for i in 1..5
D6 -> 2 Q7 @ lognormal(mean = Tb, cv = cb)
U -> 0 @ lognormal(mean = X0, cv = cx)
D[i] -> 0 @ k  for i in 1..6
Q[i] -> 0 @ lognormal(mean = XQ, cv = cx)  for i in 1..7

observe G0 ~ negbinomial(U, size), G7 ~ negbinomial(Q7, size)
observe G[i] ~ negbinomial(D[i] + Q[i], size)  for i in 1..6
