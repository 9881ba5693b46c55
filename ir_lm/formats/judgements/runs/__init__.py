"""Runs, which are the ranked documents of each query.

`reader` takes them from files and objects, with `by_columns` as its fast path for TREC's format.
`writer` writes that format, with the kernel in `lines` as its fast path.
"""

from ir_lm.formats.judgements.runs.reader import as_run, read_run
from ir_lm.formats.judgements.runs.writer import looks_like_run, write_run

__all__ = ["as_run", "looks_like_run", "read_run", "write_run"]
