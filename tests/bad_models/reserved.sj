# 't' is reserved
species t = 1
