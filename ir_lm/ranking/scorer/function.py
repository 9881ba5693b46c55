"""One query's scoring function: what a score is made of, and how a stage may change that.

score(d) = Σ weight · log p(w|d)        over the words of `bag`
         + Σ weight · belief(d)         over `clauses`, such as phrases
         + log P(d)                     from the priors of `document_filter`
         + Σ feature(d)                 over `features`, which users' stages add

A stage that uses vectors then makes that score one part of a `blend` (see blends.py).
"""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ir_lm.analysis import GAP
from ir_lm.analysis.terms import Term, plain_terms
from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import ParameterError
from ir_lm.ranking.query.queries import Query, check_k, check_weights, packed_terms
from ir_lm.ranking.query.reading import OmittedWords
from ir_lm.ranking.scorer.bags import Bag, Bags
from ir_lm.ranking.scorer.clauses import Belief, Clause, Counted, Matches
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.document_models import DocumentModel, SmoothedWords
from ir_lm.ranking.scorer.features import Feature
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.scanner import PostingsScanner
from ir_lm.ranking.scorer.sets import NOTHING
from ir_lm.ranking.view import IndexView, ids_at
from ir_lm.smoothing.base import TermFactors
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.reader.vocabulary import Terms

NO_WORDS = Bag([], np.empty(0), Terms(np.empty((0, 0), np.int64), NOTHING, NOTHING))


class ScoredDocuments(NamedTuple):
    """Documents and their scores, best first."""

    addresses: Int64Array
    scores: Float64Array

    def first(self, k: int) -> "ScoredDocuments":
        """The k best."""
        return ScoredDocuments(self.addresses[:k], self.scores[:k])


@dataclass(frozen=True)
class Vote:
    """What the words, or the encoder, gave one document."""

    name: str
    """Either "words" or "encoder"."""
    score: float
    """On its own scale: the model's score, or a cosine."""
    vote: float
    """What that adds to the document's score."""
    working: str
    """The sum that turns the one into the other."""


class Blend(Protocol):
    """A score that takes the place of a function's own, and the documents that it ranks."""

    @property
    def name(self) -> str:
        """That of the stage which made it."""

    @property
    def candidates(self) -> Int64Array:
        """The only documents, in order, that a search returns."""

    def totals(self, addresses: Int64Array) -> Int64Array:
        """The scores of any documents, in fixed point."""

    def votes_for(self, address: int) -> list[Vote]:
        """The parts of one document's score."""


class WholeCollection(Protocol):
    """The questions that only the whole collection can answer.

    One machine answers them by itself. On a cluster, each shard supplies a part of the answer.
    """

    def frequencies(self, pattern: Hashable, counts: Int64Array) -> tuple[int, int]:
        """The df and cf of a phrase or other pattern, given the counts that were scanned here."""

    def best(self, function: "ScoringFunction", k: int) -> ScoredDocuments:
        """The k best documents under a function."""

    def nearest(self, function: "ScoringFunction", vector: Float64Array, k: int) -> ScoredDocuments:
        """The k documents nearest to a vector, of those that the function's filter admits."""

    def covering(self, function: "ScoringFunction", addresses: Int64Array) -> "ScoringFunction":
        """The function with what it needs to score these documents, whichever shard has them."""


