"""`storm extract`: JSON of a given shape from one source, each value with its quote."""
