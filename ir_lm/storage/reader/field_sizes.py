"""How long each searched field usually is."""

from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.segment import Segment

_totals_by_segment: WeakKeyDictionary[Segment, dict[str, tuple[int, int]]] = WeakKeyDictionary()


def average_sizes(snapshot: Snapshot) -> dict[str, float]:
    """The mean number of tokens in each field, among the live documents that have the field."""
    totals = list(map(_totals, snapshot.segments))
    sizes = {}
    for field in snapshot.fields:
        tokens, documents = zip(*(own[field] for own in totals if field in own), strict=True)
        sizes[field] = sum(tokens) / sum(documents)
    return sizes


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
