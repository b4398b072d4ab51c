"""From model text to programs and kernel source."""
