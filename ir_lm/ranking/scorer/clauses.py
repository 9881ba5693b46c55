"""Parts of a query that are not single words: phrases, windows, synonyms and the like."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.bags import Bag
from ir_lm.ranking.scorer.ceilings import NO_GAIN, Ceiling
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.sets import NOTHING, values_at
from ir_lm.ranking.topk.gains import UNIT
from ir_lm.smoothing.base import Counts, TermFactors
from ir_lm.smoothing.expressions import Expression
from ir_lm.storage.reader.places import count_terms


class Matches(NamedTuple):
    """The live documents in which something occurs, in order, and how often."""

    addresses: Int64Array
    counts: Int64Array

    @classmethod
    def among(cls, addresses: Int64Array, counts: Int64Array) -> "Matches":
        """Those of these documents whose counts are not 0."""
        (kept,) = counts.nonzero()
        return cls(addresses[kept], counts[kept])


class Counted(NamedTuple):
    """Matches, with their df and cf in the whole collection. Only #wsyn counts in fractions."""

    addresses: Int64Array
    counts: Counts
    df: int
    cf: float

    def counts_at(self, wanted: Int64Array) -> Counts:
        """The count in each of these documents."""
        return cast(Counts, values_at(self.addresses, self.counts, wanted))


class Belief(NamedTuple):
    """A log probability: the document's baseline, plus a constant, plus a gain where it matches."""

    addresses: Int64Array
    """The documents that match, in order. So do any others that have a word of its ceiling."""
    gains: Float64Array | Callable[[Int64Array], Float64Array]
    """Theirs. Or else a function that gives any document's, if it need not be 0 in the others."""
    constant: float
    counts: Callable[[Int64Array], Counts] | None = None
    """How often it occurs in any documents, for explanations. A mixture of patterns has none."""
    frequencies: tuple[int, float] | None = None
    """For explanations, the df and cf of what was smoothed as a word."""
    working: Callable[[Int64Array], Expression] | None = None
    """For explanations of any other, the sum that gives its probability in one document."""
    ceiling: Ceiling = NO_GAIN
    """A bound on its gains outside `addresses`."""

    @classmethod
    def of(cls, counted: Counted, scorer: IndexScorer) -> "Belief":
        """Smooth anything that can be counted as if it were a word with these frequencies."""
        addresses, counts, df, cf = counted
        factors = scorer.term_factors(np.array([df]), np.array([cf]))
        gains = _gains(scorer, factors, counts, addresses)
        return cls(addresses, gains, float(factors.constant[0]), counted.counts_at, (df, cf))

    @classmethod
    def of_any(cls, bag: Bag, df: int, cf: float, scorer: IndexScorer) -> "Belief":
        """The same for the sum of some words' counts, which it looks up only if asked."""
        factors = scorer.term_factors(np.array([df]), np.array([cf]))

        def counts_at(addresses: Int64Array) -> Int64Array:
            return np.asarray(
                count_terms(scorer.snapshot, bag.terms.numbers, addresses).sum(axis=0)
            )

        def gains_at(addresses: Int64Array) -> Float64Array:
            return _gains(scorer, factors, counts_at(addresses), addresses)

        term_boosts = factors.term_boost.repeat(len(bag.words))
        ceiling = Ceiling(bag.words, [bag.terms], term_boosts, weight=float(factors.weight[0]))
        constant = float(factors.constant[0])
        return cls(NOTHING, gains_at, constant, counts_at, (df, cf), ceiling=ceiling)

    @property
    def varies_everywhere(self) -> bool:
        """Whether documents outside `addresses` have gains too."""
        return callable(self.gains)

    def gains_at(self, addresses: Int64Array) -> Float64Array:
        """The gain of each of these documents."""
        if callable(self.gains):
            return self.gains(addresses)
        return values_at(self.addresses, self.gains, addresses)


def _gains(
    scorer: IndexScorer, factors: TermFactors, counts: Counts, addresses: Int64Array
) -> Float64Array:
    """What one term of these factors adds to each of the documents, given its counts there."""
    boosts = scorer.document_factors(addresses).boost
    return scorer.gains(counts[None], boosts, factors.weight, factors.term_boost) / UNIT


@dataclass(frozen=True)
class Clause:
    """A belief with its weight in a query. Its label and kind name it in explanations."""

    label: str
    kind: str
    weight: float
    belief: Belief
    is_correction: bool = False
    """Whether it only adjusts the probability of a word that the query already counts."""
    in_field: Callable[[str], Matches] | None = None
    """Finds its matches in one field, if field weights are to count them as they do a word's."""

    def scaled(self, factor: float) -> "Clause":
        """The clause with its weight multiplied."""
        return replace(self, weight=factor * self.weight)

    @property
    def length(self) -> float:
        """What it adds to the query's total weight."""
        return 0.0 if self.is_correction else self.weight

    @property
    def can_lower(self) -> bool:
        """Whether it may leave a document worse off."""
        gains = self.belief.gains
        return callable(gains) or bool(gains.min(initial=0) < 0)
