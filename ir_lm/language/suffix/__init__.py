"""The suffix array of a corpus, which counts phrases of any length."""
