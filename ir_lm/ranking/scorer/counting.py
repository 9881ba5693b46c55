"""From the terms of plain queries to their bags, in one call of a kernel.

Python would take longer to count a short query's terms than the search takes to find its results.
"""

from itertools import accumulate

import numpy as np

from ir_lm.analysis.forms import END_OF_TEXT
from ir_lm.arrays import Float64Array, Int64Array, Matrix, UInt8Array
from ir_lm.jit import Bundle, kernel, subroutine
from ir_lm.ranking.query.reader import ReadBatch
from ir_lm.ranking.scorer.bags import Bag, Bags
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import TermDictionary, Terms, fill_terms
from ir_lm.strings.lookup import ABSENT
from ir_lm.strings.packed import PADDING, find_starts

_END_OF_QUERY = END_OF_TEXT + b"\0"
"""A term of its own after each query's, which no index has."""

_END_BYTE = END_OF_TEXT[0]
_PADDING = b" " * PADDING

_NOT_GIVEN = np.empty(0)
"""As the weights of terms, it gives each the weight 1."""

_SPREAD = 0x9E3779B9
"""2³² over the golden ratio. Multiplying by it spreads nearby numbers over the hash table."""


def counted_bags(snapshot: Snapshot, batch: ReadBatch) -> Bags:
    """What `Bags.of` gives for the batch's weights, but without the words."""
    given = _given_weights(batch) if batch.weights else _NOT_GIVEN
    starts, weights, numbers, df, cf = count_terms(snapshot, batch.terms, given)
    return Bags(Bag([], weights, Terms(numbers, df, cf)), starts)


def count_terms(
    snapshot: Snapshot, queries: list[str], given_weights: Float64Array = _NOT_GIVEN
) -> tuple[Int64Array, Float64Array, Int64Array, Int64Array, Int64Array]:
    """The bags' starts and weights, and the three arrays of their `Terms`."""
    packed = _END_OF_QUERY.join([*map(str.encode, queries), _PADDING])
    size = packed.count(0)
    numbers = np.empty((size, len(snapshot.segments)), np.int64)
    totals = np.zeros((2, size), np.int64)
    weights = np.empty(size)
    starts = np.empty(len(queries) + 1, np.int64)
    text = np.frombuffer(packed, np.uint8)
    kept = _count(snapshot.dictionaries, text, given_weights, numbers, totals, weights, starts)
    return starts, weights[:kept], numbers[:kept], totals[0, :kept], totals[1, :kept]


def _given_weights(batch: ReadBatch) -> Float64Array:
    """The weight of each term as it is listed, and of each end of a query."""
    starts = [0, *accumulate(terms.count("\0") + 1 for terms in batch.terms)]
    weights = np.ones(starts[-1])
    for number, own in batch.weights.items():
        weights[starts[number] : starts[number + 1] - 1] = list(own.values())
    return weights


@kernel
def _count(
    dictionaries: Bundle[TermDictionary],
    text: UInt8Array,
    given_weights: Float64Array,
    numbers: Matrix[Int64Array],
    totals: Matrix[Int64Array],
    weights: Float64Array,
    starts: Int64Array,
) -> int:
    """Look the terms up, and move each query's distinct known ones to the front of the arrays.

    Returns how many those are. `starts` gets each query's first, and then that number.
    """
    text_starts = np.empty(len(numbers) + 1, np.uint32)
    find_starts(text, text_starts)
    fill_terms(dictionaries, text, text_starts, numbers, totals)
    # A hash table of the rows that are kept. Those of earlier queries count as free slots.
    rows = np.empty(2 * len(numbers), np.int64)
    for slot in range(len(rows)):
        rows[slot] = -1

    kept = 0
    query = 0
    starts[0] = 0
    for term in range(len(numbers)):
        if text[text_starts[term]] == _END_BYTE:
            query += 1
            starts[query] = kept
        if totals[0, term] == 0:
            continue
        weight = given_weights[term] if len(given_weights) else 1.0
        slot = _slot_of(numbers, term, rows, starts[query])
        if rows[slot] >= starts[query]:
            weights[rows[slot]] += weight
            continue
        rows[slot] = kept
        weights[kept] = weight
        totals[0, kept] = totals[0, term]
        totals[1, kept] = totals[1, term]
        for segment in range(numbers.shape[1]):
            numbers[kept, segment] = numbers[term, segment]
        kept += 1
    return kept


@subroutine
def _slot_of(numbers: Int64Array, term: int, rows: Int64Array, first_row: int) -> int:
    """The slot whose row, from `first_row` on, is the same known term, or else a free slot."""
    segment = 0
    while numbers[term, segment] == ABSENT:
        segment += 1
    number = numbers[term, segment]
    slot: int = ((number * _SPREAD) & 0xFFFFFFFF) * len(rows) >> 32
    while rows[slot] >= first_row and numbers[rows[slot], segment] != number:
        slot = slot + 1 if slot + 1 < len(rows) else 0
    return slot
