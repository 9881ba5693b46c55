"""Smoothing the best documents with their nearest neighbours, found at query time."""

from dataclasses import dataclass, replace

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import kernel
from ir_lm.parameters import choice, number
from ir_lm.ranking.scorer.function import DocumentModel, ScoringFunction
from ir_lm.ranking.scorer.sets import union, values_at
from ir_lm.ranking.stages.feedback import RM3
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.ranking.stages.similarity import nearest
from ir_lm.storage.reader.document_terms import DocumentTerms

_NAMED = 3


@dataclass(frozen=True)
class Neighbours(Stage):
    """p(w|d) mixed with that of d's nearest among the top `pool`, weighted by squared cosine.

    The pool is the best results of the query as RM3 would expand it, which reaches documents that
    lack its words; the query itself stays as it is. Documents outside the pool keep their own
    models. Nothing is stored, so nothing goes stale.
    """

    name = "neighbours"
    weight: float = number(0.25, low=0, high=1, grid=(0.1, 0.2, 0.3, 0.4, 0.5, 0.6))
    count: int = number(25, low=1, high=1000, whole=True, grid=(5, 10, 15, 25, 50))
    pool: int = number(1000, low=1, high=10_000, whole=True, grid=(100, 300, 1000))
    reach: str = choice("expanded", "plain")
    """With "plain", the pool is the best results of the query as it is."""

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        reaching = RM3().apply(function) if self.reach == "expanded" else function
        snapshot, pool = function.scorer.snapshot, reaching.top(self.pool).addresses
        if not len(pool):
            return function
        counts = DocumentTerms(snapshot, pool)
        rows, cosines = nearest(counts, snapshot.statistics.documents, self.count)
        closeness = cosines**2
        totals = closeness.sum(axis=1, keepdims=True)
        shares = self.weight * closeness / np.where(totals > 0, totals, 1)
        order = np.argsort(pool)
        model = _Neighbourhoods(
            pool[order], np.argsort(order)[rows[order]], shares[order], function.document_model
        )
        return replace(function, document_model=model)


@dataclass(frozen=True)
class _Neighbourhoods:
    pool: Array
    """Addresses, in order."""
    neighbours: Array
    """For each, the places in the pool of its nearest."""
    shares: Array
    inner: DocumentModel | None

    def label(self, function: ScoringFunction, address: int) -> tuple[str, str]:
        own = self.pool == address
        nearest = self.pool[self.neighbours[own][self.shares[own] > 0]].tolist()
        ids = [function.scorer.snapshot.id_of(each) for each in nearest[:_NAMED]]
        return "neighbours", ", ".join(ids + ["…"] * (len(nearest) > _NAMED)) or "none"

    def probabilities(self, function: ScoringFunction, addresses: Array) -> Array:
        outside = values_at(self.pool, self.pool + 1, addresses) == 0
        needed = union([self.pool, np.sort(addresses[outside])])
        probabilities = function.probabilities(self.inner, needed).T.copy()
        pooled = needed.searchsorted(self.pool)
        probabilities[pooled] = _mix(probabilities[pooled], self.neighbours, self.shares)
        return probabilities[needed.searchsorted(addresses)].T

    def candidates(self, function: ScoringFunction, k: int) -> Array:
        # Any of the pool may fall, and the rest keep their order.
        return union(
            [function.admitted(self.pool), function.candidates(self.inner, k + len(self.pool))]
        )


@kernel
def _mix(models: Array, neighbours: Array, shares: Array) -> Array:
    """Each row of `models`, giving up a share to each of its neighbours' rows."""
    mixed = np.zeros(models.shape)
    for row in range(len(models)):
        kept = 1.0
        for at in range(shares.shape[1]):
            share, other = shares[row, at], neighbours[row, at]
            kept -= share
            for word in range(models.shape[1]):
                mixed[row, word] += share * models[other, word]
        for word in range(models.shape[1]):
            mixed[row, word] += max(kept, 0.0) * models[row, word]
    return mixed
