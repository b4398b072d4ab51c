"""Speed beside peers, and accuracy over many runs. See docs/benchmarks.md."""
