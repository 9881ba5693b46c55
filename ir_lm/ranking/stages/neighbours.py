"""Smoothing the best documents with their nearest neighbours, found at query time."""

from dataclasses import dataclass, replace

import numpy as np

from ir_lm.jit import Array
from ir_lm.ranking.formula import DocumentModel, Formula
from ir_lm.ranking.pipeline import Stage
from ir_lm.ranking.sets import union, values_at
from ir_lm.ranking.stages.similarity import nearest
from ir_lm.smoothing.parameters import number
from ir_lm.storage.document_terms import DocumentTerms

_NAMED = 3


@dataclass(frozen=True)
class Neighbours(Stage):
    """p(w|d) mixed with that of d's nearest among the top `pool`, weighted by squared cosine.

    Documents outside the pool keep their own models. Nothing is stored, so nothing goes stale.
    """

    name = "neighbours"
    weight: float = number(0.3, low=0, high=1, grid=(0.1, 0.2, 0.3, 0.4, 0.5, 0.6))
    count: int = number(15, low=1, high=1000, whole=True, grid=(3, 5, 10, 15, 30))
    pool: int = number(300, low=1, high=10_000, whole=True, grid=(100, 300, 1000))

    def apply(self, formula: Formula) -> Formula:
        snapshot, pool = formula.scoring.snapshot, formula.top(self.pool).addresses
        if not len(pool):
            return formula
        counts = DocumentTerms(snapshot, pool)
        rows, cosines = nearest(counts, snapshot.statistics.documents, len(pool), self.count)
        closeness = cosines**2
        totals = closeness.sum(axis=1, keepdims=True)
        shares = self.weight * closeness / np.where(totals > 0, totals, 1)
        order = np.argsort(pool)
        model = _Neighbourhoods(
            pool[order], np.argsort(order)[rows[order]], shares[order], formula.document_model
        )
        return replace(formula, document_model=model)


@dataclass(frozen=True)
class _Neighbourhoods:
    pool: Array
    """Addresses, in order."""
    neighbours: Array
    """For each, the places in the pool of its nearest."""
    shares: Array
    inner: DocumentModel | None

    def label(self, formula: Formula, address: int) -> tuple[str, str]:
        own = self.pool == address
        nearest = self.pool[self.neighbours[own][self.shares[own] > 0]].tolist()
        ids = [formula.scoring.snapshot.id_of(each) for each in nearest[:_NAMED]]
        return "neighbours", ", ".join(ids + ["…"] * (len(nearest) > _NAMED)) or "none"

    def probabilities(self, formula: Formula, addresses: Array) -> Array:
        probabilities = formula.probabilities(self.inner, addresses)
        places = values_at(self.pool, np.arange(len(self.pool)) + 1, addresses) - 1
        inside = (places >= 0).nonzero()[0]
        pooled = formula.probabilities(self.inner, self.pool).T.copy()
        shares, neighbours = self.shares[places[inside]], self.neighbours[places[inside]]
        mixed = np.maximum(1 - shares.sum(axis=1, keepdims=True), 0) * pooled[places[inside]]
        for column in range(shares.shape[1]):
            mixed += shares[:, column, None] * pooled[neighbours[:, column]]
        probabilities[:, inside] = mixed.T
        return probabilities

    def candidates(self, formula: Formula, k: int) -> Array:
        # Any of the pool may fall, and the rest keep their order.
        return union(
            [formula.admitted(self.pool), formula.candidates(self.inner, k + len(self.pool))]
        )
