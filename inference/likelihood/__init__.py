"""The log-likelihood, and the search for its modes."""
