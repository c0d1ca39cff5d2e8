"""A stage done by a person or another agent: `storm export` and `storm collect`."""
