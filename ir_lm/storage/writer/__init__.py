"""Changing an index: building and merging segments, and committing them."""
