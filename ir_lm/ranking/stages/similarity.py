"""Each document's nearest among a few thousand, by the cosine of their tf-idf vectors."""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.jit import allocating, inline, kernel, part, subroutine
from ir_lm.storage.reader.document_terms import DocumentTerms

_UNIT = 2**15
"""Unit vectors are rounded to integers of this scale, so sums do not depend on their order."""

_DENSE_SHARE = 12
"""A word in one document of this many is kept as a full column, which is added as a vector."""

_ROW_BITS = 16
_LAST_ROW = (1 << _ROW_BITS) - 1

_MOST_WORDS = 2**29
"""With more, rounding could lengthen a unit vector until its products overflow 32 bits."""

_MOST_COUNTED = 4
"""Ranking by counting is quadratic, so it takes at most this many contenders for each place."""


class Nearest(NamedTuple):
    """A row for each document, nearest first; ties go to the earlier. Unused places have 0."""

    rows: Array
    cosines: Array


class _Columns(NamedTuple):
    """For each word, the rows that have it and its values there."""

    firsts: Array
    rows: Array
    values: Array


def nearest(counts: DocumentTerms, documents: int, k: int) -> Nearest:
    """The k nearest to each document among the others. `documents` is the N of idf."""
    if len(counts.starts) - 1 > _LAST_ROW + 1 or len(counts.terms.df) > _MOST_WORDS:
        raise ParameterError(
            f"neighbours are found among at most {_LAST_ROW + 1:,} documents "
            f"and {_MOST_WORDS:,} different words; use a smaller pool"
        )
    idf = np.log((documents + 1) / counts.terms.df)
    values = (1 + np.log(counts.counts)) * idf[counts.columns]
    norms = np.sqrt(np.bincount(counts.rows, values * values))
    units = np.rint(values / norms[counts.rows] * _UNIT).astype(np.int32)
    keys = np.zeros((len(counts.starts) - 1, k), np.int64)
    _nearest(counts.starts, counts.columns, units, np.bincount(counts.columns), keys)
    return Nearest(
        np.where(keys, _LAST_ROW - (keys & _LAST_ROW), 0), (keys >> _ROW_BITS) / _UNIT**2
    )


@allocating
def _transpose(starts: Array, words: Array, values: Array, holders: Array) -> _Columns:
    count, firsts = len(starts) - 1, np.zeros(len(holders) + 1, np.int64)
    for word in range(len(holders)):
        dense = holders[word] * _DENSE_SHARE >= count
        firsts[word + 1] = firsts[word] + (count if dense else holders[word])
    columns = _Columns(firsts, np.empty(firsts[-1], np.uint16), np.zeros(firsts[-1], np.int32))
    for row in range(count):
        for entry in range(starts[row], starts[row + 1]):
            word = words[entry]
            holders[word] -= 1
            dense = firsts[word + 1] - firsts[word] == count
            at = firsts[word] + (row if dense else holders[word])
            columns.rows[at], columns.values[at] = row, values[entry]
    return columns


@inline
def _add_column(columns: _Columns, word: Any, factor: Any, sums: Array) -> None:
    rows = part(columns.rows, columns.firsts[word], columns.firsts[word + 1])
    values = part(columns.values, columns.firsts[word], columns.firsts[word + 1])
    if len(values) == len(sums):
        for row in range(len(sums)):
            sums[row] += factor * values[row]
    else:
        for at in range(len(rows)):
            sums[rows[at]] += factor * values[at]


@inline
def _how_many_above(values: Array, value: Any) -> Any:
    above = 0
    for at in range(len(values)):
        above += values[at] > value
    return above


@inline
def _insert_in_order(keys: Array, key: Any) -> None:
    """Put a key among the largest so far, if it is one of them."""
    if key < keys[-1]:
        return
    at = len(keys) - 1
    while at and keys[at - 1] < key:
        keys[at] = keys[at - 1]
        at -= 1
    keys[at] = key


@subroutine
def _keep_largest(sums: Array, peaks: Array, contenders: Array, keys: Array) -> None:
    """Write the largest sums above their rows, in order, with hardly a branch to mispredict.

    Deal the sums into lanes. The k-th highest of the lanes' peaks is a floor that k sums reach
    and few others do, and those few are ranked by counting. Copies of a document tie, and
    then many reach the floor; but a later copy loses to the earlier ones in one comparison.
    """
    for lane in range(len(peaks)):
        peaks[lane] = 0
    for start in range(0, len(sums), len(peaks)):
        dealt = part(sums, start, min(start + len(peaks), len(sums)))
        for lane in range(len(dealt)):
            peaks[lane] = max(peaks[lane], dealt[lane])
    floor, count = 2**31, 0
    for peak in peaks:
        floor = min(floor, peak if _how_many_above(peaks, peak) < len(keys) else floor)
    floor = max(floor, 1)
    for row in range(len(sums)):
        contenders[np.uint64(count)] = np.int64(sums[row]) << _ROW_BITS | _LAST_ROW - row
        count += sums[row] >= floor
    if count > _MOST_COUNTED * len(keys):
        for at in range(count):
            _insert_in_order(keys, contenders[at])
        return
    for at in range(count):
        rank = _how_many_above(part(contenders, 0, count), contenders[at])
        if rank < len(keys):
            keys[rank] = contenders[at]


@kernel
def _nearest(starts: Array, words: Array, values: Array, holders: Array, keys: Array) -> None:
    columns = _transpose(starts, words, values, holders)
    sums, contenders = np.empty(len(keys), np.int32), np.empty(len(keys) + 1, np.int64)
    peaks = np.empty((keys.shape[1] // 32 + 1) * 64, np.int32)
    for row in range(len(keys)):
        for other in range(len(sums)):
            sums[other] = 0
        for entry in range(starts[row], starts[row + 1]):
            _add_column(columns, words[entry], values[entry], sums)
        sums[row] = 0
        _keep_largest(sums, peaks, contenders, keys[row])
