"""The sizes of a segment's documents, with each distinct pair of sizes kept once.

A document's *shape* is its length and its number of distinct terms. That is all that a smoothing
method knows of a document beside its counts, and a million documents have only a few thousand
shapes. So a model computes its factors once for each shape, not once for each document.

    document          0       1       2       3
    its shape       (2, 2)  (3, 2)  (3, 3)  (3, 2)

    shapes          [(2, 2), (3, 2), (3, 3)]        sorted, and each packed into one integer
    document_shapes [0, 1, 2, 1]

Documents are numbered by length, so a run of documents has a narrow range of shapes.
"""

from functools import cached_property

import numpy as np

from ir_lm.arrays import GenericArray, Int64Array, UInt32Array
from ir_lm.storage.files.arrayfile import ArrayFile

GROUP_BITS = 7
"""A group is 2⁷ consecutive documents. Smaller groups more often have one shape, but are more."""

_DISTINCT_BITS = 32
_DISTINCT_MASK = (1 << _DISTINCT_BITS) - 1


def shape_arrays(lengths: Int64Array, distinct_terms: UInt32Array) -> dict[str, GenericArray]:
    """The stored arrays for documents of these sizes."""
    packed = (lengths << _DISTINCT_BITS) | distinct_terms
    shapes, of_document = np.unique(packed, return_inverse=True)
    return {"shapes": shapes, "document_shapes": of_document.astype(np.uint32)}


class Shapes:
    """Reads the shapes of one segment, whose blocks start at the given document numbers."""

    def __init__(self, file: ArrayFile, block_starts: Int64Array) -> None:
        self._block_starts = block_starts
        packed = file.read("shapes", np.int64)
        self.lengths: Int64Array = packed >> _DISTINCT_BITS
        """Each shape's length."""
        self.distinct_terms: Int64Array = packed & _DISTINCT_MASK
        """Each shape's number of distinct terms."""
        self.of_document = file.read("document_shapes", np.uint32)
        """The number of each document's shape."""

    @cached_property
    def documents(self) -> Int64Array:
        """How many documents have each shape."""
        return np.bincount(self.of_document, minlength=len(self.lengths))

    @cached_property
    def by_group(self) -> tuple[UInt32Array, UInt32Array]:
        """The lowest and the highest shape in each group of documents."""
        group_starts = np.arange(0, len(self.of_document), 1 << GROUP_BITS)
        lowest = np.minimum.reduceat(self.of_document, group_starts)
        highest = np.maximum.reduceat(self.of_document, group_starts)
        return lowest, highest

    @cached_property
    def by_block(self) -> tuple[Int64Array, Int64Array]:
        """The shapes that each block may hold, end to end, and where each block's shapes start."""
        first_groups = self._block_starts >> GROUP_BITS
        lowest, highest = self.by_group
        starts = np.minimum.reduceat(lowest, first_groups).tolist()
        stops = (np.maximum.reduceat(highest, first_groups) + 1).tolist()
        ranges = [np.arange(start, stop) for start, stop in zip(starts, stops, strict=True)]
        return np.concatenate(ranges), np.cumsum([0, *map(len, ranges[:-1])])
