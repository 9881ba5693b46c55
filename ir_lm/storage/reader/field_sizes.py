"""How long each searched field is, in each document and on average."""

import numpy as np

from ir_lm.arrays import UInt32Array
from ir_lm.storage.addresses import address_of
from ir_lm.storage.reader.places import count_in_field
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.segment import Segment


def average_sizes(snapshot: Snapshot) -> dict[str, float]:
    """The mean number of tokens in each field, among the live documents that have the field."""
    totals = list(map(_totals, snapshot.segments))
    sizes = {}
    for field in snapshot.fields:
        tokens, documents = zip(*(own[field] for own in totals if field in own), strict=True)
        sizes[field] = sum(tokens) / sum(documents)
    return sizes


def sizes_of_field(snapshot: Snapshot, number: int, field: str) -> UInt32Array:
    """The field's length and its distinct terms, as two rows over one segment's documents.

    The index does not store them. They take a pass over the segment, and last as long as its file.
    """
    segment = snapshot.segments[number]

    def count() -> UInt32Array:
        no_terms = np.empty((0, len(snapshot.segments)), np.int64)
        addresses = address_of(number, np.arange(segment.size))
        found = count_in_field(snapshot, field, no_terms, addresses)
        return np.array([found.lengths, found.distinct], np.uint32)

    return segment.file_memo.recall("field sizes", field, count)


def _totals(segment: Segment) -> dict[str, tuple[int, int]]:
    """Each field's tokens in the live documents, and how many of those documents have any."""

    def add_up() -> dict[str, tuple[int, int]]:
        totals = {}
        for column, field in enumerate(segment.fields):
            bounds = segment.forward_index.bounds_by_document()
            sizes = (bounds[:, column + 1] - bounds[:, column])[~segment.dead]
            totals[field] = int(sizes.sum(dtype=np.int64)), int(np.count_nonzero(sizes))
        return totals

    return segment.memo.recall("field totals", None, add_up)
