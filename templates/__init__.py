"""The layout of generated source."""
