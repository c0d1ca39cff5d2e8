"""URI to document: files, pages and connectors."""
