"""BM25, the usual baseline. It is no language model, and its scores are not probabilities.

Robertson and Zaragoza, "The probabilistic relevance framework: BM25 and beyond", 2009.
"""

from dataclasses import dataclass

import numpy as np

from ir_lm.parameters import number
from ir_lm.smoothing.base import (
    Counts,
    CurveKind,
    DocumentFactors,
    DocumentSizes,
    FactoredModel,
    TermFactors,
)
from ir_lm.storage.statistics import Statistics


@dataclass(frozen=True)
class BM25(FactoredModel):
    """Σ log(1 + (N − df + ½) / (df + ½)) · c / (c + k1 (1 − b + b n / avg n)), Lucene's variant.

    Parameters
    ----------
    k1
        How slowly the gain of a repeated word levels off, above 0.
    b
        How much a document's length counts against it, from 0 to 1.
    """

    name = "bm25"
    curve = CurveKind.SATURATING
    k1: float = number(1.2, grid=(0.4, 0.6, 0.9, 1.2, 1.5, 2, 3))
    b: float = number(0.75, low=0, high=1, grid=(0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9, 1))

    def term_factors(self, df: Counts, cf: Counts, statistics: Statistics) -> TermFactors:
        """A term's weight is its idf."""
        idf = np.log1p((statistics.documents - df + 0.5) / (df + 0.5))
        return TermFactors(weight=idf, term_boost=np.ones(len(df)), constant=np.zeros(len(df)))

    def document_factors(self, sizes: DocumentSizes, statistics: Statistics) -> DocumentFactors:
        """The boost is 1 / K, since c / (c + K) is the saturating curve of c / K."""
        relative_length = sizes.nonempty().length / (statistics.average_length or 1)
        boost = 1 / (self.k1 * (1 - self.b + self.b * relative_length))
        return DocumentFactors(np.where(sizes.length > 0, boost, 0.0), np.zeros(boost.shape))
