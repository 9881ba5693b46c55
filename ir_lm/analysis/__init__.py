"""Which terms a text holds. One implementation for documents, queries and snippets.

`analyzer.py` has the settings and lists the steps. `term_numbers.py` runs the same steps over a
collection, and gives the numbers that `tokens.py` describes.
"""

from ir_lm.analysis.analyzer import Analyzer
from ir_lm.analysis.occurrences import Joined, TypedWord
from ir_lm.analysis.reduction import GAP
from ir_lm.analysis.tokenizers import Tokenizer

__all__ = ["GAP", "Analyzer", "Joined", "Tokenizer", "TypedWord"]
