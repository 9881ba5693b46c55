"""How long each searched field is, in each document and on average."""

from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.arrays import UInt32Array
from ir_lm.storage.addresses import address_of
from ir_lm.storage.reader.places import count_in_field
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.segment import Segment

_totals_by_segment: WeakKeyDictionary[Segment, dict[str, tuple[int, int]]] = WeakKeyDictionary()
_sizes_by_segment: WeakKeyDictionary[Segment, dict[str, UInt32Array]] = WeakKeyDictionary()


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

    The index does not store them. They take one pass over the segment, and last as long as it does.
    """
    segment = snapshot.segments[number]
    by_field = _sizes_by_segment.setdefault(segment, {})
    if field not in by_field:
        no_terms = np.empty((0, len(snapshot.segments)), np.int64)
        addresses = address_of(number, np.arange(segment.size))
        found = count_in_field(snapshot, field, no_terms, addresses)
        by_field[field] = np.array([found.lengths, found.distinct], np.uint32)
    return by_field[field]


def _totals(segment: Segment) -> dict[str, tuple[int, int]]:
    """Each field's tokens in the live documents, and how many of those documents have any."""
    totals = _totals_by_segment.get(segment)
    if totals is None:
        totals = {}
        for column, field in enumerate(segment.fields):
            bounds = segment.forward_index.bounds_by_document()
            sizes = (bounds[:, column + 1] - bounds[:, column])[~segment.dead]
            totals[field] = int(sizes.sum(dtype=np.int64)), int(np.count_nonzero(sizes))
        _totals_by_segment[segment] = totals
    return totals
