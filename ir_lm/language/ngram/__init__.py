"""Models of a word given the words before it."""
