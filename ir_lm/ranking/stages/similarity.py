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
from ir_lm.jit import allocating, inline, kernel, part, portable, signed, subroutine, unsigned
from ir_lm.storage.reader.document_terms import DocumentTerms

_UNIT = 2**15
"""Unit vectors are rounded to integers of this scale, so sums do not depend on their order."""

_ABOVE_ANY_COSINE = 2**31

_DENSE_ONE_IN = 12
"""A word in one document of this many is kept as a full column, which is added as a vector."""

_ROW_BITS = 16
_LAST_ROW = (1 << _ROW_BITS) - 1

_MAX_WORDS = 2**29
"""With more, rounding could lengthen a unit vector until its products overflow 32 bits."""

_MAX_CONTENDERS_PER_PLACE = 4
"""Ranking by counting is quadratic, so with more contenders they are inserted one by one."""

_LANES_AT_ONCE = 64
_LANES_PER_PLACE = 2
"""More lanes give a floor that fewer contenders reach, and take longer to compare."""


class Nearest(NamedTuple):
    """A row for each document, nearest first; ties go to the earlier. Unused places have 0."""

    rows: Int64Array
    cosines: Float64Array


class _Columns(NamedTuple):
    """Word w has the entries `starts[w]:starts[w + 1]`. A full column has one for every row."""

    starts: Int64Array
    rows: UInt16Array
    values: Int32Array


def nearest(counts: DocumentTerms, k: int) -> Nearest:
    """The k nearest to each document among the others."""
    row_count = len(counts.starts) - 1
    if row_count > _LAST_ROW + 1 or len(counts.terms.df) > _MAX_WORDS:
        raise ParameterError(
            f"neighbours are found among at most {_LAST_ROW + 1:,} documents "
            f"and {_MAX_WORDS:,} different words; use a smaller pool"
        )
    unit_values = _unit_values(counts)
    keys = np.zeros((row_count, k), np.int64)
    column_sizes = np.bincount(counts.columns)
    _find_nearest(counts.starts, counts.columns, unit_values, column_sizes, keys)
    return _unpack_keys(keys)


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
    values = (1 + np.log(counts.counts)) * idf[counts.columns]
    norms = np.sqrt(np.bincount(counts.rows, values * values))
    unit_values: Int32Array = np.rint(values / norms[counts.rows] * _UNIT).astype(np.int32)
    return unit_values


@portable
def _key_of(cosine: int, row: int) -> int:
    """The key of a row whose cosine is given in units of 1 / _UNIT²."""
    return (cosine << _ROW_BITS) | (_LAST_ROW - row)


def _unpack_keys(keys: Int64Array) -> Nearest:
    rows = np.where(keys, _LAST_ROW - (keys & _LAST_ROW), 0)
    return Nearest(rows, cosines=(keys >> _ROW_BITS) / _UNIT**2)


@kernel
def _find_nearest(
    row_starts: Int64Array,
    words: Int64Array,
    values: Int32Array,
    column_sizes: Int64Array,
    keys: Matrix[Int64Array],
) -> None:
    """Fill each row of `keys`, which starts as zeros, with those of its nearest rows."""
    columns = _transpose(row_starts, words, values, column_sizes)
    row_count, k = keys.shape
    cosines = np.empty(row_count, np.int32)
    contenders = np.empty(row_count + 1, np.int64)
    lanes = (k * _LANES_PER_PLACE // _LANES_AT_ONCE + 1) * _LANES_AT_ONCE
    peaks = np.empty(lanes, np.int32)
    for row in range(row_count):
        for other in range(len(cosines)):
            cosines[other] = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            _add_column(columns, words[entry], values[entry], cosines)
        # A document is not its own neighbour.
        cosines[row] = 0
        _keep_largest(cosines, peaks, contenders, keys[row])


@allocating
def _transpose(
    row_starts: Int64Array, words: Int64Array, values: Int32Array, column_sizes: Int64Array
) -> _Columns:
    """The matrix by column. It counts `column_sizes` down to 0 as it fills them."""
    row_count = len(row_starts) - 1
    starts = np.zeros(len(column_sizes) + 1, np.int64)
    for word in range(len(column_sizes)):
        is_full = column_sizes[word] * _DENSE_ONE_IN >= row_count
        starts[word + 1] = starts[word] + (row_count if is_full else column_sizes[word])
    columns = _Columns(starts, np.empty(starts[-1], np.uint16), np.zeros(starts[-1], np.int32))
    for row in range(row_count):
        for entry in range(row_starts[row], row_starts[row + 1]):
            word = words[entry]
            column_sizes[word] -= 1
            is_full = starts[word + 1] - starts[word] == row_count
            position = starts[word] + (row if is_full else column_sizes[word])
            columns.rows[position] = row
            columns.values[position] = values[entry]
    return columns


@inline
def _add_column(columns: _Columns, word: int, factor: int, cosines: Int32Array) -> None:
    """Add a word's column, times a factor, to the cosines."""
    start = columns.starts[word]
    stop = columns.starts[word + 1]
    rows = part(columns.rows, start, stop)
    values = part(columns.values, start, stop)
    if len(values) == len(cosines):
        for row in range(len(cosines)):
            cosines[row] += factor * values[row]
    else:
        for entry in range(len(rows)):
            cosines[rows[entry]] += factor * values[entry]


@subroutine
def _keep_largest(
    cosines: Int32Array, peaks: Int32Array, contenders: Int64Array, keys: Int64Array
) -> None:
    """Write the keys of the largest cosines, in order, with hardly a branch to mispredict.

    Deal the cosines into lanes. The k-th highest of the lanes' peaks is a floor that k cosines
    reach and few others do, and those few are ranked by counting. Copies of a document tie, and
    then many reach the floor; but a later copy loses to the earlier ones in one comparison.
    """
    k = len(keys)
    for lane in range(len(peaks)):
        peaks[lane] = 0
    for start in range(0, len(cosines), len(peaks)):
        dealt = part(cosines, start, min(start + len(peaks), len(cosines)))
        for lane in range(len(dealt)):
            peaks[lane] = max(peaks[lane], dealt[lane])

    floor = _ABOVE_ANY_COSINE
    for peak in peaks:
        is_among_best = _count_above(peaks, peak) < k
        floor = min(floor, peak if is_among_best else floor)
    # Documents that share no word are no neighbours.
    floor = max(floor, 1)

    count = 0
    for row in range(len(cosines)):
        contenders[unsigned(count)] = _key_of(signed(cosines[row]), row)
        count += cosines[row] >= floor

    if count > _MAX_CONTENDERS_PER_PLACE * k:
        for contender in range(count):
            _insert_in_order(keys, contenders[contender])
        return
    for contender in range(count):
        rank = _count_above(part(contenders, 0, count), contenders[contender])
        if rank < k:
            keys[rank] = contenders[contender]


@inline
def _count_above(values: Int32Array | Int64Array, value: int) -> int:
    """How many of the values are greater than the given one."""
    above = 0
    for position in range(len(values)):
        above += values[position] > value
    return above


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
