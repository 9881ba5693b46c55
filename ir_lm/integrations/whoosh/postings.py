"""Reading a Whoosh segment's postings as arrays."""

from collections.abc import Iterator
from itertools import accumulate
from operator import itemgetter
from typing import Any

import numpy as np
from whoosh.codec.whoosh3 import W3LeafMatcher
from whoosh.matching import FilterMatcher

from ir_lm.arrays import Array

# Every format that keeps counts starts a posting's value with one. Weights include boosts.
COUNT_BYTES = 4
_count_of = itemgetter(slice(COUNT_BYTES))


class SegmentPostings:
    """One field of a reader that has no sub-readers."""

    def __init__(self, reader: Any, field: str) -> None:
        self._reader, self._field = reader, field
        self.live: Array = np.ones(reader.doc_count_all(), np.bool_)
        if reader.has_deletions():
            self.live[:] = False
            self.live[list(reader.all_doc_ids())] = True

    def __iter__(self) -> Iterator[tuple[bytes, Array, Array]]:
        if self._field in self._reader.indexed_field_names():
            for term in self._reader.lexicon(self._field):
                yield term, *self.of(term)

    def of(self, term: bytes) -> tuple[Array, Array]:
        """The live documents that hold a term, and its counts."""
        documents: list[int] = []
        values = bytearray()
        if (self._field, term) in self._reader:
            for own_documents, own_values in _blocks(self._reader.postings(self._field, term)):
                documents += own_documents
                values += own_values
        numbers = np.array(documents, np.int64)
        counts = np.frombuffer(values, ">u4") if values else np.ones(len(numbers), np.uint32)
        alive = self.live[numbers]
        return numbers[alive], counts[alive]


def _blocks(matcher: Any) -> Iterator[tuple[Any, bytes]]:
    """Documents and their packed counts: a stored block at a time, in Whoosh's own codec."""
    matcher = matcher.child if isinstance(matcher, FilterMatcher) else matcher
    if not isinstance(matcher, W3LeafMatcher):
        while matcher.is_active():
            yield [matcher.id()], _count_of(matcher.value() or b"")
            matcher.next()
        return
    matcher.reset()
    while matcher.is_active():
        matcher._read_data()
        gaps, _, values = matcher._data
        is_packed = values is None or isinstance(values, bytes)
        yield accumulate(gaps), (values or b"") if is_packed else b"".join(map(_count_of, values))
        matcher._next_block()
