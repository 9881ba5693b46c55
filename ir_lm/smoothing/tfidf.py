"""The vector space model, as a baseline. Its scores are cosines, from 0 to 1.

Salton and Buckley, "Term-weighting approaches in automatic text retrieval", 1988.
"""

from dataclasses import dataclass

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.smoothing.base import (
    CosineModel,
    Counts,
    TermFactors,
)
from ir_lm.storage.statistics import Statistics


@dataclass(frozen=True)
class TfIdf(CosineModel):
    """The cosine of tf-idf vectors, in the variant that SMART calls lnc.ltc.

    A word has the weight 1 + log c in a document, and (1 + log c) · log(N / df) in the query.
    Logarithms are natural.

    Examples
    --------
    >>> from ir_lm import Index, TfIdf
    >>> index = Index.build({"a": "tide tide moon", "b": "sun"})
    >>> print(f"{index.score('tide', ['a'], TfIdf())[0]:.4f}")  # (1 + log 2) / its norm
    0.8610
    """

    name = "tfidf"

    def term_factors(self, df: Counts, cf: Counts, statistics: Statistics) -> TermFactors:
        """A term's weight is its idf."""
        idf = np.log(statistics.documents / df)
        return TermFactors(weight=idf, term_boost=np.ones(len(df)), constant=np.zeros(len(df)))

    def query_weight(self, counts: Float64Array) -> Float64Array:
        """1 + log c. A weight below 1, as in a weighted query, stays as it is."""
        return np.minimum(counts, 1) + np.log(np.maximum(counts, 1))
