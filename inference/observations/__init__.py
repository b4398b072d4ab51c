"""Each kind of data that a model can be fitted to, behind one protocol."""
