"""Text as language models see it: sentences, words and their numbers."""
