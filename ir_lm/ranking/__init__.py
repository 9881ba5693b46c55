"""Which documents are best."""
