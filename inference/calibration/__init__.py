"""The calibrated error model for counts."""
