"""The smoothed Pólya urn document model.

Cummins, Paik and Lv, "A Pólya urn document language model for improved information retrieval",
2015.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.parameters import choice, number
from ir_lm.smoothing.base import (
    MU_GRID,
    DocumentSizes,
    FactoredModel,
    Smoothing,
)
from ir_lm.smoothing.estimates import polya_mass
from ir_lm.storage.statistics import Statistics


@dataclass(frozen=True)
class Spud(Smoothing):
    """p(w|d) = (u c/n + μp) / (u + μ), which trusts a document by its number of distinct words.

    Words come in bursts, so a document that repeats itself is no larger a sample for that.

    Parameters
    ----------
    mu
        μ, above 0. Unless given, it is four times the estimated mass of the collection's urn.
    background
        "cf" takes p from the counts of words, and "df" from the documents that have them.

    Examples
    --------
    >>> from ir_lm import Index, Spud
    >>> index = Index.build({"a": "tide tide moon", "b": "sun"})
    >>> print(f"{index.score('tide', ['a'], Spud(mu=2))[0]:.4f}")  # log(1/2)
    -0.6931
    """

    name = "spud"
    optional = ("mu",)
    background_odds: ClassVar[float] = 4.0
    """ω / (1 − ω), with the paper's ω = 0.8."""
    mu: float = number(None, grid=MU_GRID)
    background: str = choice("df", "cf")

    def resolve(self, statistics: Statistics) -> FactoredModel:
        """The model with μ estimated, if none was given."""
        if self.mu:
            return self
        return self.changed(mu=self.background_odds * polya_mass(statistics))

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array:
        """μ / (u + μ)."""
        return self.mu / (sizes.distinct + self.mu)

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array:
        """The ratio u / n, over μ."""
        return np.divide(sizes.distinct, sizes.length) / self.mu
