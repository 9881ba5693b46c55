"""Ranking by words and by an encoder together, so that each improves the other.

1. The words and the encoder each find their best documents, which are the candidates.
2. Both score every candidate, and their standardised scores are added.
3. The best by that sum borrow words and meaning from their neighbours.
4. The best of all move both the query's words and its vector towards them.
5. The sum is taken again.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.parameters import number
from ir_lm.ranking.scorer.blends import ENCODER, WORDS, Source, Standardised, SummedVotes
from ir_lm.ranking.scorer.centred import CentredVectors, direction_of, unit
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.sets import union, values_at
from ir_lm.ranking.scorer.totals import scores_of
from ir_lm.ranking.stages.feedback import RM3
from ir_lm.ranking.stages.hybrid import DEPTHS, MAX_DEPTH, nearest_documents
from ir_lm.ranking.stages.neighbours import Pool, shares_by
from ir_lm.ranking.stages.similarity import cohesion
from ir_lm.storage.reader.document_terms import DocumentTerms
from ir_lm.storage.reader.whole_documents import passages_under
from ir_lm.vectors import LENGTH

_STANDARD = 1000
"""How many of a source's best scores give its mean and its deviation."""

_TEMPERATURE = 2.0
"""A feedback document that scores this much less than another counts 1/e as much."""

_ALSO_RANS = 200
_REPULSION = 0.5
"""How far the query's vector moves from the mean of so many best documents. What all of them share
does not tell the best from the rest."""

_NEIGHBOURS = 20
_ENCODER_IN_CLOSENESS = 0.5
"""Vectors have larger cosines than tf-idf has, so at this weight the two count about alike."""
_CLOSENESS_POWER = 4

_WITNESSES = 20
"""How many of each list's best documents show how far the encoder can be trusted."""
_LEAST_TRUST = 0.25
_ALLOWANCE = 1.25
"""The words' best share the query's words in any case, so a good encoder's share a little less."""


@dataclass(frozen=True)
class Meaning(RM3):
    """Joins the words' score with an encoder's, and gives both feedback and neighbours.

    It finds documents that share no word with the query. A score is the sum of two standard
    scores, so it is not log P(q|d), and does not depend on the scale of the encoder's cosines.

    Parameters
    ----------
    documents, terms, query_weight, relevant, exclude
        As for `RM3`. The same documents also move the query's vector.
    weight
        What the encoder counts for at most, where the words count for 1. It gets less for a query
        on which its best documents have less in common than the words' best have.
    borrowed
        The share of a document's words, and of its vector, that comes from its neighbours.
    pool
        Among how many of the best candidates neighbours are found.
    depth
        How many candidates the words find, and how many the encoder finds.

    Examples
    --------
    >>> from ir_lm import Index, Meaning
    >>> records = [{"id": "a", "text": "sea", "v": [1, 0]}, {"id": "b", "text": "ox", "v": [0, 1]}]
    >>> Index.build(records, vector_field="v").search("ocean", Meaning(), vector=[4, 3]).ids
    ['a', 'b']
    """

    name = "meaning"
    needs_vectors = True
    query_weight: float = number(0.6, low=0, high=1, grid=(0.4, 0.5, 0.6, 0.7, 0.8))
    weight: float = number(1.0, low=0, high=100, grid=(0.25, 0.5, 0.75, 1, 1.5, 2))
    borrowed: float = number(0.25, low=0, high=0.9, grid=(0, 0.15, 0.25, 0.35, 0.5))
    pool: int = number(500, low=1, high=10_000, whole=True, grid=(200, 500, 1000))
    depth: int = number(1000, low=1, high=MAX_DEPTH, whole=True, grid=DEPTHS)

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Find the candidates, and work out the blend that ranks them."""
        snapshot = function.scorer.snapshot
        vector = function.find_vector()
        if self.relevant is not None:
            function = super().apply(function)
            marked = snapshot.vectors.gather(passages_under(snapshot, list(self.relevant)))
            if len(marked):
                vector = unit(vector) + marked.mean(axis=0) / LENGTH
        by_words = function.collection.best(function, self.depth)
        by_encoder = nearest_documents(function, vector, self.depth)
        candidates = union([np.sort(by_words.addresses), np.sort(by_encoder.addresses)])
        if not len(candidates):
            return function

        ballot = _Ballot(
            function.collection.covering(function, candidates),
            direction_of(snapshot, vector),
            CentredVectors(snapshot, candidates),
            words_weight=1.0 if len(by_words.addresses) else 0.0,
            encoder_weight=self.weight * _trust(function, by_words, by_encoder),
        )
        if self.relevant is not None:
            return ballot.with_neighbours(ballot.best(self.pool), self.borrowed).final()
        if len(by_words.addresses) < self.depth:
            ballot, pool = self._widened(ballot, function)
        else:
            pool = ballot.best(self.pool)
        return self._with_feedback(ballot.with_neighbours(pool, self.borrowed)).final()

    def _widened(
        self, ballot: "_Ballot", function: ScoringFunction
    ) -> tuple["_Ballot", ScoredDocuments]:
        """The ballot with more candidates, and its pool, for a query whose words find too few.

        An early round of feedback finds both, and is then forgotten.
        """
        early = self._with_feedback(ballot)
        expansion = early.function.expansion
        reached = function.collection.best(self._mixed(function, expansion), self.depth)
        candidates = union([ballot.vectors.addresses, np.sort(reached.addresses)])
        function = function.collection.covering(function, candidates)
        vectors = ballot.vectors.of(candidates)
        early = replace(early, function=self._mixed(function, expansion), vectors=vectors)
        return replace(ballot, function=function, vectors=vectors), early.best(self.pool)

    def _with_feedback(self, ballot: "_Ballot") -> "_Ballot":
        """Move the query's words and its vector towards the best documents."""
        ranked = ballot.best(max(self.documents, _ALSO_RANS))
        addresses, scores = ranked.first(self.documents)
        weights = np.exp((scores - scores[0]) / _TEMPERATURE)
        towards = ballot.vectors.of(addresses).mean(weights)
        away = ballot.vectors.of(ranked.addresses).mean(np.ones(len(ranked.addresses)))

        function = ballot.function
        counts = _terms_of(function, addresses)
        if len(counts.columns):
            function = self._mixed(function, self._choose(counts, self.estimate(counts, weights)))
        return replace(
            ballot,
            function=function,
            direction=unit(ballot.direction + towards - _REPULSION * away),
            # If the query's own words found nothing, only the expansion's share has a say.
            words_weight=ballot.words_weight or 1 - self.query_weight,
        )


