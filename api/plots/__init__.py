"""The drawing behind `sojourn.plots`, `--plot` and the report."""
