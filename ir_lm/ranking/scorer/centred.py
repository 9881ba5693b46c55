"""Cosines of vectors from which the collection's mean is taken away.

An encoder's vectors for one collection all point much the same way: with some models, unrelated
texts have a cosine of 0.8. Seen from their mean they spread out, and what is left tells documents
apart. With m for the mean, and a unit vector d,

    (d − m) · x = d · x − m · x        |d − m|² = 1 − 2 d · m + m · m

so only products with the stored vectors are needed, and those are exact.
"""

from functools import cached_property

import numpy as np

from ir_lm.arrays import Float64Array, Int16Array, Int64Array
from ir_lm.jit import kernel
from ir_lm.ranking.scorer.nearest import cosines
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.vectors import LENGTH, in_fixed_point

_SHORTEST = 0.02
"""The least length of a centred vector. A shorter one is mostly the rounding of the stored one."""


def unit(vector: Float64Array | Int16Array) -> Float64Array:
    """The vector at length 1, rounded as a stored one is. Zeros stay zeros."""
    return in_fixed_point(vector.astype(np.float64)) / LENGTH


def direction_of(snapshot: Snapshot, vector: Float64Array) -> Float64Array:
    """Where a vector lies, seen from the mean. Zeros lie nowhere, and stay zeros."""
    return unit(unit(vector) - snapshot.vectors.mean) if vector.any() else vector


class CentredVectors:
    """The centred vectors of some documents, each at length 1."""

    def __init__(
        self, snapshot: Snapshot, addresses: Int64Array, along_mean: Float64Array | None = None
    ) -> None:
        self.addresses = addresses
        self._snapshot = snapshot
        self._mean = snapshot.vectors.mean
        self._square_of_mean = float(np.square(self._mean).sum())
        if along_mean is None:
            along_mean = np.sqrt(self._square_of_mean) * cosines(snapshot, self._mean, addresses)
        self._along_mean = along_mean
        """Each document's d · m."""

    def of(self, addresses: Int64Array) -> "CentredVectors":
        """Those of any other documents. It is quicker if they are among these, which are sorted."""
        if addresses is self.addresses:
            return self
        places = self.addresses.searchsorted(addresses).clip(max=len(self.addresses) - 1)
        is_subset = np.array_equal(self.addresses[places], addresses)
        along_mean = self._along_mean[places] if is_subset else None
        return CentredVectors(self._snapshot, addresses, along_mean)

    def cosines(self, direction: Float64Array) -> Float64Array:
        """Each one's cosine with a unit vector."""
        products = cosines(self._snapshot, direction, self.addresses)
        centred: Float64Array = (products - (direction * self._mean).sum()) / self._lengths
        return centred

    def cosines_between(self, others: Int64Array) -> Float64Array:
        """For each document, its cosines with those at the places that its row of `others` has."""
        products = _products(self._snapshot.vectors.gather(self.addresses), others) / LENGTH**2
        products += self._square_of_mean - self._along_mean[:, None] - self._along_mean[others]
        centred: Float64Array = products / (self._lengths[:, None] * self._lengths[others])
        return centred.clip(-1, 1)

    def mean(self, weights: Float64Array) -> Float64Array:
        """Their weighted mean."""
        factors = weights / (weights.sum() * self._lengths)
        rows = self._snapshot.vectors.gather(self.addresses)
        # Not a matrix product, whose rounding depends on the machine and on its threads.
        total: Float64Array = (factors[:, None] * rows).sum(axis=0) / LENGTH
        return total - factors.sum() * self._mean

    @cached_property
    def _lengths(self) -> Float64Array:
        squares = 1 - 2 * self._along_mean + self._square_of_mean
        return np.sqrt(squares.clip(min=_SHORTEST**2))


@kernel
def _products(vectors: Int16Array, others: Int64Array) -> Int64Array:
    """The exact product of each row with each of the rows that `others` lists for it."""
    products = np.empty(others.shape, np.int64)
    for row in range(len(others)):
        vector = vectors[row]
        for place in range(others.shape[1]):
            other = vectors[others[row, place]]
            # It is at most LENGTH², and a sum in 32 bits lets one instruction take many values.
            total = np.int32(0)
            for value in range(len(vector)):
                total = np.int32(total + vector[value] * other[value])
            products[row, place] = total
    return products
