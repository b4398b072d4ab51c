"""Hidden layer -> equations, as loops over a table. Nothing here imports sympy, so a cached model never needs it."""
