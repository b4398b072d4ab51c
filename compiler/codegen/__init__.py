"""Kinds of loop -> formulas (sympy) -> source (Jinja). It runs only when the cache lacks a kernel."""
