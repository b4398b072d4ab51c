"""Evidence and posterior draws."""
