"""Smoothing with a Dirichlet prior.

MacKay and Peto, "A hierarchical Dirichlet language model", 1995.
"""

from dataclasses import dataclass

from ir_lm.arrays import Float64Array
from ir_lm.parameters import choice, number
from ir_lm.smoothing.base import (
    MU_GRID,
    DocumentSizes,
    FactoredModel,
    Smoothing,
)
from ir_lm.smoothing.estimates import leave_one_out_mu
from ir_lm.storage.statistics import Statistics


@dataclass(frozen=True)
class Dirichlet(Smoothing):
    """p(w|d) = (c + μp) / (n + μ), as if each document had μ more words from the collection.

    Parameters
    ----------
    mu
        μ, above 0. With None, it is estimated from the collection.
    background
        "cf" takes p from the counts of words, and "df" from the documents that have them.

    Examples
    --------
    >>> from ir_lm import Dirichlet, Index
    >>> index = Index.build({"a": "tide tide moon", "b": "sun"})
    >>> print(f"{index.score('tide', ['a'], Dirichlet(mu=2))[0]:.4f}")  # log(3/5)
    -0.5108
    """

    name = "dirichlet"
    optional = ("mu",)
    mu: float = number(1000, grid=MU_GRID)
    background: str = choice("cf", "df")

    def resolve(self, statistics: Statistics) -> FactoredModel:
        """The model with μ estimated, if none was given."""
        if self.mu:
            return self
        return self.changed(mu=leave_one_out_mu(statistics, self.background))

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array:
        """μ / (n + μ)."""
        return self.mu / (sizes.length + self.mu)

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> float:
        """1 / μ."""
        return 1 / self.mu
