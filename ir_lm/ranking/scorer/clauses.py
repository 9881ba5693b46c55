"""Parts of a query that are not single words: phrases, windows, synonyms and the like."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.sets import values_at
from ir_lm.ranking.topk.gains import UNIT


class Matches(NamedTuple):
    """The live documents in which something occurs, in order, and how often."""

    addresses: Array
    counts: Array


class Belief(NamedTuple):
    """A log probability: the document's baseline, plus a constant, plus a gain where it matches."""

    addresses: Array
    gains: Array
    constant: float
    counts: Array | None = None

    @classmethod
    def of(cls, pattern: Hashable, matches: Matches, scorer: IndexScorer) -> "Belief | None":
        """Smooth anything that can be counted as if it were a word. None if it occurs nowhere."""
        addresses, counts = matches
        df, cf = scorer.frequencies(pattern, counts)
        if not df:
            return None
        factors = scorer.term_factors(np.array([df]), np.array([cf]))
        boosts = scorer.document_factors(addresses).boost
        gains = scorer.gains(counts[None], boosts, factors.weight, factors.term_boost) / UNIT
        return cls(addresses, gains, float(factors.constant[0]), counts)

    def gains_at(self, addresses: Array) -> Array:
        return values_at(self.addresses, self.gains, addresses)


@dataclass(frozen=True)
class Clause:
    label: str
    kind: str
    weight: float
    belief: Belief
    is_correction: bool = False
    """Whether it only adjusts the probability of a word that the formula already counts."""

    @property
    def length(self) -> float:
        return 0.0 if self.is_correction else self.weight

    @property
    def can_lower(self) -> bool:
        return bool((self.belief.gains < 0).any())
