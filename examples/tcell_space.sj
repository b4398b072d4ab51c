# Does a naive T cell (M) divide as it activates (A)? And how regular are the two waits?
vary path in convert, divide
vary n in 1..5
vary m in 1, 2, 4, 8, 16, 32

species M = 1, A = 0
d ~ uniform(0, 0.15)
l ~ uniform(0, 0.15)

activate: M -> A    @ erlang(d, n)  if path == convert
activate: M -> 2 A  @ erlang(d, n)  if path == divide
divide:   A -> 2 A  @ erlang(l, m)
