"""Bytes, lines, rows and tags: what the readers of every kind of file share."""
