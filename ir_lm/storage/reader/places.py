"""Where terms stand in documents, and how many stand in each field.

A *place* is one integer that locates an occurrence among some documents:

    bits 62 to 43   the document's row, which is its index among those documents
    bits 42 to 32   the column of its field
    bits 31 to 0    its position in the document

So places sort in reading order, the next word's place is one more, and places in different fields
or documents are at least 2³¹ apart, which is wider than any window. A joined form has the
place of its first part, and ends where its last part does.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ir_lm.analysis.tokens import parts_covered, term_of
from ir_lm.arrays import BoolArray, Int64Array, Matrix, UInt32Array
from ir_lm.jit import Bundle, inline, kernel, part, portable, signed, unsigned
from ir_lm.storage.addresses import Integers, segment_of
from ir_lm.storage.limits import COLUMN_BITS, MAX_COLUMNS, check_limit
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.term_table import TermTable, set_cells, term_table
from ir_lm.storage.segment.positions import (
    POSITIONS,
    ForwardIndex,
    borrow_document,
    prefetch_documents,
)
from ir_lm.storage.segment.token_codes import takes_position, token_at

COLUMN_SHIFT = 32
DOCUMENT_SHIFT = COLUMN_SHIFT + COLUMN_BITS

MAX_DOCUMENTS_AT_ONCE = 1 << (63 - DOCUMENT_SHIFT)
"""How many documents places can tell apart."""

# Counting can search the postings for each term and document, or read each document once. Reading
# has a cost to set up, a search costs about as much as reading a few tokens, and fetching a
# document about as much as a few searches.
_SEARCHES_WORTH_AVOIDING = 10_000
_TOKENS_PER_SEARCH = 5
_SEARCHES_PER_FETCH = 4

_GAP_TERM = 0


@portable
def row_of(place: Integers) -> Integers:
    """Which of the documents a place is in."""
    return place >> DOCUMENT_SHIFT


@portable
def column_of(place: Integers) -> Integers:
    """The column of the field that a place is in."""
    return (place >> COLUMN_SHIFT) & (MAX_COLUMNS - 1)


@portable
def position_of(place: Integers) -> Integers:
    """How many positions of its document come before a place."""
    return place & ((1 << COLUMN_SHIFT) - 1)


@inline
def _place_of(row: int, column: int, position: int) -> int:
    """The reverse of `row_of`, `column_of` and `position_of`."""
    return (row << DOCUMENT_SHIFT) | (column << COLUMN_SHIFT) | position


class FieldCounts(NamedTuple):
    """What one field of some documents holds."""

    counts: Matrix[Int64Array]
    """A row for each term and a column for each document."""
    lengths: Int64Array
    distinct: Int64Array
    """How many distinct terms the field has in each document."""


def count_terms(snapshot: Snapshot, numbers: Int64Array, addresses: Int64Array) -> Int64Array:
    """As `Snapshot.term_counts` of distinct terms, but reading the documents if that costs less."""
    are_many = len(numbers) * len(addresses) > _SEARCHES_WORTH_AVOIDING
    searches_saved = len(numbers) - _SEARCHES_PER_FETCH
    are_short = snapshot.statistics.average_length < _TOKENS_PER_SEARCH * searches_saved
    if are_many and are_short and snapshot.has(POSITIONS):
        # The first row takes all other terms.
        counts = np.zeros((1 + len(numbers), len(addresses)), np.int64)
        _count_in_documents(
            snapshot.forward_index, numbers, addresses, term_table(snapshot), counts
        )
        return counts[1:]
    return snapshot.term_counts(numbers, addresses)


def find_places(
    snapshot: Snapshot, numbers: Int64Array, addresses: Int64Array
) -> Sequence[Int64Array]:
    """For each row of `Terms.numbers`, its places in these documents, in order."""
    return [begins for begins, _ in find_extents(snapshot, numbers, addresses)]


def find_extents(
    snapshot: Snapshot, numbers: Int64Array, addresses: Int64Array
) -> Sequence[tuple[Int64Array, Int64Array]]:
    """As `find_places`, each with the places at which its occurrences have ended."""
    check_limit(len(addresses), MAX_DOCUMENTS_AT_ONCE, "documents at once", "take them in turn")
    counts = snapshot.term_counts(numbers, addresses)
    starts = np.concatenate([[0], counts.sum(axis=1).cumsum()])
    begins, ends = np.empty((2, starts[-1]), np.int64)
    _find_places(snapshot.forward_index, numbers, addresses, counts, starts.copy(), begins, ends)
    return [(begins[start:stop], ends[start:stop]) for start, stop in pairwise(starts)]


def in_field(
    snapshot: Snapshot, field: str, places: Int64Array, addresses: Int64Array
) -> BoolArray:
    """Whether each place, among these documents, is in the field."""
    segments = segment_of(addresses[row_of(places)])
    return _columns_holding(snapshot, field)[segments, column_of(places)]


def count_in_field(
    snapshot: Snapshot, field: str, numbers: Int64Array, addresses: Int64Array
) -> FieldCounts:
    """Count the rows of `Terms.numbers` in one field of the documents."""
    found = FieldCounts(
        counts=np.empty((len(numbers), len(addresses)), np.int64),
        lengths=np.zeros(len(addresses), np.int64),
        distinct=np.zeros(len(addresses), np.int64),
    )
    tallies = term_table(snapshot).cells
    columns = _columns_holding(snapshot, field)
    _count_in_field(snapshot.forward_index, columns, numbers, addresses, tallies, found)
    return found


def _columns_holding(snapshot: Snapshot, field: str) -> BoolArray:
    """A row for each segment, which says of each column whether it holds the field."""
    width = max((len(segment.fields) for segment in snapshot.segments), default=0)
    chosen = np.zeros((len(snapshot.segments), width), np.bool_)
    for row, segment in zip(chosen, snapshot.segments, strict=True):
        row[: len(segment.fields)] = [field == name for name in segment.fields]
    return chosen


@kernel
def _find_places(
    forward: Bundle[ForwardIndex],
    numbers: Matrix[Int64Array],
    addresses: Int64Array,
    counts: Matrix[Int64Array],
    cursors: Int64Array,
    begins: Int64Array,
    ends: Int64Array,
) -> None:
    """Write each term's places from its cursor on. `counts` says how many each document has."""
    for row in range(len(addresses)):
        prefetch_documents(forward, addresses, row)
        tokens, bounds = borrow_document(forward, addresses[row])
        segment = segment_of(addresses[row])
        for term in range(len(numbers)):
            wanted = numbers[term, segment]
            index = signed(bounds[0])
            position = 0
            column = 0
            # Knowing the count, the scan needs no test for the document's end, and stops early.
            for _ in range(counts[term, row]):
                while term_of(token_at(tokens, index)) != wanted:
                    position += takes_position(tokens, index)
                    index += 1
                while index >= bounds[column + 1]:
                    column += 1
                covers = parts_covered(token_at(tokens, index))
                place = _place_of(row, column, position)
                begins[cursors[term]] = place
                ends[cursors[term]] = place + max(covers, 1)
                cursors[term] += 1
                position += covers == 0
                index += 1


