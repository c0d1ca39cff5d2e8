"""One small reader for each format. `storm.sources.documents` chooses among them."""