@dataclass(frozen=True)
class ScoringFunction:
    """How documents are scored for one query. A stage is given one, and returns another.

    A stage reads `query`, `terms`, `weights`, `index` and `best`, and makes its changes with
    `with_weights` and `with_feature`. The function itself never changes. Its other members belong
    to the engine, and may differ from one release to the next.
    """

    query: Query
    """The query as it was typed: text, a list of tokens or a dict of weights."""
    index: IndexView
    """The collection, for reading statistics and documents."""

    scorer: IndexScorer
    scanner: PostingsScanner
    collection: WholeCollection
    document_filter: DocumentFilter
    # The function words, which feedback and neighbours pass over.
    function_terms: Terms | None
    bag: Bag
    # Gives the query's vector. An encoder is slow, so it waits until a stage asks.
    find_vector: Callable[[], Float64Array]
    # One more document to leave out, for a query that is itself a document of the collection.
    skipped: int = NO_ADDRESS
    exhaustive: bool = False
    # Whether a document must have every part of the query.
    match_all: bool = False
    # The terms as given, with a gap for each word dropped, and whether their order counts.
    asked: tuple[str, ...] = ()
    ordered: bool = True
    # The terms and patterns that were left out, because no document has them.
    unknown: tuple[str, ...] = ()
    # Makes `left_out`. That reads the query again, so it waits until somebody asks.
    find_left_out: Callable[[], OmittedWords] = OmittedWords
    # The joined forms, such as wifi for Wi-Fi, that share their weight with the parts in `asked`.
    joined: tuple[str, ...] = ()
    # Further terms to highlight, such as those of a prefix or of synonyms.
    marked: tuple[str, ...] = ()
    # What else the user should know of how the query was read.
    remarks: tuple[str, ...] = ()
    clauses: tuple[Clause, ...] = ()
    document_model: DocumentModel | None = None
    features: tuple[Feature, ...] = ()
    blend: Blend | None = None
    # The share of each word in what a stage mixed into the query, largest first.
    expansion: dict[str, float] = field(default_factory=dict)

    @cached_property
    def left_out(self) -> OmittedWords:
        """The words that are not scored, as they were typed, by the reason."""
        return self.find_left_out()

    @property
    def terms(self) -> tuple[str, ...]:
        """The terms that were typed, in order, without those dropped. No stage changes them."""
        return tuple(Term(term) for term in self.asked if term != GAP)

    @property
    def weights(self) -> dict[str, float]:
        """The weight of each term that is scored, as a new dict.

        At first that is how often the term is in the query. Terms that no document has are absent.
        """
        return {Term(term): weight for term, weight in self.bag.as_dict().items()}

    def best(self, k: int) -> dict[str, float]:
        """Search the whole collection with this function, under the search's filters.

        Parameters
        ----------
        k
            How many documents to find, at most.

        Returns
        -------
        dict
            Their scores by id, best first.
        """
        addresses, scores = self.collection.best(self, check_k(k))
        return dict(zip(ids_at(self.scorer.snapshot, addresses), scores.tolist(), strict=True))

    def with_weights(self, weights: Mapping[str, float]) -> "ScoringFunction":
        """Score other terms, or the same terms with other weights.

        A search finds the documents that hold any of them. Phrases and features stay as they are.

        Parameters
        ----------
        weights
            A finite weight, 0 or more, for each analysed term. They replace `weights`, and are not
            rescaled. A term of weight 0 is dropped, and so is one that no document has.

        Returns
        -------
        ScoringFunction
            A new function.
        """
        check_weights(weights)
        weights = dict(zip(plain_terms(list(weights)), weights.values(), strict=True))
        packed_terms(list(weights))  # Refuses what cannot be a term.
        bag = self.bag_of(weights)
        old_words = set(self.bag.words)
        added = {word: weight for word, weight in bag.as_dict().items() if word not in old_words}
        return replace(self, bag=bag, expansion=shares_of(added) or self.expansion)

    def with_feature(
        self, name: str, compute: Callable[[list[str]], ArrayLike], *, at_most: float = math.inf
    ) -> "ScoringFunction":
        """Add a number of your own to each document's score.

        A feature changes the scores of the documents that the query finds, and finds no others.
        The results are exact: they are those that scoring every such document would give.

        Parameters
        ----------
        name
            What explanations call it.
        compute
            Takes a list of ids, and returns a finite number for each. It may be called many times,
            with any documents, so a document's number must not depend on the others in the list.
        at_most
            A promise that no number is greater. It lets a search pass over the documents that
            could not reach the top even so. Without it, every document that matches is computed.

        Returns
        -------
        ScoringFunction
            A new function.
        """
        if not (isinstance(name, str) and callable(compute)):
            raise ParameterError("a feature needs a name, and then a function of a list of ids")
        if not isinstance(at_most, Real) or not at_most > -math.inf:
            raise ParameterError(f"at_most must be a number, not {at_most!r}")
        return replace(self, features=(*self.features, Feature(name, compute, float(at_most))))

    # The rest is for the engine and its own stages.

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing by which to find a document."""
        return not (self.bag.words or self.clauses or self.document_model or self.blend)

    @property
    def words(self) -> SmoothedWords:
        """The words of the bag, for working out their probabilities."""
        return SmoothedWords(self.scorer, self.bag)

    @property
    def finding_terms(self) -> Terms:
        """The terms that make a document a match: the bag's, and then those of any ceilings."""
        others = [terms for clause in self.clauses for terms in clause.belief.ceiling.terms]
        if not others:
            return self.bag.terms
        # Without words, the bag has no column for each segment.
        parts = [self.bag.terms, *others] if self.bag.words else others
        return Terms(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def listed(self) -> list[Int64Array]:
        """The other matches: each clause's documents, and those that a document model changes."""
        listed = [clause.belief.addresses for clause in self.clauses]
        model = self.document_model
        while model is not None:
            if model.changed is not None:
                listed.append(model.changed)
            model = model.inner
        return listed

    @cached_property
    def length(self) -> float:
        """The total weight of its words and clauses: |q|, for a plain query."""
        return _sum_in_order(self.bag.weights) + sum(clause.length for clause in self.clauses)

    @cached_property
    def factors(self) -> TermFactors:
        """The model's factors for each word of the bag."""
        factors = self.scorer.query_factors(Bags.single(self.bag))
        total_weight = _sum_in_order(np.abs(self.bag.weights * factors.weight))
        self.scorer.check_weights(total_weight, self.length)
        return factors

    @cached_property
    def constant(self) -> float:
        """The part of the score that is the same for every document."""
        if self.blend:
            return 0.0
        of_words = 0.0
        if self.bag.words:
            of_words = _sum_in_order(self.bag.weights * self.factors.constant)
        of_clauses = sum(clause.weight * clause.belief.constant for clause in self.clauses)
        return of_words + of_clauses + self.document_filter.shared_prior

    def scaled(self, factor: float) -> "ScoringFunction":
        """The function with the weight of every word and clause multiplied."""
        bag = self.bag._replace(weights=factor * self.bag.weights)
        clauses = tuple(clause.scaled(factor) for clause in self.clauses)
        return replace(self, bag=bag, clauses=clauses)

    def bag_of(self, weights: Mapping[str, float]) -> Bag:
        """A bag of those of these terms that have a weight and are in the collection."""
        if not all(weights.values()):
            weights = {term: weight for term, weight in weights.items() if weight}
        return Bags.of(self.scorer.snapshot, [weights]).whole

    def belief_in(self, pattern: Hashable, matches: Matches) -> Belief | None:
        """A pattern smoothed as a word would be, or None if it occurs nowhere in the collection."""
        df, cf = self.collection.frequencies(pattern, matches.counts)
        return Belief.of(Counted(*matches, df, cf), self.scorer) if df else None


def _sum_in_order(values: Float64Array) -> float:
    """Add from the left, as a batch of queries does, so that both agree to the last bit."""
    total = 0.0
    for value in values.tolist():
        total += value
    return total


def shares_of(weights: Mapping[str, float]) -> dict[str, float]:
    """Each term's share of the total weight, largest first."""
    total = math.fsum(weights.values())
    # The sort is stable, so equal weights stay in the order of their terms.
    heaviest_first = sorted(sorted(weights), key=weights.__getitem__, reverse=True)
    return {term: weights[term] / total for term in heaviest_first}
