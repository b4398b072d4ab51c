"""A model at given parameter values: its moments, solution, Gillespie runs and waiting times."""
