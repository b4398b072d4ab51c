# model space
vary n in 1..3
species X = 1
X -> 0 @ erlang(1, n)
