"""The Common Index File Format (Lin et al., 2020), which Anserini, PISA and Terrier exchange.

A file is Protocol Buffers messages, each after its length: a header, the postings lists, and a
record for each document. The messages are few and flat, so kernels read and write them directly.
"""

from ir_lm.integrations.ciff.reader import import_ciff
from ir_lm.integrations.ciff.writer import export_ciff

__all__ = ["export_ciff", "import_ciff"]
