# wait of one individual
species X = 1
2 X -> 0 @ erlang(1, 2)
