"""One query's scoring function: it scores any document, and finds the best ones."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.ranking.scorer.bags import Bag, Bags
from ir_lm.ranking.scorer.clauses import Clause
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.sets import NOTHING, union
from ir_lm.ranking.topk.gains import UNIT, add_fixed, to_fixed
from ir_lm.ranking.topk.result_order import sort_best
from ir_lm.smoothing import DocumentSizes, MaximumLikelihood, Smoothing
from ir_lm.smoothing.base import TermFactors
from ir_lm.storage.reader.places import count_terms

NO_ADDRESS = -1
_CELLS_AT_ONCE = 2**22


class ScoredDocuments(NamedTuple):
    addresses: Array
    scores: Array


class DocumentModel(Protocol):
    """Replaces p(w|d) for a formula's plain words, where that is outside the kernel's form."""

    @property
    def inner(self) -> "DocumentModel | None":
        """The model that it builds on, if that is not the formula's own smoothing."""

    def label(self, function: "ScoringFunction", address: int) -> tuple[str, str]:
        """Its name and what it did to a document, for explanations."""

    def probabilities(self, function: "ScoringFunction", addresses: Array) -> Array:
        """A row for each word and a column for each document."""

    def candidates(self, function: "ScoringFunction", k: int) -> Array:
        """Addresses, in order, among which the k best must be."""


