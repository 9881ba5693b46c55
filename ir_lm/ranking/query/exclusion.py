"""The documents that conditions on metadata exclude.

A segment lists the documents of each *facet*, which is a key with one value. That settles most
conditions. But a long text or a vector of numbers has only a summary for its facet, which leaves
its documents undecided, and their stored metadata is then read.
"""

from collections.abc import Iterable

import numpy as np

from ir_lm.arrays import BoolArray
from ir_lm.errors import notices
from ir_lm.ranking.query.comparisons import ValueComparison, comparisons_for
from ir_lm.ranking.query.conditions import Condition
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.metadata import METADATA, values_under
from ir_lm.storage.segment.segment import Segment

_KEYS_NAMED = 20


def excluded_by(snapshot: Snapshot, conditions: Iterable[Condition]) -> list[BoolArray]:
    """For each segment, which of its documents are deleted or fail a condition."""
    snapshot.require(METADATA, "filtering by metadata")
    excluded = [segment.dead.copy() for segment in snapshot.segments]
    for written in conditions:
        condition = written.among(snapshot.metadata_keys)
        if not condition.has_key_in(snapshot.metadata_keys):
            keys = ", ".join(snapshot.metadata_keys[:_KEYS_NAMED]) or "none"
            notices.warning("no document has the metadata key %r; keys: %s", condition.key, keys)
        comparisons = comparisons_for(condition, snapshot.segments)
        for segment, mask in zip(snapshot.segments, excluded, strict=True):
            mask |= ~_passing(segment, condition.key, comparisons)
    return excluded


def _passing(segment: Segment, key: str, comparisons: Iterable[ValueComparison]) -> BoolArray:
    """Which of a segment's documents pass one of the comparisons."""
    reader = segment.metadata
    passing = np.zeros(segment.size, np.bool_)
    for comparison in comparisons:
        facets, undecided = comparison.judge(segment)
        passing[reader.documents(facets)[0]] = True
        if not len(undecided):
            continue
        documents = np.unique(reader.documents(undecided)[0])
        for document in documents[~(passing | segment.dead)[documents]].tolist():
            values = values_under(key, segment.document(document).metadata)
            passing[document] = any(map(comparison.accepts, values))
    return passing
