"""Numerics: solvers, Gillespie engines, priors and the cache. Nothing here knows the model language."""
