"""Which terms a text holds. One implementation for documents, queries and snippets."""

from ir_lm.analysis.analyzer import GAP, Analyzer, Tokenizer

__all__ = ["GAP", "Analyzer", "Tokenizer"]
