"""Where terms stand in documents, and how many stand in each field."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import kernel, part
from ir_lm.storage.limits import COLUMN_BITS, MAX_COLUMNS, check_limit
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import borrow_document, prefetch_documents

COLUMN_SHIFT = 32
DOCUMENT_SHIFT = COLUMN_SHIFT + COLUMN_BITS
MAX_DOCUMENTS_AT_ONCE = 1 << 63 - DOCUMENT_SHIFT
_SEARCHES_WORTH_AVOIDING = 10_000
_TOKENS_PER_SEARCH = 5


class FieldCounts(NamedTuple):
    counts: Array
    """A row for each term and a column for each document."""
    lengths: Array
    distinct: Array


def count_terms(snapshot: Snapshot, numbers: Array, addresses: Array) -> Array:
    """As `Snapshot.term_counts`, but reading the documents where that costs less than searching."""
    many = len(numbers) * len(addresses) > _SEARCHES_WORTH_AVOIDING
    short = snapshot.statistics.average_length < _TOKENS_PER_SEARCH * (len(numbers) - 4)
    if many and short and not snapshot.minimal:
        return count_in_field(snapshot, None, numbers, addresses).counts
    return snapshot.term_counts(numbers, addresses)


def find_places(snapshot: Snapshot, numbers: Array, addresses: Array) -> Sequence[Array]:
    """For each row of `Terms.numbers`, its places in these documents, in order.

    A place holds the document's index among `addresses`, then its field's column, then its
    position. So places in different fields or documents are 2^31 or more apart.
    """
    check_limit(len(addresses), MAX_DOCUMENTS_AT_ONCE, "documents at once", "take them in turn")
    counts = snapshot.term_counts(numbers, addresses)
    starts = np.concatenate([[0], counts.sum(axis=1).cumsum()])
    places = np.empty(starts[-1], np.int64)
    _find_places(snapshot.forward, numbers, addresses, counts, starts.copy(), places)
    return [places[start:stop] for start, stop in pairwise(starts)]


def columns_of(snapshot: Snapshot, field: str | None) -> Array:
    """For each segment, which of its columns hold a field. None is every field."""
    width = max((len(segment.fields) for segment in snapshot.segments), default=0)
    chosen = np.zeros((len(snapshot.segments), width), np.bool_)
    for row, segment in zip(chosen, snapshot.segments, strict=True):
        row[: len(segment.fields)] = [field in (name, None) for name in segment.fields]
    return chosen


def in_field(snapshot: Snapshot, field: str, places: Array, addresses: Array) -> Array:
    columns = places >> COLUMN_SHIFT & MAX_COLUMNS - 1
    segments: Array = addresses[places >> DOCUMENT_SHIFT] >> 32
    return np.asarray(columns_of(snapshot, field)[segments, columns])


def count_in_field(
    snapshot: Snapshot, field: str | None, numbers: Array, addresses: Array
) -> FieldCounts:
    found = FieldCounts(
        np.empty((len(numbers), len(addresses)), np.int64), *np.zeros((2, len(addresses)), np.int64)
    )
    tallies = np.zeros(
        max((len(each.frequencies) for each in snapshot.segments), default=0), np.uint32
    )
    forward = snapshot.forward
    _count_in_field(forward, columns_of(snapshot, field), numbers, addresses, tallies, found)
    return found


@kernel
def _find_places(
    forward: Array, numbers: Array, addresses: Array, counts: Array, cursors: Array, places: Array
) -> None:
    for row in range(len(addresses)):
        prefetch_documents(forward, addresses, row)
        tokens, bounds = borrow_document(forward, addresses[row])
        for term in range(len(numbers)):
            wanted, position, column = numbers[term, addresses[row] >> 32], np.int64(bounds[0]), 0
            for _ in range(counts[term, row]):
                while tokens[np.uint64(position)] != wanted:
                    position += 1
                while position >= bounds[column + 1]:
                    column += 1
                place = row << DOCUMENT_SHIFT | column << COLUMN_SHIFT | position - bounds[0]
                places[cursors[term]] = place
                cursors[term], position = cursors[term] + 1, position + 1


@kernel
def _count_in_field(
    forward: Array,
    chosen: Array,
    numbers: Array,
    addresses: Array,
    tallies: Array,
    found: FieldCounts,
) -> None:
    for row in range(len(addresses)):
        prefetch_documents(forward, addresses, row)
        tokens, bounds = borrow_document(forward, addresses[row])
        segment, start, stop = addresses[row] >> 32, np.int64(0), np.int64(0)
        # Either one column is chosen or all are, so their tokens are one stretch.
        for column in range(len(bounds) - 1):
            if chosen[segment, column] and bounds[column] < bounds[column + 1]:
                start = start if stop else np.int64(bounds[column])
                stop = np.int64(bounds[column + 1])
        own, length, distinct = part(tokens, start, stop), 0, 0
        for token in own:
            length += token != 0
            distinct += (token != 0) & (tallies[token] == 0)
            tallies[token] += 1
        found.lengths[row], found.distinct[row] = length, distinct
        for term in range(len(numbers)):
            number = numbers[term, segment]
            found.counts[term, row] = tallies[number] if number >= 0 else 0
        for token in own:
            tallies[token] = 0
