"""The one form that every model is written in, so that one kernel serves them all.

    score(d) = Σ_{w in q and d} q_w · weight_w · f((c − discount) · rarity_w · boost_d)
               + |q| · baseline_d + Σ_{w in q} q_w · constant_w

For a smoothed language model f is log1p, and the sum is exactly log P(q|θ_d).
"""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ir_lm.arrays import Array
from ir_lm.parameters import Parameters
from ir_lm.storage.statistics import Statistics


class DocumentSizes(NamedTuple):
    length: Array
    distinct: Array

    def nonempty(self) -> "DocumentSizes":
        """As floats that are safe to divide by."""
        return DocumentSizes(np.maximum(self.length, 1.0), np.maximum(self.distinct, 1.0))


class TermFactors(NamedTuple):
    weight: Array
    term_boost: Array
    constant: Array


class DocumentFactors(NamedTuple):
    boost: Array
    baseline: Array


@dataclass(frozen=True)
class Model(Parameters, ABC):
    """A way to score, whose parameters may still depend on the collection."""

    @abstractmethod
    def resolve(self, statistics: Statistics) -> "FactoredModel":
        """The same model with every parameter fixed."""

    def pinned(self) -> Self:
        """The model as it is at this moment, out of reach of later changes to it."""
        try:
            return copy.deepcopy(self)
        except TypeError:
            # It holds something that has no copy, such as a lock or an open file.
            return copy.copy(self)


@dataclass(frozen=True)
class FactoredModel(Model):
    saturates: ClassVar[bool] = False
    """Whether f is y / (1 + y) rather than log1p(y)."""

    @property
    def discount(self) -> float:
        return 0.0

    def resolve(self, statistics: Statistics) -> "FactoredModel":
        return self

    @abstractmethod
    def term_factors(self, df: Array, cf: Array, statistics: Statistics) -> TermFactors: ...

    @abstractmethod
    def document_factors(self, sizes: DocumentSizes, statistics: Statistics) -> DocumentFactors: ...


@dataclass(frozen=True)
class Smoothing(FactoredModel):
    """p(w|d) = α_d · (p(w|C) + boost_d · max(c − discount, 0)).

    A subclass gives α and the boost of documents that are not empty; all else follows.
    """

    @abstractmethod
    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Array | float:
        """α_d: an unseen word has this times its probability in the collection."""

    @abstractmethod
    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> Array | float:
        """What one more occurrence adds to p(w|d) / α_d."""

    def background_probability(self, df: Array, cf: Array, statistics: Statistics) -> Array:
        """p(w|C)."""
        if getattr(self, "background", "cf") == "df":
            return df / statistics.postings
        return cf / statistics.tokens

    def probability(
        self, counts: Array, sizes: DocumentSizes, background: Array, statistics: Statistics
    ) -> Array:
        """p(w|d). The counts, sizes and background probabilities broadcast together."""
        safe = sizes.nonempty()
        seen = self.boost(safe, statistics) * np.maximum(counts - self.discount, 0)
        smoothed = self.unseen_share(safe, statistics) * (background + seen)
        return np.where(sizes.length > 0, smoothed, background)

    def term_factors(self, df: Array, cf: Array, statistics: Statistics) -> TermFactors:
        background = self.background_probability(df, cf, statistics)
        return TermFactors(np.ones(len(df)), 1 / background, np.log(background))

    def document_factors(self, sizes: DocumentSizes, statistics: Statistics) -> DocumentFactors:
        safe, filled = sizes.nonempty(), sizes.length > 0
        return DocumentFactors(
            np.where(filled, self.boost(safe, statistics), 0.0),
            np.where(filled, np.log(self.unseen_share(safe, statistics)), 0.0),
        )