def _terms_of(function: ScoringFunction, addresses: Int64Array) -> DocumentTerms:
    return DocumentTerms(function.scorer.snapshot, addresses, without=function.function_terms)


def _trust(
    function: ScoringFunction, by_words: ScoredDocuments, by_encoder: ScoredDocuments
) -> float:
    """How much of its weight the encoder keeps for this query.

    Documents on one subject share words. So if the encoder's best have fewer in common than the
    words' best have, it has probably not understood the query or the collection.
    """
    if len(by_words.addresses) < _WITNESSES:
        return 1.0
    of_words = cohesion(_terms_of(function, by_words.addresses[:_WITNESSES]))
    of_encoder = cohesion(_terms_of(function, by_encoder.addresses[:_WITNESSES])) * _ALLOWANCE
    return 1.0 if of_encoder >= of_words else max(of_encoder / of_words, _LEAST_TRUST)


@dataclass(frozen=True)
class _Borrowing:
    """The vectors of a pool, each mixed with its neighbours'."""

    vectors: CentredVectors
    neighbours: Int64Array
    shares: Float64Array
    lengths: Float64Array
    """How far each mixture reaches along its document's own vector. Unlike vectors partly cancel,
    and without this a document would lose by having no close neighbours."""

    def changes(self, direction: Float64Array) -> Float64Array:
        """What borrowing adds to each document's cosine with a direction."""
        own = self.vectors.cosines(direction)
        mixed = own + (self.shares * (own[self.neighbours] - own[:, None])).sum(axis=1)
        changes: Float64Array = mixed / self.lengths - own
        return changes


@dataclass(frozen=True)
class _Ballot:
    """The candidates, and the query's words and direction as they stand at one step."""

    function: ScoringFunction
    direction: Float64Array
    vectors: CentredVectors
    """Those of the candidates."""
    words_weight: float
    encoder_weight: float
    borrowing: _Borrowing | None = None

    def with_neighbours(self, best: ScoredDocuments, borrowed: float) -> "_Ballot":
        """Let these documents borrow from one another.

        Words choose the neighbours, which is quick, and the vectors help to weigh them.
        """
        pool = Pool(self.function, best.addresses, _NEIGHBOURS)
        vectors = self.vectors.of(best.addresses)
        cosines = vectors.cosines_between(pool.neighbours).clip(min=0)
        # A place that no neighbour took has no words in common.
        closeness = np.where(pool.cosines > 0, pool.cosines + _ENCODER_IN_CLOSENESS * cosines, 0)
        shares = shares_by(closeness**_CLOSENESS_POWER, borrowed)
        lengths = 1 - (shares * (1 - cosines)).sum(axis=1)
        borrowing = _Borrowing(vectors, pool.neighbours, shares, lengths)
        return replace(self, function=pool.smoothed(shares), borrowing=borrowing)

    def best(self, k: int) -> ScoredDocuments:
        """The k candidates that lead at this step."""
        return self._blend().best(self.function.scorer.snapshot, k)

    def final(self) -> ScoringFunction:
        """The function that ranks as the ballot stands."""
        return replace(self.function, blend=self._blend())

    def _blend(self) -> SummedVotes:
        candidates = self.vectors.addresses
        sources = []
        for name, score, weight in (
            (WORDS, partial(scores_of, self.function), self.words_weight),
            (ENCODER, self._cosines, self.encoder_weight),
        ):
            scores = score(candidates)
            scale = Standardised.by_best(scores, _STANDARD, weight)
            sources.append(Source(name, score, scale, scale.votes(candidates, scores)))
        return SummedVotes(Meaning.name, candidates, tuple(sources))

    def _cosines(self, addresses: Int64Array) -> Float64Array:
        cosines = self.vectors.of(addresses).cosines(self.direction)
        if self.borrowing is None:
            return cosines
        pool = self.borrowing.vectors.addresses
        order = np.argsort(pool)
        changes = self.borrowing.changes(self.direction)
        return cosines + values_at(pool[order], changes[order], addresses)
