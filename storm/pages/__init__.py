"""Knowledge pages that are committed with their locks, and kept current with small diffs."""
