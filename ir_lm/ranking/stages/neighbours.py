"""Smoothing the best documents with their nearest neighbours, found at query time."""

from dataclasses import dataclass, replace

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array, Matrix
from ir_lm.jit import kernel, unsigned
from ir_lm.parameters import choice, number
from ir_lm.ranking.scorer.document_models import DocumentModel, ModelCeiling, SmoothedWords
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.scanner import PostingsScanner
from ir_lm.ranking.scorer.sets import has_each, union
from ir_lm.ranking.stages.feedback import RM3
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.ranking.stages.similarity import nearest
from ir_lm.smoothing import DocumentSizes
from ir_lm.storage.reader.document_terms import DocumentTerms
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms

_FEW_TERMS = 10
"""Where so many words of feedback fill the pool, more find no better one, and take longer."""

_NAMED_IN_EXPLANATIONS = 3

_WORDS_AT_ONCE = 16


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
        documents that lack its words. It takes 10 words, or 50 if those leave the pool short. The
        query itself stays as it is. With "plain", they are its own results.
    """

    name = "neighbours"
    weight: float = number(0.25, low=0, high=1, grid=(0.1, 0.2, 0.3, 0.4, 0.5, 0.6))
    count: int = number(25, low=1, high=1000, whole=True, grid=(5, 10, 15, 25, 50))
    pool: int = number(800, low=1, high=10_000, whole=True, grid=(100, 300, 800, 1000))
    reach: str = choice("expanded", "plain")

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Find the pool and its neighbourhoods, and make them the document model."""
        addresses = self._pool_of(function)
        if not len(addresses):
            return function
        pool = Pool(function, addresses, self.count)
        return pool.smoothed(shares_by(pool.cosines**2, self.weight))

    def _pool_of(self, function: ScoringFunction) -> Int64Array:
        """The addresses of the pool, the best first."""
        best = function.collection.best
        if self.reach == "plain":
            return best(function, self.pool).addresses
        addresses = best(RM3(terms=_FEW_TERMS).apply(function), self.pool).addresses
        if len(addresses) == self.pool:
            return addresses
        return best(RM3().apply(function), self.pool).addresses


class Pool:
    """Some documents, given best first, and the `count` nearest to each among them.

    Attributes
    ----------
    neighbours, cosines
        A row for each document: the places of its nearest, and their tf-idf cosines with it.
    """

    def __init__(self, function: ScoringFunction, addresses: Int64Array, count: int) -> None:
        snapshot = function.scorer.snapshot
        self._function = function
        self._addresses = addresses
        self._counts = DocumentTerms(snapshot, addresses, without=function.function_terms)
        self.neighbours, self.cosines = nearest(self._counts, count)

    def smoothed(self, shares: Float64Array) -> ScoringFunction:
        """The function in which each document takes these shares from its neighbours."""
        function = self._function
        # So far the pool is in order of rank, which settles ties. Searching needs it by address.
        order = np.argsort(self._addresses)
        new_rows = np.empty_like(order)
        new_rows[order] = np.arange(len(order))
        pool = self._addresses[order]
        sizes = None
        if function.function_terms is not None and function.document_model is None:
            lengths = _usual_lengths(self._counts, function.function_terms, function.words)[order]
            own_lengths, distinct = function.scorer.sizes(pool)
            # A document that has only function words keeps its length.
            lengths = np.where(lengths > 0, lengths, own_lengths)
            sizes = DocumentSizes(lengths, np.minimum(distinct, lengths))
        model = _Neighbourhoods(
            function.scorer.snapshot,
            pool,
            new_rows.take(self.neighbours.take(order, axis=0)),
            shares.take(order, axis=0),
            sizes,
            function.document_model,
        )
        return replace(function, document_model=model)


def shares_by(closeness: Float64Array, total: float) -> Float64Array:
    """Divide a total among each document's neighbours, in proportion to their closeness."""
    sums = closeness.sum(axis=1, keepdims=True)
    shares: Float64Array = total * closeness / np.where(sums > 0, sums, 1)
    return shares


def _usual_lengths(
    counts: DocumentTerms, function_terms: Terms, words: SmoothedWords
) -> Float64Array:
    """How long each document would be if function words had their share of p(w|C) in it.

    Prose has more of them than a title or a list has, and is no less about its subject for that.
    """
    other_words = counts.lengths.astype(np.float64)
    _, df, cf = function_terms
    share = words.smoothing.background_probability(df, cf, words.scorer.statistics).sum()
    # In a collection of function words alone, the share is 1 and nothing is left to scale.
    return other_words / (1 - float(share)) if other_words.any() else other_words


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
    sizes: DocumentSizes | None
    """The sizes that it is smoothed with, unless those are its own."""
    inner: DocumentModel | None

    @property
    def changed(self) -> Int64Array:
        return self.pool

    def ceiling(
        self, words: SmoothedWords, scanner: PostingsScanner, *, has_clauses: bool
    ) -> ModelCeiling | None:
        inner = words.ceiling(self.inner, scanner, has_clauses=has_clauses)
        return inner and inner._replace(listed=union([inner.listed, scanner.own(self.pool)]))

    def probabilities(self, words: SmoothedWords, addresses: Int64Array) -> Float64Array:
        is_pooled = has_each(self.pool, addresses)
        if not is_pooled.all():
            probabilities = words.probabilities(self.inner, addresses)
            probabilities[:, is_pooled] = self.probabilities(words, addresses[is_pooled])
            return probabilities
        if self.sizes is None:
            own = words.probabilities(self.inner, self.pool)
        else:
            own = words.smoothed(words.counts(self.pool), self.sizes)
        return _mix(own, self.pool.searchsorted(addresses), self.neighbours, self.shares)

    def describe(self, address: int) -> str:
        row = self.pool == address
        lenders = self.pool[self.neighbours[row][self.shares[row] > 0]].tolist()
        names = [self.snapshot.id_of(lender) for lender in lenders[:_NAMED_IN_EXPLANATIONS]]
        if len(lenders) > len(names):
            names.append("…")
        return ", ".join(names) or "none"


@kernel
def _mix(
    models: Matrix[Float64Array],
    wanted: Int64Array,
    neighbours: Matrix[Int64Array],
    shares: Matrix[Float64Array],
) -> Float64Array:
    """The wanted columns of `models`, each giving up a share to each of its neighbours' columns."""
    words, documents = models.shape
    # Each model is laid out as whole vectors, so that adding one leaves no scalar remainder.
    width = (words + _WORDS_AT_ONCE - 1) & -_WORDS_AT_ONCE
    by_document = np.zeros((documents, width))
    for document in range(documents):
        for word in range(words):
            by_document[document, word] = models[word, document]

    mixed = np.empty((words, len(wanted)))
    sums = np.empty(width)
    for column in range(len(wanted)):
        document = unsigned(wanted[column])
        for word in range(width):
            sums[word] = 0
        kept = 1.0
        for rank in range(shares.shape[1]):
            share = shares[document, rank]
            neighbour = unsigned(neighbours[document, rank])
            kept -= share
            for word in range(width):
                sums[word] += share * by_document[neighbour, word]
        # Rounding may take a little more than everything when the weight is 1.
        kept = max(kept, 0.0)
        for word in range(words):
            mixed[word, column] = sums[word] + kept * by_document[document, word]
    return mixed
