"""Data files, and what a likelihood takes from them."""
