"""A key's values in order, so that the documents in any range are found without visiting them.

The documents are listed by their values, and a range is then a stretch of that list. At some
*checkpoints* along it, the set of all the documents so far is kept:

    values        2   2   5   7   7   7   8   9
    documents     4   6   0   1   3   7   2   5
    checkpoints   {}              {0, 1, 4, 6}    {0, 1, 2, 3, 4, 5, 6, 7}

The documents before any place are those of the nearest checkpoint, give or take the few between
the two. Those of a stretch are the ones before its end, less the ones before its start. That needs
each document to be listed once, so any further values of a document are listed apart.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Any

import numpy as np

from ir_lm.arrays import GenericArray, Int64Array, UInt32Array
from ir_lm.storage.document_set import DocumentSet
from ir_lm.storage.segment.metadata.reader import MetadataReader

_CHECKPOINTS = 128
"""Each takes a bit for a document. More leave fewer documents between them."""

_LEAST_STEP = 256
"""Checkpoints that were nearer each other would save nothing."""


class ValueOrder:
    """Some facets of a segment, in the order of their values. A *span* is a range of them."""

    def __init__(self, reader: MetadataReader, facets: Int64Array, values: GenericArray) -> None:
        order = values.argsort()
        self.facets = facets[order]
        self._values = values[order]
        self._size = reader.size

        documents, sizes = reader.documents(self.facets)
        self._starts = np.concatenate([[0], sizes.cumsum()])
        places = np.arange(len(documents))
        one_place = np.empty(self._size, np.int64)
        one_place[documents] = places
        is_further = one_place[documents] != places
        self._further_places = np.flatnonzero(is_further)
        self._further_documents: UInt32Array = documents[is_further]
        self._documents: UInt32Array = documents[~is_further]

        self._step = max(len(self._documents) // _CHECKPOINTS, _LEAST_STEP)
        self._checkpoints = [self._listed(0, 0)]
        for start in range(0, len(self._documents), self._step):
            self._checkpoints.append(
                self._checkpoints[-1] | self._listed(start, start + self._step)
            )

    def span(self, bounds: Iterable[tuple[str, Any]]) -> range:
        """The values that pass all the bounds, each of which is a pair such as `(">=", 2000)`."""
        start = 0
        stop = len(self._values)
        for sign, bound in bounds:
            # NumPy's own search would copy an array of texts.
            search = bisect_right if sign in (">", "<=") else bisect_left
            place = search(self._values, bound, start, stop)
            if sign.startswith(">"):
                start = place
            else:
                stop = place
        return range(start, stop)

    def span_of(self, value: Any) -> range:
        """The values that equal this one."""
        return self.span([(">=", value), ("<=", value)])

    def span_of_prefix(self, prefix: str) -> range:
        """The texts that begin so."""
        start = bisect_left(self._values, prefix)
        stop = bisect_right(self._values, prefix, start, key=lambda text: text[: len(prefix)])
        return range(start, stop)

    def documents(self, span: range) -> DocumentSet:
        """The documents, live or dead, that have one of these values."""
        start = self._starts.item(span.start)
        stop = self._starts.item(span.stop)
        if not len(self._further_places):
            return self._between(start, stop)
        first, last = self._further_places.searchsorted([start, stop]).tolist()
        further = DocumentSet.of(self._further_documents[first:last], self._size)
        return further | self._between(start - first, stop - last)

    def _between(self, start: int, stop: int) -> DocumentSet:
        if stop - start < self._step:
            return self._listed(start, stop)
        return self._before(stop) ^ self._before(start)

    def _before(self, place: int) -> DocumentSet:
        if place == len(self._documents):
            return self._checkpoints[-1]
        nearest = round(place / self._step)
        start, stop = sorted([place, nearest * self._step])
        checkpoint = self._checkpoints[nearest]
        return checkpoint ^ self._listed(start, stop) if start < stop else checkpoint

    def _listed(self, start: int, stop: int) -> DocumentSet:
        return DocumentSet.of_distinct(self._documents[start:stop], self._size)
