# a name is needed
species X = 1
i -> X @ 1 for i in 0..2
