"""The vectors of all of a snapshot's segments, read as one collection."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from ir_lm.arrays import Float64Array, Int16Array, Int64Array
from ir_lm.storage.addresses import document_of, segment_of
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.vector_codes import centre_near, products
from ir_lm.storage.segment.vectors import VECTORS
from ir_lm.vectors import LENGTH, wrong_size


class CollectionVectors:
    """Reads vectors by address. They are in fixed point: each has the length `LENGTH`."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self._segments = segments
        self.readers = [segment.reader(VECTORS) for segment in segments]
        self.dimensions = self.readers[0].dimensions if segments else None
        """How many values each vector has, or None if there are no documents."""

    def check_size(self, query: Int16Array) -> None:
        """Refuse a query of another size than the documents', since kernels check no bounds."""
        if self.dimensions is not None and len(query) != self.dimensions:
            raise wrong_size("the query's vector", len(query), self.dimensions)

    def gather(self, addresses: Int64Array) -> Int16Array:
        """A row for each address."""
        if len(self.readers) == 1:
            return self.readers[0].vectors.take(addresses, axis=0)
        rows = np.empty((len(addresses), self.dimensions or 0), np.int16)
        for places, vectors, documents in self._by_segment(addresses):
            rows[places] = vectors[documents]
        return rows

    def products(self, addresses: Int64Array, query: Int16Array) -> Int64Array:
        """The exact product of a vector with each of these documents'."""
        self.check_size(query)
        if len(self.readers) == 1:
            return products(self.readers[0].vectors, addresses, query)
        found = np.empty(len(addresses), np.int64)
        for places, vectors, documents in self._by_segment(addresses):
            found[places] = products(vectors, documents, query)
        return found

    @cached_property
    def mean(self) -> Float64Array:
        """The mean of the live documents' vectors, taken at length 1. No history changes it."""
        total = np.zeros(self.dimensions or 0, np.int64)
        for segment, reader in zip(self._segments, self.readers, strict=True):
            total += reader.sum
            if segment.live < segment.size:
                total -= reader.vectors[segment.dead].sum(axis=0, dtype=np.int64)
        return total / (LENGTH * max(sum(segment.live for segment in self._segments), 1))

    @cached_property
    def centre(self) -> Int16Array:
        """The point about which the vectors' codes are made."""
        return centre_near(self.mean)

    def _by_segment(
        self, addresses: Int64Array
    ) -> Iterator[tuple[Int64Array, Int16Array, Int64Array]]:
        """For each segment: the places of its addresses, its vectors, and its document numbers."""
        segments = segment_of(addresses)
        order = np.argsort(segments, kind="stable")
        bounds = segments[order].searchsorted(np.arange(len(self.readers) + 1)).tolist()
        for reader, (start, stop) in zip(self.readers, pairwise(bounds), strict=True):
            if start < stop:
                places = order[start:stop]
                yield places, reader.vectors, document_of(addresses[places])
