"""Parts of a query that are not single words: phrases, windows, synonyms and the like."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.sets import values_at
from ir_lm.ranking.topk.gains import UNIT
from ir_lm.smoothing.base import Counts
from ir_lm.smoothing.expressions import Expression


class Matches(NamedTuple):
    """The live documents in which something occurs, in order, and how often."""

    addresses: Int64Array
    counts: Int64Array


class Counted(NamedTuple):
    """Matches, with their df and cf in the whole collection. Only #wsyn counts in fractions."""

    addresses: Int64Array
    counts: Counts
    df: int
    cf: float


class Belief(NamedTuple):
    """A log probability: the document's baseline, plus a constant, plus a gain where it matches."""

    addresses: Int64Array
    """The documents that match, in order."""
    gains: Float64Array | Callable[[Int64Array], Float64Array]
    """Theirs. Or else a function that gives any document's, if it need not be 0 in the others."""
    constant: float
    counts: Counts | None = None
    """How often each matches, for explanations. A mixture of patterns has no count."""
    frequencies: tuple[int, float] | None = None
    """For explanations, the df and cf of what was smoothed as a word."""
    working: Callable[[Int64Array], Expression] | None = None
    """For explanations of any other, the sum that gives its probability in one document."""

    @classmethod
    def of(cls, counted: Counted, scorer: IndexScorer) -> "Belief":
        """Smooth anything that can be counted as if it were a word with these frequencies."""
        addresses, counts, df, cf = counted
        factors = scorer.term_factors(np.array([df]), np.array([cf]))
        boosts = scorer.document_factors(addresses).boost
        gains = scorer.gains(counts[None], boosts, factors.weight, factors.term_boost) / UNIT
        return cls(addresses, gains, float(factors.constant[0]), counts, (df, cf))

    @property
    def varies_everywhere(self) -> bool:
        """Whether documents that do not match have gains too."""
        return callable(self.gains)

    def gains_at(self, addresses: Int64Array) -> Float64Array:
        """The gain of each of these documents."""
        if callable(self.gains):
            return self.gains(addresses)
        return values_at(self.addresses, self.gains, addresses)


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
        """Whether matching it leaves any document worse off."""
        return bool((self.belief.gains_at(self.belief.addresses) < 0).any())
