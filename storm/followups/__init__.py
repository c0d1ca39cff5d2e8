"""Going on with a finished run: questions, revisions and edits, by its own Author and Gate."""
