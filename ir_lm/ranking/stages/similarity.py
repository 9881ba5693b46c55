"""Each document's nearest among a few thousand, by the cosine of their tf-idf vectors.

The documents are the rows of a sparse matrix, and the words its columns. One row's cosines with
all the others are the sum of its words' columns, each times the row's own value there.

A cosine and a row are packed into one *key*, so that a single comparison prefers the larger cosine
and then the earlier row.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int32Array, Int64Array, Matrix, UInt16Array
from ir_lm.errors import ParameterError
from ir_lm.jit import allocating, inline, kernel, part, signed, unsigned
from ir_lm.jit.intrinsics import WORD_BITS, lowest_one, reaching
from ir_lm.storage.reader.document_terms import DocumentTerms

_UNIT = 2**15
"""Unit vectors are rounded to integers of this scale, so sums do not depend on their order."""

_DENSE_ONE_IN = 10
"""A word in one document of this many is kept as a full column, which is added as a vector."""

_ENTRIES_AT_ONCE = 4
"""Most columns have no more, so a loop over one mostly ends where the processor expects."""

_ROW_BITS = 16
_LAST_ROW = (1 << _ROW_BITS) - 1

_MAX_WORDS = 2**29
"""With more, rounding could lengthen a unit vector until its products overflow 32 bits."""

_MAX_CONTENDERS_PER_PLACE = 4
"""Ranking by counting is quadratic, so with more contenders they are inserted one by one."""

_KEYS_AT_ONCE = 16
_LANES_AT_ONCE = 64
_LANES_PER_PLACE = 2
"""More lanes give a floor that fewer contenders reach, and take longer to compare."""

_HALVINGS = 13
"""How many of a floor's bits are found. With fewer, more contenders would reach it."""


class Nearest(NamedTuple):
    """A row for each document, nearest first; ties go to the earlier. Unused places have 0."""

    rows: Matrix[Int64Array]
    cosines: Matrix[Float64Array]


class _Columns(NamedTuple):
    """Word w has the entries `starts[w]:starts[w + 1]`. A full column has one for every row.

    A word of one document has none, since it adds nothing to any cosine but that document's own.
    Any other column is padded with zeros to a multiple of `_ENTRIES_AT_ONCE`.
    """

    starts: Int64Array
    rows: UInt16Array
    values: UInt16Array


def nearest(counts: DocumentTerms, k: int) -> Nearest:
    """The k nearest to each document among the others."""
    row_count = len(counts.starts) - 1
    if row_count > _LAST_ROW + 1 or len(counts.terms.df) > _MAX_WORDS:
        raise ParameterError(
            f"neighbours are found among at most {_LAST_ROW + 1:,} documents "
            f"and {_MAX_WORDS:,} different words; use a smaller pool"
        )
    found = Nearest(np.zeros((row_count, k), np.int64), np.zeros((row_count, k)))
    _find_nearest(counts.starts, counts.columns, _unit_values(counts), len(counts.terms.df), found)
    return found


def cohesion(counts: DocumentTerms) -> float:
    """The mean cosine of all pairs of the documents, or 0 if there is no pair."""
    row_count = len(counts.starts) - 1
    if row_count < 2:
        return 0.0
    values = _unit_values(counts).astype(np.int64)
    # The square of the vectors' sum holds every product of two, and each vector's own square.
    sums = np.bincount(counts.columns, values).astype(np.int64)
    return int(sums @ sums - values @ values) / (row_count * (row_count - 1) * _UNIT**2)


def _unit_values(counts: DocumentTerms) -> Int32Array:
    """Each entry's tf-idf, with every row scaled to the length `_UNIT`."""
    idf = np.log((counts.collection_size + 1) / counts.terms.df)
    by_count = 1 + np.log(np.arange(1, counts.counts.max(initial=0) + 1))
    return _scale_rows(counts.starts, counts.columns, counts.counts, by_count, idf)


@kernel
def _scale_rows(
    starts: Int64Array,
    words: Int64Array,
    counts: Int64Array,
    by_count: Float64Array,
    idf: Float64Array,
) -> Int32Array:
    """As `_unit_values`, given the weights of the counts from 1 up, and of the words."""
    unit_values = np.empty(len(words), np.int32)
    values = np.empty(len(words))
    for entry in range(len(words)):
        values[entry] = by_count[unsigned(counts[entry] - 1)] * idf[unsigned(words[entry])]
    for row in range(len(starts) - 1):
        own = part(values, starts[row], starts[row + 1])
        scaled = part(unit_values, starts[row], starts[row + 1])
        square = 0.0
        for entry in range(len(own)):
            square += own[entry] * own[entry]
        norm = np.sqrt(square)
        for entry in range(len(own)):
            scaled[entry] = np.rint(own[entry] / norm * _UNIT)
    return unit_values


