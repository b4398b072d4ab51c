"""SBML import."""
