"""Two-stage smoothing.

Zhai and Lafferty, "Two-stage language models for information retrieval", 2002.
"""

from dataclasses import dataclass

from ir_lm.arrays import Float64Array
from ir_lm.parameters import choice, number
from ir_lm.smoothing.base import (
    MU_GRID,
    SHARE_GRID,
    DocumentSizes,
    FactoredModel,
    Smoothing,
)
from ir_lm.smoothing.estimates import leave_one_out_mu
from ir_lm.storage.statistics import Statistics


@dataclass(frozen=True)
class TwoStage(Smoothing):
    """p(w|d) = (1 − λ)(c + μp) / (n + μ) + λp: Dirichlet's smoothing, then Jelinek-Mercer's.

    The first stage makes up for a document being a small sample. The second explains the common
    words of a query.

    Parameters
    ----------
    mu
        μ, above 0. Unless given, it is estimated from the collection.
    lambda_
        λ, the weight of the collection in the second stage, from 0 to 1.
    background
        "cf" takes p from the counts of words, and "df" from the documents that have them.

    Examples
    --------
    >>> from ir_lm import Index, TwoStage
    >>> index = Index.build({"a": "tide tide moon", "b": "sun"})
    >>> print(f"{index.score('tide', ['a'], TwoStage(2, 0.5))[0]:.4f}")  # log(11/20)
    -0.5978
    """

    name = "two-stage"
    optional = ("mu",)
    mu: float = number(None, grid=MU_GRID)
    lambda_: float = number(0.6, low=0, high=1, grid=SHARE_GRID)
    background: str = choice("cf", "df")

    def resolve(self, statistics: Statistics) -> FactoredModel:
        """The model with μ estimated, if none was given."""
        if self.mu:
            return self
        return self.changed(mu=leave_one_out_mu(statistics, self.background))

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array:
        """(λn + μ) / (n + μ)."""
        return (self.lambda_ * sizes.length + self.mu) / (sizes.length + self.mu)

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array:
        """(1 − λ) / (λn + μ)."""
        return (1 - self.lambda_) / (self.lambda_ * sizes.length + self.mu)
