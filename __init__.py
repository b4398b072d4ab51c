"""Sojourn: reaction networks with non-exponential waiting times, compiled and ranked by evidence."""
