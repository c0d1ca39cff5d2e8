"""The article tree in each output format."""
