"""Quotes, citation hygiene, alignment and the claim checker."""
