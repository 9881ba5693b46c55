"""Exact lengths of Whoosh's documents. Whoosh itself rounds each to fit one byte.

Whoosh pickles a schema into its index, so users' indexes name this module and `CountedText`.
Neither may be moved or renamed.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from whoosh import columns, fields

from ir_lm.arrays import Int64Array
from ir_lm.errors import ParameterError
from ir_lm.integrations.whoosh.postings import SegmentPostings

_SEGMENTS_REMEMBERED = 256
"""Each saves a new searcher from measuring a segment's field again, for 8 bytes a document."""

_last_indexed = threading.local()
"""Carries a length from `index` to `to_column_value`, which Whoosh's writer calls next."""


class CountedText(fields.TEXT):  # type: ignore[misc]
    """Whoosh's `TEXT`, which also keeps each document's exact length, in the field's column.

    Parameters
    ----------
    analyzer
        A Whoosh analyser. By default it is Whoosh's standard one.
    **options
        Those of `TEXT`, except `sortable`.
    """

    def __init__(self, analyzer: Any = None, **options: Any) -> None:
        super().__init__(analyzer, **options)
        if options.get("sortable"):
            raise ParameterError("a CountedText's column holds lengths, so it cannot be sortable")
        self.column_type = columns.NumericColumn("I")

    def index(self, value: object, **options: Any) -> Iterator[tuple[bytes, int, float, bytes]]:
        """Give Whoosh each term's bytes, count, weight and posting, and note the total count."""
        # Counted here, as the column is shown the stored value, which need not be the indexed one.
        entries = list(super().index(value, **options))
        _last_indexed.length = sum(count for _, count, _, _ in entries)
        return iter(entries)

    def to_column_value(self, value: object) -> int:
        """Give Whoosh the length of the text that was just indexed."""
        return int(_last_indexed.length)

    def from_column_value(self, value: int) -> int:
        """Give a stored length as it is."""
        return value


def segment_lengths(reader: Any, field: str) -> Int64Array:
    """The length of the field in each of a segment's documents; 0 for the deleted."""
    segment = reader.segment()
    if segment is None:  # An index with no documents.
        return np.zeros(0, np.int64)
    # A segment changes only by deletions, which change its count of documents.
    memo = _memo_for(segment.segment_id(), reader.doc_count_all(), reader.doc_count(), field)
    if memo.lengths is None:
        memo.lengths = _measure(reader, field)
    return memo.lengths


@dataclass
class _LengthsMemo:
    lengths: Int64Array | None = None


@lru_cache(_SEGMENTS_REMEMBERED)
def _memo_for(segment_id: str, documents: int, live_documents: int, field: str) -> _LengthsMemo:
    """A place for the lengths. A cache keyed by the reader would keep its files open."""
    return _LengthsMemo()


def _measure(reader: Any, field: str) -> Int64Array:
    postings = SegmentPostings(reader, field)
    if isinstance(reader.schema[field], CountedText) and reader.has_column(field):
        column = reader.column_reader(field, translate=False)
        return np.where(postings.live, np.fromiter(column, np.int64, len(postings.live)), 0)
    lengths = np.zeros(len(postings.live), np.int64)
    for _, documents, counts in postings:
        lengths[documents] += counts
    return lengths
