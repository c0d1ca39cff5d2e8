"""Query to passages, behind one protocol."""
