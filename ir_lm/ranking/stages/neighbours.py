"""Smoothing the best documents with their nearest neighbours, found at query time."""

from dataclasses import dataclass, replace

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.jit import kernel
from ir_lm.parameters import choice, number
from ir_lm.ranking.scorer.document_models import DocumentModel, SmoothedWords
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.sets import union, values_at
from ir_lm.ranking.stages.feedback import RM3
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.ranking.stages.similarity import nearest
from ir_lm.storage.reader.document_terms import DocumentTerms
from ir_lm.storage.reader.snapshot import Snapshot

_NAMED_IN_EXPLANATIONS = 3


@dataclass(frozen=True)
class Neighbours(Stage):
    """Mixes p(w|d) with that of the documents nearest to d, weighted by their squared cosines.

    Neighbours are found among a pool of the query's best results, so nothing is stored and nothing
    goes stale. Documents outside the pool keep their own models.

    Parameters
    ----------
    weight
        The share of a document's model that comes from its neighbours, from 0 to 1.
    count
        How many neighbours a document has.
    pool
        How many of the best results are in the pool.
    reach
        With "expanded", they are the results of the query as `RM3` would expand it, which reaches
        documents that lack its words. The query itself stays as it is. With "plain", they are
        its own results.
    """

    name = "neighbours"
    weight: float = number(0.25, low=0, high=1, grid=(0.1, 0.2, 0.3, 0.4, 0.5, 0.6))
    count: int = number(25, low=1, high=1000, whole=True, grid=(5, 10, 15, 25, 50))
    pool: int = number(1000, low=1, high=10_000, whole=True, grid=(100, 300, 1000))
    reach: str = choice("expanded", "plain")

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Find the pool and its neighbourhoods, and make them the document model."""
        reaching = RM3().apply(function) if self.reach == "expanded" else function
        pool = function.collection.best(reaching, self.pool).addresses
        if not len(pool):
            return function
        snapshot = function.scorer.snapshot
        counts = DocumentTerms(snapshot, pool, without=function.function_terms)
        rows, cosines = nearest(counts, snapshot.statistics.documents, self.count)
        closeness = cosines**2
        totals = closeness.sum(axis=1, keepdims=True)
        shares = self.weight * closeness / np.where(totals > 0, totals, 1)

        # So far the pool is in order of rank, which settles ties. Searching needs it by address.
        order = np.argsort(pool)
        new_rows = np.argsort(order)
        model = _Neighbourhoods(
            snapshot, pool[order], new_rows[rows[order]], shares[order], function.document_model
        )
        return replace(function, document_model=model)


@dataclass(frozen=True)
class _Neighbourhoods:
    """The `DocumentModel` in which each document of a pool borrows from its neighbours."""

    kind = "neighbours"

    snapshot: Snapshot
    pool: Int64Array
    """Addresses, in order."""
    neighbours: Int64Array
    """A row for each of them: the places in the pool of its nearest."""
    shares: Float64Array
    """What it takes from each of those."""
    inner: DocumentModel | None

    @property
    def changed(self) -> Int64Array:
        return self.pool

    def probabilities(self, words: SmoothedWords, addresses: Int64Array) -> Float64Array:
        # Addresses start from 0, so one is added to tell the pool's first from those outside it.
        is_outside = values_at(self.pool, self.pool + 1, addresses) == 0
        needed = union([self.pool, np.sort(addresses[is_outside])])
        by_document = words.probabilities(self.inner, needed).T.copy()
        pooled = needed.searchsorted(self.pool)
        by_document[pooled] = _mix(by_document[pooled], self.neighbours, self.shares)
        return by_document[needed.searchsorted(addresses)].T

    def describe(self, address: int) -> str:
        row = self.pool == address
        lenders = self.pool[self.neighbours[row][self.shares[row] > 0]].tolist()
        names = [self.snapshot.id_of(lender) for lender in lenders[:_NAMED_IN_EXPLANATIONS]]
        if len(lenders) > len(names):
            names.append("…")
        return ", ".join(names) or "none"


@kernel
def _mix(models: Float64Array, neighbours: Int64Array, shares: Float64Array) -> Float64Array:
    """Each row of `models`, giving up a share to each of its neighbours' rows."""
    mixed = np.zeros(models.shape)
    for row in range(len(models)):
        kept = 1.0
        for rank in range(shares.shape[1]):
            share = shares[row, rank]
            neighbour = neighbours[row, rank]
            kept -= share
            for word in range(models.shape[1]):
                mixed[row, word] += share * models[neighbour, word]
        # Rounding may take a little more than everything when the weight is 1.
        for word in range(models.shape[1]):
            mixed[row, word] += max(kept, 0.0) * models[row, word]
    return mixed