@dataclass(frozen=True)
class ScoringFunction:
    scorer: IndexScorer
    document_filter: DocumentFilter
    bag: Bag
    asked: tuple[str, ...] = ()
    """The terms as the user gave them, in order, with the gaps of stop words."""
    ordered: bool = True
    """Whether that order means anything."""
    unknown: tuple[str, ...] = ()
    clauses: tuple[Clause, ...] = ()
    document_model: DocumentModel | None = None
    expansion: dict[str, float] = field(default_factory=dict)
    """The share of each word in the model that feedback mixed in."""
    skipped: int = NO_ADDRESS
    exhaustive: bool = False

    @cached_property
    def factors(self) -> TermFactors:
        factors = self.scorer.term_factors(self.bag.terms.df, self.bag.terms.cf)
        self.scorer.check_weights(self._sum(np.abs(self.bag.weights * factors.weight)), self.length)
        return factors

    @cached_property
    def length(self) -> float:
        """The total weight of its words and clauses: |q|, for a plain query."""
        return self._sum(self.bag.weights) + sum(each.length for each in self.clauses)

    @property
    def smoothing(self) -> Smoothing:
        model = self.scorer.model
        if not isinstance(model, Smoothing):
            raise ParameterError(f"this needs a language model, and {model.name} is not one")
        return model

    def scaled(self, factor: float) -> "ScoringFunction":
        """With every word's and clause's weight multiplied."""
        bag = self.bag._replace(weights=factor * self.bag.weights)
        clauses = tuple(replace(each, weight=factor * each.weight) for each in self.clauses)
        return replace(self, bag=bag, clauses=clauses)

    def of_word(self, word: str) -> "ScoringFunction":
        return ScoringFunction(
            self.scorer, self.document_filter, Bags.of(self.scorer.snapshot, [{word: 1}]).whole
        )

    def scores(self, addresses: Array) -> Array:
        if isinstance(self.scorer.model, MaximumLikelihood):
            return self._unsmoothed_scores(addresses)
        return self._totals(addresses) / UNIT + self._constant

    def filtered_scores(self, addresses: Array) -> Array:
        """The scores, with minus infinity for each document that a search may not return."""
        return np.where(self.document_filter.admits(addresses), self.scores(addresses), -np.inf)

    def top(self, k: int) -> ScoredDocuments:
        if not (self.bag.words or self.clauses or self.document_model):
            self.scorer.require_smoothed()
            return ScoredDocuments(NOTHING, np.empty(0))
        if self.clauses or self.document_model or self.exhaustive:
            addresses = self.candidates(self.document_model, k)
            return self.best_of(addresses, k)
        totals, addresses = self._pruned_top(self.document_filter, k)
        return ScoredDocuments(addresses, totals / UNIT + self._constant)

    def best_of(self, addresses: Array, k: int) -> ScoredDocuments:
        """The best k of these documents, whether they match or not."""
        addresses = addresses.copy()
        if isinstance(self.scorer.model, MaximumLikelihood):
            scores = self.scores(addresses)
            distinct, ranks = np.unique(scores, return_inverse=True)
            kept = sort_best(self.scorer.snapshot.ids, ranks, addresses, k)
            return ScoredDocuments(addresses[:kept], distinct[ranks[:kept]])
        totals = self._totals(addresses)
        if len(totals) > 2 * k:
            contenders = totals >= np.partition(totals, -k)[-k]
            totals, addresses = totals[contenders], addresses[contenders]
        kept = sort_best(self.scorer.snapshot.ids, totals, addresses, k)
        return ScoredDocuments(addresses[:kept], totals[:kept] / UNIT + self._constant)

    def candidates(self, model: DocumentModel | None, k: int) -> Array:
        """Addresses, in order, among which the k best under a document model must be."""
        self.scorer.require_smoothed()
        if model:
            return model.candidates(self, k)
        if self.exhaustive:
            return self.matches()
        # Outside the clauses' documents the kernel's sum is the whole score. Inside them it is a
        # lower bound, so one that takes a place among the kernel's k best deserves it, unless
        # a clause can lower a score.
        special, document_filter = self._clause_matches(), self.document_filter
        if not self.bag.words:
            return special
        if any(clause.can_lower for clause in self.clauses):
            document_filter = document_filter.without(special)
        return union([special, np.sort(self._pruned_top(document_filter, k)[1])])

    def matches(self) -> Array:
        """Every admitted document that holds a word or a clause."""
        postings = map(self.scorer.snapshot.term_postings, self.bag.terms.numbers)
        found = union(addresses for addresses, _ in postings)
        return union([self.admitted(found), self._clause_matches()])

    def counts(self, addresses: Array) -> Array:
        """A row for each word and a column for each document."""
        return count_terms(self.scorer.snapshot, self.bag.terms.numbers, addresses)

    def probabilities(self, model: DocumentModel | None, addresses: Array) -> Array:
        """p(w|d) in the shape of `counts`, by a document model or else by plain smoothing."""
        if model:
            return model.probabilities(self, addresses)
        return self.smoothed(self.counts(addresses), self.scorer.sizes(addresses))

    def smoothed(self, counts: Array, sizes: DocumentSizes) -> Array:
        background = self.background[:, None]
        return self.smoothing.probability(counts, sizes, background, self.scorer.statistics)

    @cached_property
    def background(self) -> Array:
        _, df, cf = self.bag.terms
        return self.smoothing.background_probability(df, cf, self.scorer.statistics)

    @cached_property
    def _constant(self) -> float:
        own = self._sum(self.bag.weights * self.factors.constant) if self.bag.words else 0.0
        return own + sum(clause.weight * clause.belief.constant for clause in self.clauses)

    def _sum(self, values: Array) -> float:
        # As a batch of queries sums them, so that both agree to the last bit.
        return float(Bags.single(self.bag).sums(values)[0])

    def admitted(self, addresses: Array) -> Array:
        return addresses.compress(
            self.document_filter.admits(addresses) & (addresses != self.skipped)
        )

    def _clause_matches(self) -> Array:
        return self.admitted(union(clause.belief.addresses for clause in self.clauses))

    def _pruned_top(self, document_filter: DocumentFilter, k: int) -> tuple[Array, Array]:
        length, skipped = np.array([self.length]), np.array([self.skipped])
        found = self.scorer.top(
            Bags.single(self.bag), self.factors, length, document_filter, skipped, k
        )
        return found.totals[: found.starts[1]], found.addresses[: found.starts[1]]

    def _totals(self, addresses: Array) -> Array:
        return self._in_blocks(self._block_totals, addresses) + self.document_filter.priors_of(
            addresses
        )

    def _block_totals(self, addresses: Array) -> Array:
        boosts, baselines = self.scorer.document_factors(addresses)
        totals = to_fixed(self.length * baselines)
        for clause in self.clauses:
            add_fixed(totals, clause.weight * clause.belief.gains_at(addresses)[None])
        if not self.bag.words:
            return totals
        weights = self.bag.weights * self.factors.weight
        if self.document_model:
            seen = np.log(self.document_model.probabilities(self, addresses))
            seen -= self.factors.constant[:, None] + baselines
            add_fixed(totals, weights[:, None] * seen)
        else:
            totals += self.scorer.gains(
                self.counts(addresses), boosts, weights, self.factors.term_boost
            )
        return totals

    def _unsmoothed_scores(self, addresses: Array) -> Array:
        def block(own: Array) -> Array:
            with np.errstate(divide="ignore"):
                logs = np.log(self.probabilities(None, own))
            return np.asarray((self.bag.weights[:, None] * logs).sum(axis=0))

        if self.clauses or self.document_model:
            self.scorer.require_smoothed()
        return self._in_blocks(block, addresses) + self.document_filter.priors_of(addresses) / UNIT

    def _in_blocks(self, compute: Callable[[Array], Array], addresses: Array) -> Array:
        size = _CELLS_AT_ONCE // (len(self.bag.words) + 1)
        if len(addresses) <= size:
            return compute(addresses)
        starts = range(0, len(addresses), size)
        return np.concatenate([compute(addresses[start : start + size]) for start in starts])
