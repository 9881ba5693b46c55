"""The vectors of all of a snapshot's segments, read as one collection."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ir_lm.arrays import Float64Array, Int16Array, Int64Array
from ir_lm.storage.addresses import document_of, segment_of
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.vectors import VECTORS
from ir_lm.vectors import LENGTH


class CollectionVectors:
    """Reads vectors by address. They are in fixed point: each has the length `LENGTH`."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self._segments = segments
        self.readers = [segment.reader(VECTORS) for segment in segments]
        self.dimensions = self.readers[0].dimensions if segments else None
        """How many values each vector has, or None if there are no documents."""

    def gather(self, addresses: Int64Array) -> Int16Array:
        """A row for each address."""
        if len(self.readers) == 1:
            return self.readers[0].vectors.take(addresses, axis=0)
        segments = segment_of(addresses)
        rows = np.empty((len(addresses), self.dimensions or 0), np.int16)
        for number in np.unique(segments).tolist():
            inside = np.flatnonzero(segments == number)
            rows[inside] = self.readers[number].vectors[document_of(addresses[inside])]
        return rows

    @cached_property
    def mean(self) -> Float64Array:
        """The mean of the live documents' vectors, taken at length 1. No history changes it."""
        total = np.zeros(self.dimensions or 0, np.int64)
        for segment, reader in zip(self._segments, self.readers, strict=True):
            total += reader.sum
            if segment.live < segment.size:
                total -= reader.vectors[segment.dead].sum(axis=0, dtype=np.int64)
        return total / (LENGTH * max(sum(segment.live for segment in self._segments), 1))
