"""Cosines of vectors from which the collection's mean is taken away.

An encoder's vectors for one collection all point much the same way: with some models, unrelated
texts have a cosine of 0.8. Seen from their mean they spread out, and what is left tells documents
apart. With m for the mean, and a unit vector d,

    (d − m) · x = d · x − m · x        |d − m|² = 1 − 2 d · m + m · m

so only products with the stored vectors are needed, and those are exact.
"""

import numpy as np

from ir_lm.arrays import Float64Array, Int16Array, Int64Array, Matrix, frozen
from ir_lm.jit import kernel
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.vector_codes import product, products
from ir_lm.vectors import LENGTH, in_fixed_point

_SHORTEST = 0.02
"""The least length of a centred vector. A shorter one is mostly the rounding of the stored one."""

_DOCUMENTS_FOR_MEAN = 100
"""With fewer, only a share of the mean is taken away. The mean of a handful is mostly their own
subjects, and seen from among them the farthest can seem the nearest."""


def unit(vector: Float64Array | Int16Array) -> Float64Array:
    """The vector at length 1, rounded as a stored one is. Zeros stay zeros."""
    return in_fixed_point(vector.astype(np.float64)) / LENGTH


def direction_of(snapshot: Snapshot, vector: Float64Array) -> Float64Array:
    """Where a vector lies, seen from the mean. Zeros lie nowhere, and stay zeros."""
    return unit(unit(vector) - _mean_of(snapshot)) if vector.any() else vector


def _mean_of(snapshot: Snapshot) -> Float64Array:
    return snapshot.vectors.mean * min(snapshot.statistics.documents / _DOCUMENTS_FOR_MEAN, 1)


class CentredVectors:
    """The centred vectors of some documents, each at length 1.

    It copies their stored vectors, as `rows`, since those lie far apart and are read many times.
    """

    def __init__(
        self, snapshot: Snapshot, addresses: Int64Array, rows: Int16Array | None = None
    ) -> None:
        self.addresses = addresses
        self._snapshot = snapshot
        self._rows = frozen(snapshot.vectors.gather(addresses) if rows is None else rows)
        self._mean = _mean_of(snapshot)
        self._square_of_mean = float(np.square(self._mean).sum())
        self._along_mean = np.sqrt(self._square_of_mean) * self._plain_cosines(self._mean)
        """Each document's d · m."""
        squares = 1 - 2 * self._along_mean + self._square_of_mean
        self._lengths = np.sqrt(squares.clip(min=_SHORTEST**2))

    def of(self, addresses: Int64Array) -> "CentredVectors":
        """Those of any other documents. It is quicker if they are among these, which are sorted."""
        if addresses is self.addresses:
            return self
        places = self.addresses.searchsorted(addresses).clip(max=len(self.addresses) - 1)
        is_subset = np.array_equal(self.addresses[places], addresses)
        return CentredVectors(self._snapshot, addresses, self._rows[places] if is_subset else None)

    def cosines(self, direction: Float64Array) -> Float64Array:
        """Each one's cosine with a unit vector."""
        plain = self._plain_cosines(direction)
        centred: Float64Array = (plain - (direction * self._mean).sum()) / self._lengths
        return centred

    def cosines_between(self, others: Int64Array) -> Float64Array:
        """For each document, its cosines with those at the places that its row of `others` has."""
        between = _products_between(self._rows, others) / LENGTH**2
        between += self._square_of_mean - self._along_mean[:, None] - self._along_mean[others]
        centred: Float64Array = between / (self._lengths[:, None] * self._lengths[others])
        return centred.clip(-1, 1)

    def mean(self, weights: Float64Array) -> Float64Array:
        """Their weighted mean."""
        factors = weights / (weights.sum() * self._lengths)
        # Not a matrix product, whose rounding depends on the machine and on its threads.
        total: Float64Array = (factors[:, None] * self._rows).sum(axis=0) / LENGTH
        return total - float(factors.sum()) * self._mean

    def _plain_cosines(self, vector: Float64Array) -> Float64Array:
        query = in_fixed_point(vector)
        self._snapshot.vectors.check_size(query)
        return products(self._rows, np.arange(len(self._rows)), query) / LENGTH**2


@kernel
def _products_between(vectors: Matrix[Int16Array], others: Matrix[Int64Array]) -> Int64Array:
    """The exact product of each row with each of the rows that `others` lists for it."""
    result = np.empty(others.shape, np.int64)
    for row in range(len(others)):
        for place in range(others.shape[1]):
            result[row, place] = product(vectors[row], vectors[others[row, place]])
    return result
