"""The model for each stage, the embedded engine, reply checks, usage and budget."""
