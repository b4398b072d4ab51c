"""Fitting many models, ranking them, and the store that keeps the results."""
