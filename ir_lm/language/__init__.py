"""How likely a text is, and in which order."""
