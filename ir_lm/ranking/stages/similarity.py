"""Each document's nearest among some others, by the cosine of their tf-idf vectors."""

from typing import NamedTuple

import numpy as np

from ir_lm.jit import Array, allocating, kernel, step
from ir_lm.storage.document_terms import DocumentTerms

_UNIT = 2**15
"""Unit vectors are rounded to integers of this scale, so sums do not depend on their order."""


class Nearest(NamedTuple):
    """A row for each document, nearest first; ties go to the earlier. Unused places have 0."""

    rows: Array
    cosines: Array


def nearest(counts: DocumentTerms, documents: int, among: int, k: int) -> Nearest:
    """The k nearest to each document among the first `among`. `documents` is the N of idf."""
    idf = np.log((documents + 1) / counts.terms.df)
    values = (1 + np.log(counts.counts)) * idf[counts.columns]
    norms = np.sqrt(np.bincount(counts.rows, values * values))
    units = np.rint(values / norms[counts.rows] * _UNIT).astype(np.int32)
    rows, products = np.zeros((2, len(counts.starts) - 1, k), np.int64)
    _nearest(counts.starts, counts.columns, units, len(idf), min(among, len(rows)), rows, products)
    return Nearest(rows, products / _UNIT**2)


@allocating
def _transpose(
    starts: Array, columns: Array, values: Array, words: int, among: int
) -> tuple[Array, Array, Array]:
    """For each word, the rows that have it and its values there."""
    firsts = np.zeros(words + 2, np.int64)
    for entry in range(starts[among]):
        firsts[columns[entry] + 2] += 1
    for word in range(words):
        firsts[word + 2] += firsts[word + 1]
    holders, held = np.empty(starts[among], np.uint32), np.empty(starts[among], np.int32)
    for row in range(among):
        for entry in range(starts[row], starts[row + 1]):
            at = firsts[columns[entry] + 1]
            holders[at], held[at], firsts[columns[entry] + 1] = row, values[entry], at + 1
    return firsts, holders, held


@step
def _keep_largest(sums: Array, rows: Array, products: Array) -> None:
    """Move the largest sums into `products`, in order, and clear them all."""
    least = 0
    for other in range(len(sums)):
        if sums[other] > least:
            at = len(rows) - 1
            while at and products[at - 1] < sums[other]:
                rows[at], products[at] = rows[at - 1], products[at - 1]
                at -= 1
            rows[at], products[at] = other, sums[other]
            least = products[-1]
        sums[other] = 0


@kernel
def _nearest(
    starts: Array,
    columns: Array,
    values: Array,
    words: int,
    among: int,
    rows: Array,
    products: Array,
) -> None:
    firsts, holders, held = _transpose(starts, columns, values, words, among)
    sums = np.zeros(among, np.int64)
    for row in range(len(rows)):
        for entry in range(starts[row], starts[row + 1]):
            word, value = columns[entry], values[entry]
            for at in range(firsts[word], firsts[word + 1]):
                sums[holders[np.uint64(at)]] += value * held[np.uint64(at)]
        if row < among:
            sums[row] = 0
        _keep_largest(sums, rows[row], products[row])
