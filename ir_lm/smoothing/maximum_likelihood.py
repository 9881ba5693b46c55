"""The maximum likelihood estimate, which does no smoothing.

Ponte and Croft, "A language modeling approach to information retrieval", 1998, start from it.
"""

from dataclasses import dataclass

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.errors import ParameterError
from ir_lm.smoothing.base import (
    Counts,
    DocumentSizes,
    Smoothing,
)
from ir_lm.storage.statistics import Statistics


@dataclass(frozen=True)
class MaximumLikelihood(Smoothing):
    """p(w|d) = c / n. One missing word gives −∞, so it scores given documents but cannot search.

    Examples
    --------
    >>> from ir_lm import Index, MaximumLikelihood
    >>> index = Index.build({"a": "tide tide moon", "b": "sun"})
    >>> print(f"{index.score('tide', ['a'], MaximumLikelihood())[0]:.4f}")  # log(2/3)
    -0.4055
    """

    name = "ml"

    def probability(
        self, counts: Counts, sizes: DocumentSizes, background: Float64Array, statistics: Statistics
    ) -> Float64Array:
        """The word's share of the document, or p(w|C) if the document is empty."""
        return np.where(sizes.length > 0, counts / sizes.nonempty().length, background)

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> float:
        """0: nothing is left for unseen words."""
        return 0.0

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> float:
        """Refuse, since the boost would be infinite."""
        raise ParameterError(
            "maximum likelihood scores given documents (score, explain, rerank) but cannot search, "
            "because one missing word gives minus infinity; choose a smoothed model"
        )
