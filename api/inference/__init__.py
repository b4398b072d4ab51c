"""Likelihoods, fits and predictions."""