@kernel
def _find_nearest(
    row_starts: Int64Array, words: Int64Array, values: Int32Array, word_count: int, found: Nearest
) -> None:
    """Fill `found`, which starts as zeros."""
    columns = _transpose(row_starts, words, values, word_count)
    row_count, k = found.rows.shape
    lanes = (k * _LANES_PER_PLACE // _LANES_AT_ONCE + 1) * _LANES_AT_ONCE
    peaks = np.empty(lanes, np.int32)
    # Zeros pad the cosines to a whole number of rounds of the lanes.
    cosines = np.empty((row_count // lanes + 1) * lanes, np.int32)
    contenders = np.empty(len(cosines) + WORD_BITS, np.int64)
    keys = np.empty(k + 1, np.int64)
    for row in range(row_count):
        for other in range(len(cosines)):
            cosines[other] = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            _add_column(
                columns, words[unsigned(entry)], values[unsigned(entry)], cosines, row_count
            )
        # A document is not its own neighbour.
        cosines[row] = 0
        count = _list_contenders(cosines, _floor(cosines, peaks, k), contenders)
        _keep_largest(contenders, count, keys)
        for rank in range(min(count, k)):
            found.rows[row, rank] = _LAST_ROW - (keys[rank] & _LAST_ROW)
            found.cosines[row, rank] = (keys[rank] >> _ROW_BITS) / _UNIT**2


@allocating
def _transpose(
    row_starts: Int64Array, words: Int64Array, values: Int32Array, word_count: int
) -> _Columns:
    """The matrix by column."""
    row_count = len(row_starts) - 1
    sizes = np.zeros(word_count, np.int32)
    for entry in range(len(words)):
        sizes[unsigned(words[entry])] += 1
    starts = np.zeros(word_count + 1, np.int64)
    for word in range(word_count):
        padded = (sizes[word] + _ENTRIES_AT_ONCE - 1) & -_ENTRIES_AT_ONCE
        size = row_count if padded * _DENSE_ONE_IN >= row_count else padded
        starts[word + 1] = starts[word] + size * (sizes[word] > 1)
    # The words that have no column write to a spare entry.
    spare = starts[-1]
    columns = _Columns(starts, np.zeros(spare + 1, np.uint16), np.zeros(spare + 1, np.uint16))
    for row in range(row_count):
        for entry in range(row_starts[row], row_starts[row + 1]):
            word = unsigned(words[unsigned(entry)])
            size = starts[word + unsigned(1)] - starts[word]
            sizes[word] -= 1
            position = starts[word] + (row if size == row_count else sizes[word])
            position = position if size else spare
            columns.rows[unsigned(position)] = row
            columns.values[unsigned(position)] = values[unsigned(entry)]
    return columns


@inline
def _add_column(
    columns: _Columns, word: int, factor: int, cosines: Int32Array, row_count: int
) -> None:
    """Add a word's column, times a factor, to the cosines."""
    start = columns.starts[unsigned(word)]
    stop = columns.starts[unsigned(word + 1)]
    rows = part(columns.rows, start, stop)
    values = part(columns.values, start, stop)
    if len(values) == row_count:
        for row in range(len(values)):
            cosines[row] += factor * values[row]
    else:
        for first in range(0, len(rows), _ENTRIES_AT_ONCE):
            for step in range(_ENTRIES_AT_ONCE):
                entry = unsigned(first + step)
                cosines[rows[entry]] += factor * values[entry]


@inline
def _floor(cosines: Int32Array, peaks: Int32Array, k: int) -> int:
    """A cosine above 0 that few reach, but the k largest do, unless they are 0.

    Deal the cosines into lanes. The floor is about the k-th highest of the lanes' peaks.
    """
    for lane in range(len(peaks)):
        peaks[lane] = 0
    for start in range(0, len(cosines), len(peaks)):
        dealt = part(cosines, start, start + len(peaks))
        for lane in range(len(peaks)):
            peaks[lane] = max(peaks[lane], dealt[lane])

    floor = 1
    step = _UNIT**2
    for _ in range(_HALVINGS):
        step >>= 1
        higher = np.int32(floor + step)
        high_enough = np.int32(0)
        for lane in range(len(peaks)):
            high_enough = np.int32(high_enough + (peaks[lane] >= higher))
        floor += step if high_enough >= k else 0
    return floor


@inline
def _list_contenders(cosines: Int32Array, floor: int, contenders: Int64Array) -> int:
    """Write the key of each cosine that reaches the floor. Returns how many."""
    count = 0
    for start in range(0, len(cosines), WORD_BITS):
        mask = reaching(cosines, start, floor)
        while mask:
            row = start + lowest_one(mask)
            contenders[unsigned(count)] = _key_of(signed(cosines[unsigned(row)]), row)
            count += 1
            mask &= mask - unsigned(1)
    return count


@inline
def _key_of(cosine: int, row: int) -> int:
    """The key of a row whose cosine is given in units of 1 / _UNIT²."""
    return (cosine << _ROW_BITS) | (_LAST_ROW - row)


@inline
def _keep_largest(contenders: Int64Array, count: int, keys: Int64Array) -> None:
    """Write the largest of the contenders' keys, in order. The last place of `keys` is a spare.

    A few are ranked by counting, with no branch to mispredict. Copies of a document tie, and then
    many reach the floor; but a later copy loses to the earlier ones in one comparison.
    """
    k = len(keys) - 1
    if count > _MAX_CONTENDERS_PER_PLACE * k:
        for rank in range(k):
            keys[rank] = 0
        for contender in range(count):
            _insert_in_order(part(keys, 0, k), contenders[contender])
        return
    # Whole vectors are faster, and zeros are above no key.
    padded = part(contenders, 0, (count + _KEYS_AT_ONCE - 1) & -_KEYS_AT_ONCE)
    for contender in range(count, len(padded)):
        padded[contender] = 0
    for contender in range(count):
        key = padded[contender]
        rank = 0
        for other in range(len(padded)):
            rank += padded[other] > key
        keys[unsigned(min(rank, k))] = key


@inline
def _insert_in_order(keys: Int64Array, key: int) -> None:
    """Put a key among the largest so far, if it is one of them."""
    if key < keys[-1]:
        return
    position = len(keys) - 1
    while position and keys[position - 1] < key:
        keys[position] = keys[position - 1]
        position -= 1
    keys[position] = key
