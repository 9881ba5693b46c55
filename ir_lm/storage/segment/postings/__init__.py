"""For each term, the documents that hold it and how often."""
