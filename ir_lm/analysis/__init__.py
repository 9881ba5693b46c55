"""Which terms a text holds. One implementation for documents, queries and snippets."""

from ir_lm.analysis.analyzer import GAP, Analyzer
from ir_lm.analysis.tokenizers import Tokenizer

__all__ = ["GAP", "Analyzer", "Tokenizer"]
