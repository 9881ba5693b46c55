"""Parts of a query that are not single words: phrases, windows, synonyms and the like."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.sets import values_at
from ir_lm.ranking.topk.gains import UNIT


class Matches(NamedTuple):
    """The live documents in which something occurs, in order, and how often."""

    addresses: Int64Array
    counts: Int64Array


class Belief(NamedTuple):
    """A log probability: the document's baseline, plus a constant, plus a gain where it matches."""

    addresses: Int64Array
    """The documents that match, in order."""
    gains: Float64Array
    constant: float
    counts: Int64Array | None = None
    """How often each matches, for explanations. A mixture of patterns has no count."""
    frequencies: tuple[int, float] | None = None
    """For explanations, the df and cf of what was smoothed as a word."""

    @classmethod
    def of(cls, matches: Matches, df: int, cf: int, scorer: IndexScorer) -> "Belief":
        """Smooth anything that can be counted as if it were a word with these frequencies."""
        addresses, counts = matches
        factors = scorer.term_factors(np.array([df]), np.array([cf]))
        boosts = scorer.document_factors(addresses).boost
        gains = scorer.gains(counts[None], boosts, factors.weight, factors.term_boost) / UNIT
        return cls(addresses, gains, float(factors.constant[0]), counts, (df, cf))

    def gains_at(self, addresses: Int64Array) -> Float64Array:
        """The gain of each of these documents, which is 0 for one that does not match."""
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

    @property
    def length(self) -> float:
        """What it adds to the query's total weight."""
        return 0.0 if self.is_correction else self.weight

    @property
    def can_lower(self) -> bool:
        """Whether matching it leaves any document worse off."""
        return bool((self.belief.gains < 0).any())
