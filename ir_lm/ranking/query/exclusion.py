"""The documents that conditions exclude.

A segment lists the documents of each *facet*, which is a key with one value. That settles most
conditions. But a long text or a vector of numbers has only a summary for its facet, which leaves
its documents undecided, and their stored values are then read.
"""

from collections.abc import Iterable
from functools import reduce
from operator import or_

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.errors import ParameterError
from ir_lm.ranking.query.comparisons import ValueComparison, comparisons_for
from ir_lm.ranking.query.conditions import Condition
from ir_lm.storage.addresses import address_of
from ir_lm.storage.document_set import DocumentSet
from ir_lm.storage.reader.keys import KeyedSegment, keyed_segments, known_keys, require_known
from ir_lm.storage.reader.snapshot import Snapshot


def excluded_by(snapshot: Snapshot, conditions: Iterable[Condition]) -> list[DocumentSet]:
    """For each segment, those of its documents that are deleted or fail a condition."""
    excluded = [segment.dead_set for segment in snapshot.segments]
    for written in conditions:
        condition = written.among(known_keys(snapshot))
        segments = keyed_segments(snapshot, condition.key, "filtering by")
        comparisons = comparisons_for(condition, segments)
        for number, keyed in enumerate(segments):
            passing = reduce(or_, (_passing(keyed, comparison) for comparison in comparisons))
            excluded[number] |= passing if condition.is_negated else ~passing
    return excluded


def chosen_for_deletion(snapshot: Snapshot, conditions: tuple[Condition, ...]) -> Int64Array:
    """The addresses of the documents that meet the conditions, unless a slip would choose all."""
    if not conditions:
        raise ParameterError("deleting by a filter needs at least one condition")
    for written in conditions:
        if written.is_negated:
            require_known(snapshot, written.among(known_keys(snapshot)).key)
    masks = [excluded.mask for excluded in excluded_by(snapshot, conditions)]
    parts = [address_of(number, np.flatnonzero(~mask)) for number, mask in enumerate(masks)]
    chosen = np.concatenate([np.empty(0, np.int64), *parts])
    blank = [condition.key for condition in conditions if _is_left_blank(condition)]
    if blank and 0 < len(chosen) == snapshot.statistics.documents:
        raise ParameterError(
            f"the condition on {blank[0]!r} is empty, and would delete every document"
        )
    return chosen


def _is_left_blank(condition: Condition) -> bool:
    """Whether it is as an unset variable leaves it: an empty prefix, or "not" of nothing."""
    if condition.is_negated:
        return not (condition.bounds or condition.prefixes) and set(condition.values) <= {""}
    return "" in condition.prefixes


def _passing(keyed: KeyedSegment, comparison: ValueComparison) -> DocumentSet:
    """The documents of a segment that pass a comparison."""
    passing = comparison.documents(keyed)
    undecided = comparison.undecided(keyed)
    if not len(undecided):
        return passing
    documents = np.unique(keyed.metadata.documents(undecided)[0]).astype(np.int64)
    stored = keyed.stored_values(documents[~(passing | keyed.segment.dead_set).mask[documents]])
    accepted = [document for document, values in stored if any(map(comparison.accepts, values))]
    return passing | DocumentSet.of(np.array(accepted, np.int64), passing.size)
