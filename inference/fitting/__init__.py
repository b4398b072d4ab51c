"""One model's fit, and what follows from it."""
