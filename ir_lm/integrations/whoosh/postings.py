"""Reading a Whoosh segment's postings as arrays.

A posting's *weight* includes boosts, so counts are taken from its *value* instead. In every format
that keeps counts, the value starts with the count, in four bytes with the highest first.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from operator import itemgetter
from typing import Any

import numpy as np
from whoosh.codec.whoosh3 import W3LeafMatcher
from whoosh.matching import FilterMatcher

from ir_lm.arrays import BoolArray, Int64Array, UInt32Array

COUNT_BYTES = 4
_count_bytes_of = itemgetter(slice(COUNT_BYTES))

_Stretch = tuple[Iterable[int], bytes]
"""Some postings: their document numbers, and their counts end to end, if the field keeps any."""


class SegmentPostings:
    """The postings of one field, in a reader that has no sub-readers.

    Iterating gives each term with what `of` gives for it.
    """

    def __init__(self, reader: Any, field: str) -> None:
        self._reader = reader
        self._field = field
        self.live: BoolArray = np.ones(reader.doc_count_all(), np.bool_)
        """Whether each document is not deleted."""
        if reader.has_deletions():
            self.live[:] = False
            self.live[list(reader.all_doc_ids())] = True

    def __iter__(self) -> Iterator[tuple[bytes, Int64Array, UInt32Array]]:
        if self._field in self._reader.indexed_field_names():
            for term in self._reader.lexicon(self._field):
                yield term, *self.of(term)

    def of(self, term: bytes) -> tuple[Int64Array, UInt32Array]:
        """The numbers of the live documents that hold a term, and its count in each."""
        documents: list[int] = []
        count_bytes = bytearray()
        if (self._field, term) in self._reader:
            for more_documents, more_counts in _stretches(self._reader.postings(self._field, term)):
                documents += more_documents
                count_bytes += more_counts
        numbers = np.array(documents, np.int64)
        if count_bytes:
            counts = np.frombuffer(count_bytes, ">u4")
        else:
            counts = np.ones(len(numbers), np.uint32)
        is_live = self.live[numbers]
        return numbers[is_live], counts[is_live]


def _stretches(matcher: Any) -> Iterator[_Stretch]:
    # Whoosh's filter only hides deleted documents, which `live` does faster.
    if isinstance(matcher, FilterMatcher):
        matcher = matcher.child
    if isinstance(matcher, W3LeafMatcher):
        return _as_stored(matcher)
    return _one_by_one(matcher)


def _one_by_one(matcher: Any) -> Iterator[_Stretch]:
    """Through the interface that every matcher has."""
    while matcher.is_active():
        yield [matcher.id()], _count_bytes_of(matcher.value() or b"")
        matcher.next()


def _as_stored(matcher: Any) -> Iterator[_Stretch]:
    """As Whoosh's own codec stores them. It uses private names, to save calls for each posting."""
    matcher.reset()
    while matcher.is_active():
        matcher._read_data()
        gaps, _weights, values = matcher._data
        if values is None:
            count_bytes = b""
        elif isinstance(values, bytes):  # The values are counts alone, and are joined already.
            count_bytes = values
        else:
            count_bytes = b"".join(map(_count_bytes_of, values))
        yield accumulate(gaps), count_bytes
        matcher._next_block()
