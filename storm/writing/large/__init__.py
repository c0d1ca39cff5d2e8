"""The Author for a model that can read: it judges, and code only keeps the books."""
