"""The run folder and its step store."""
