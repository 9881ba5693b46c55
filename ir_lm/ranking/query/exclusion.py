"""The documents that conditions on metadata exclude.

A segment lists the documents of each *facet*, which is a key with one value. That settles most
conditions. But a long text or a vector of numbers has only a summary for its facet, which leaves
its documents undecided, and their stored metadata is then read.
"""

from collections.abc import Callable, Iterable

import numpy as np

from ir_lm.arrays import BoolArray, Int64Array
from ir_lm.errors import notices
from ir_lm.ranking.query.conditions import COMPARISONS, Condition
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.metadata import (
    EXACT_BELOW,
    METADATA,
    MetadataReader,
    exact_number,
    spelling,
    values_under,
)
from ir_lm.storage.segment.segment import Segment

_KEYS_NAMED = 20


def excluded_by(snapshot: Snapshot, conditions: Iterable[Condition]) -> list[BoolArray]:
    """For each segment, which of its documents are deleted or fail a condition."""
    snapshot.require(METADATA, "filtering by metadata")
    excluded = [segment.dead.copy() for segment in snapshot.segments]
    for condition in conditions:
        if condition.key not in snapshot.metadata_keys:
            keys = ", ".join(snapshot.metadata_keys[:_KEYS_NAMED]) or "none"
            notices.warning("no document has the metadata key %r; keys: %s", condition.key, keys)
        for segment, mask in zip(snapshot.segments, excluded, strict=True):
            mask |= ~_passing(segment, condition)
    return excluded


def _passing(segment: Segment, condition: Condition) -> BoolArray:
    """Which of a segment's documents meet the condition."""
    reader = segment.metadata
    matching, undecided = _facets(reader, condition)
    passing = np.zeros(segment.size, np.bool_)
    passing[reader.documents(matching)[0]] = True
    if len(undecided):
        documents = np.unique(reader.documents(undecided)[0])
        meets = _test_of_values(condition)
        for document in documents[~(passing | segment.dead)[documents]].tolist():
            metadata = segment.document(document).metadata
            passing[document] = meets(values_under(condition.key, metadata))
    return passing


def _facets(reader: MetadataReader, condition: Condition) -> tuple[Int64Array, Int64Array]:
    """The facets that meet the condition, and the summaries that leave it undecided."""
    if condition.is_text_range:
        facets, texts, summaries = reader.texts(condition.key)
        passing = np.ones(len(facets), np.bool_)
        for sign, bound in condition.bounds:
            passing &= COMPARISONS[sign](texts, spelling(bound))
        return facets[passing], summaries
    if condition.bounds:
        return _in_number_range(reader, condition), reader.vectors(condition.key)
    return reader.equal_to(condition.key, condition.values), reader.vectors(condition.key)


def _in_number_range(reader: MetadataReader, condition: Condition) -> Int64Array:
    facets, doubles = reader.numbers(condition.key)
    passing = np.ones(len(facets), np.bool_)
    for sign, bound in condition.bounds:
        compare = COMPARISONS[sign]
        within = compare(doubles, float(bound))
        if abs(float(bound)) >= EXACT_BELOW:
            # Rounding keeps order, so only values that round to the bound's double are in doubt.
            tied = doubles == float(bound)
            within[tied] = [compare(exact, bound) for exact in reader.exact_numbers(facets[tied])]
        passing &= within
    return facets[passing]


def _test_of_values(condition: Condition) -> Callable[[list[object]], bool]:
    """A test of one document's stored values, for what their summaries leave undecided.

    Outside a range of texts that is only the numbers of vectors, as facets answer for the rest.
    """
    wanted = set(map(exact_number, condition.values))

    def meets(values: list[object]) -> bool:
        if condition.is_text_range:
            values = [spelling(value) for value in values]
        else:
            values = [value for value in values if type(value) in (int, float)]
        for sign, bound in condition.bounds:
            compare = COMPARISONS[sign]
            limit = spelling(bound) if condition.is_text_range else bound
            values = [value for value in values if compare(value, limit)]
        return bool(values) if condition.bounds else not wanted.isdisjoint(values)

    return meets
