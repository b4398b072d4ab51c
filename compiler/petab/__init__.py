"""A PEtab problem -> the text of a model file, and a table of data. What cannot be carried over is refused by name."""
