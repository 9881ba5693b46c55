"""The usual ways to search with an encoder: by it alone, and by fusing its list with the words'."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.parameters import choice, number
from ir_lm.ranking.fusion import RANK_CONSTANT, min_max, reciprocal_ranks
from ir_lm.ranking.query.reading import OmittedWords
from ir_lm.ranking.scorer.blends import ENCODER, WORDS, Source, SummedVotes, Unscaled
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.nearest import cosines
from ir_lm.ranking.scorer.sets import union, values_at
from ir_lm.ranking.scorer.totals import scores_of
from ir_lm.ranking.stages.pipeline import Stage

MAX_DEPTH = 100_000
DEPTHS = (100, 300, 1000)


@dataclass(frozen=True)
class Dense(Stage):
    """Ranks by the encoder alone: a score is the cosine of the query's vector and the document's.

    Parameters
    ----------
    depth
        The most documents that a search returns.

    Examples
    --------
    >>> from ir_lm import Dense, Index
    >>> records = [{"id": "a", "text": "sea", "v": [1, 0]}, {"id": "b", "text": "ox", "v": [0, 1]}]
    >>> Index.build(records, vector_field="v").search("ocean", Dense(), vector=[4, 3])
    Hits({'a': 0.8000, 'b': 0.6000})
    """

    name = "dense"
    needs_vectors = True
    depth: int = number(1000, low=1, high=MAX_DEPTH, whole=True, grid=DEPTHS)

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Put the cosine in the place of the words' score."""
        vector = function.find_vector()
        nearest = nearest_documents(function, vector, self.depth)
        order = np.argsort(nearest.addresses)
        score = partial(cosines, function.scorer.snapshot, vector)
        source = Source(ENCODER, score, Unscaled(), nearest.scores[order])
        if not function.match_all:
            # The encoder has read every word, so none was left out.
            function = replace(function, find_left_out=OmittedWords)
        return replace(function, blend=SummedVotes(self.name, nearest.addresses[order], (source,)))


@dataclass(frozen=True)
class Hybrid(Stage):
    """Fuses the best results by the words with the best by the encoder, as other engines do.

    A list that lacks a document gives it nothing. After BM25, as in `bm25+hybrid`, this is the
    usual hybrid search.

    Parameters
    ----------
    method
        With "rrf", a list gives a document 1 / (60 + rank). With "sum", it gives its score,
        stretched so that the list's scores run from 0 to 1.
    weight
        What the encoder's list counts for, where the words' counts for 1.
    depth
        How long each list is.
    """

    name = "hybrid"
    needs_vectors = True
    method: str = choice("rrf", "sum")
    weight: float = number(1.0, low=0, high=100, grid=(0.25, 0.5, 1, 2, 4))
    depth: int = number(1000, low=1, high=MAX_DEPTH, whole=True, grid=DEPTHS)

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Search both ways, and add the votes of the two lists."""
        vector = function.find_vector()
        by_words = function.collection.best(function, self.depth)
        by_encoder = nearest_documents(function, vector, self.depth)
        candidates = union([np.sort(by_words.addresses), np.sort(by_encoder.addresses)])
        sources = []
        for name, score, ranked, weight in (
            (WORDS, partial(scores_of, function), by_words, 1.0),
            (ENCODER, partial(cosines, function.scorer.snapshot, vector), by_encoder, self.weight),
        ):
            scale = _Listed(ranked, self.method, weight)
            sources.append(Source(name, score, scale, scale.votes_of(candidates)))
        return replace(function, blend=SummedVotes(self.name, candidates, tuple(sources)))


@dataclass(frozen=True)
class _Listed:
    """The `Scale` of a ranked list, in which a document's place decides its vote."""

    ranked: ScoredDocuments
    method: str
    weight: float

    def votes_of(self, addresses: Int64Array) -> Float64Array:
        listed, scores = self.ranked
        votes = reciprocal_ranks(len(listed)) if self.method == "rrf" else min_max(scores)
        order = np.argsort(listed)
        return self.weight * values_at(listed[order], votes[order], addresses)

    def votes(self, addresses: Int64Array, scores: Float64Array) -> Float64Array:
        return self.votes_of(addresses)

    def working(self, address: int, score: float) -> str:
        listed, scores = self.ranked
        if address not in listed:
            return "no vote, as it is not in the list"
        if self.method == "rrf":
            return f"{self.weight:.4g} / ({RANK_CONSTANT} + {listed.tolist().index(address) + 1})"
        spread = scores[0] - scores[-1]
        if not spread:
            return "a full vote, as all in the list tie"
        return f"{self.weight:.4g} * {score - scores[-1]:.4f} / {spread:.4f}"


def nearest_documents(function: ScoringFunction, vector: Float64Array, k: int) -> ScoredDocuments:
    """The k nearest to a vector that the search may return. Zeros are near to nothing."""
    if not vector.any() or not function.scorer.statistics.documents:
        return ScoredDocuments(np.empty(0, np.int64), np.empty(0))
    return function.collection.nearest(function, vector, k)
