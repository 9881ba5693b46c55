"""Query suggestions from the phrases of an index."""