@kernel
def _count_in_documents(
    forward: Bundle[ForwardIndex],
    numbers: Matrix[Int64Array],
    addresses: Int64Array,
    table: TermTable,
    counts: Matrix[Int64Array],
) -> None:
    """Add to each document's column of `counts`, in which term i has the row i + 1."""
    for term in range(len(numbers)):
        set_cells(table, numbers, term, term + 1)
    for row in range(len(addresses)):
        prefetch_documents(forward, addresses, row)
        tokens, bounds = borrow_document(forward, addresses[row])
        segment = segment_of(addresses[row])
        cells = part(table.cells, table.firsts[segment], table.firsts[segment + 1])
        for index in range(signed(bounds[0]), signed(bounds[-1])):
            counts[cells[unsigned(term_of(token_at(tokens, index)))], unsigned(row)] += 1
    for term in range(len(numbers)):
        set_cells(table, numbers, term, 0)


@inline
def _field_span(bounds: UInt32Array, chosen: BoolArray, segment: int) -> tuple[int, int]:
    """Where a document's chosen column starts and stops, if its segment has one."""
    for column in range(len(bounds) - 1):
        if chosen[segment, column]:
            return signed(bounds[column]), signed(bounds[column + 1])
    return 0, 0


@kernel
def _count_in_field(
    forward: Bundle[ForwardIndex],
    chosen: Matrix[BoolArray],
    numbers: Matrix[Int64Array],
    addresses: Int64Array,
    tallies: UInt32Array,
    found: FieldCounts,
) -> None:
    """Fill `found`. `tallies` has a zero for each term of a segment, before and after."""
    for row in range(len(addresses)):
        prefetch_documents(forward, addresses, row)
        tokens, bounds = borrow_document(forward, addresses[row])
        segment = segment_of(addresses[row])
        start, stop = _field_span(bounds, chosen, segment)
        length = 0
        distinct = 0
        for index in range(start, stop):
            number = unsigned(term_of(token_at(tokens, index)))
            length += number != _GAP_TERM
            distinct += (number != _GAP_TERM) & (tallies[number] == 0)
            tallies[number] += 1
        found.lengths[row] = length
        found.distinct[row] = distinct
        for term in range(len(numbers)):
            wanted = numbers[term, segment]
            found.counts[term, row] = tallies[wanted] if wanted >= 0 else 0
        for index in range(start, stop):
            tallies[unsigned(term_of(token_at(tokens, index)))] = 0
