"""Absolute discounting.

Ney, Essen and Kneser, "On structuring probabilistic dependences in stochastic language
modelling", 1994.
"""

from dataclasses import dataclass

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.parameters import choice, number
from ir_lm.smoothing.base import (
    SHARE_GRID,
    DocumentSizes,
    Smoothing,
)
from ir_lm.storage.statistics import Statistics


@dataclass(frozen=True)
class AbsoluteDiscount(Smoothing):
    """p(w|d) = max(c − δ, 0) / n + (δu / n) p: each word gives up δ of its count to all words.

    Parameters
    ----------
    delta
        δ, above 0 and at most 1.
    background
        "cf" takes p from the counts of words, and "df" from the documents that have them.

    Examples
    --------
    >>> from ir_lm import AbsoluteDiscount, Index
    >>> index = Index.build({"a": "tide tide moon", "b": "sun"})
    >>> print(f"{index.score('tide', ['a'], AbsoluteDiscount(0.5))[0]:.4f}")  # log(2/3)
    -0.4055
    """

    name = "absolute"
    delta: float = number(0.7, high=1, grid=SHARE_GRID)
    background: str = choice("cf", "df")

    @property
    def discount(self) -> float:  # type: ignore[override]
        """δ."""
        return self.delta

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array:
        """δu / n."""
        return np.divide(self.delta * sizes.distinct, sizes.length)

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array:
        """1 / δu."""
        return 1 / (self.delta * sizes.distinct)
