"""From data to evidences. Top down: spaces, fitting, samplers, calibration, likelihood, observations, data."""
