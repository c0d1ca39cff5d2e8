"""Larger studies: the dialogues as phases, each with its own focus, sources and gate."""
