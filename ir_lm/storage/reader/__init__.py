"""Reading the index as one commit left it."""
