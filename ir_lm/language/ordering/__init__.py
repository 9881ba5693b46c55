"""Putting a bag of words in order."""
