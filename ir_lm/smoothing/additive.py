"""Additive smoothing.

Lidstone, "Note on the general case of the Bayes-Laplace formula for inductive or a posteriori
probabilities", 1920.
"""

from dataclasses import dataclass

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.parameters import number
from ir_lm.smoothing.base import (
    Counts,
    DocumentSizes,
    Smoothing,
)
from ir_lm.storage.statistics import Statistics


@dataclass(frozen=True)
class Additive(Smoothing):
    """p(w|d) = (c + α) / (n + α|V|), as if each word of the vocabulary V occurred α more times.

    Parameters
    ----------
    alpha
        α, above 0. With 1, this is Laplace's rule.

    Examples
    --------
    >>> from ir_lm import Additive, Index
    >>> index = Index.build({"a": "tide tide moon", "b": "sun"})
    >>> print(f"{index.score('tide', ['a'], Additive(alpha=1))[0]:.4f}")  # log(3/6)
    -0.6931
    """

    name = "additive"
    alpha: float = number(1, grid=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1))

    def background_probability(
        self, df: Counts, cf: Counts, statistics: Statistics
    ) -> Float64Array:
        """1 / |V|, the same for every word."""
        return np.ones(np.shape(df)) / statistics.vocabulary

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array:
        """α|V| / (n + α|V|)."""
        return 1 / (sizes.length * self.boost(sizes, statistics) + 1)

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> float:
        """1 / α|V|."""
        return 1 / (self.alpha * max(statistics.vocabulary, 1))
