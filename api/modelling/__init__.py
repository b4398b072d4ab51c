"""Models, and what they do at given parameter values."""
