"""Exact lengths of Whoosh's documents. Whoosh itself rounds each to fit one byte."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
from whoosh import columns, fields

from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.integrations.whoosh.postings import SegmentPostings

_last_indexed = threading.local()


class CountedText(fields.TEXT):  # type: ignore[misc]
    """Whoosh's TEXT, which also keeps each document's exact length, in the field's column."""

    def __init__(self, analyzer: Any = None, **options: Any) -> None:
        super().__init__(analyzer, **options)
        if options.get("sortable"):
            raise ParameterError("a CountedText's column holds lengths, so it cannot be sortable")
        self.column_type = columns.NumericColumn("I")

    def index(self, value: Any, **options: Any) -> Any:
        # Counted here, as the column is shown the stored value, which need not be the indexed one.
        entries = list(super().index(value, **options))
        _last_indexed.length = sum(count for _, count, _, _ in entries)
        return iter(entries)

    def to_column_value(self, value: Any) -> int:
        return int(_last_indexed.length)

    def from_column_value(self, value: int) -> int:
        return value


def segment_lengths(reader: Any, field: str) -> Array:
    """The length of each of a segment's documents; 0 for the deleted."""
    segment = reader.segment()
    if segment is None:  # An index with no documents.
        return np.zeros(0, np.int64)
    known = _remembered(segment.segment_id(), reader.doc_count_all(), reader.doc_count(), field)
    if not known:
        known.append(_measure(reader, field))
    return known[0]


@lru_cache(maxsize=256)
def _remembered(*segment_and_field: object) -> list[Array]:
    """A place for the lengths that outlives a searcher, without keeping its files open."""
    return []


def _measure(reader: Any, field: str) -> Array:
    postings = SegmentPostings(reader, field)
    if isinstance(reader.schema[field], CountedText) and reader.has_column(field):
        stored = reader.column_reader(field, translate=False)
        return np.fromiter(stored, np.int64, len(postings.live)) * postings.live
    lengths = np.zeros(len(postings.live), np.int64)
    for _, documents, counts in postings:
        lengths[documents] += counts
    return lengths
