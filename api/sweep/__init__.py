"""Fitting many models."""
