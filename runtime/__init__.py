"""Numerics: solvers, likelihoods, priors and samplers. Nothing here knows the model language."""
