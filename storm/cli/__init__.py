"""Thin commands, progress, and the one map from errors to exit codes."""
