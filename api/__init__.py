"""What users hold: models, data, fits, selections and the command line."""
