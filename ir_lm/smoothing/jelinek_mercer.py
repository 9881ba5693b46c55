"""Jelinek-Mercer smoothing, or linear interpolation.

Zhai and Lafferty, "A study of smoothing methods for language models applied to ad hoc information
retrieval", 2001, whose meaning of λ it takes.
"""

from dataclasses import dataclass

from ir_lm.arrays import Float64Array
from ir_lm.parameters import choice, number
from ir_lm.smoothing.base import (
    SHARE_GRID,
    DocumentSizes,
    Smoothing,
)
from ir_lm.storage.statistics import Statistics


@dataclass(frozen=True)
class JelinekMercer(Smoothing):
    """p(w|d) = (1 − λ) c/n + λp, a fixed mixture of the document and the collection.

    Parameters
    ----------
    lambda_
        λ, the weight of the collection: above 0, and at most 1.
    background
        "cf" takes p from the counts of words, and "df" from the documents that have them.

    Examples
    --------
    >>> from ir_lm import Index, JelinekMercer
    >>> index = Index.build({"a": "tide tide moon", "b": "sun"})
    >>> print(f"{index.score('tide', ['a'], JelinekMercer(0.5))[0]:.4f}")  # log(7/12)
    -0.5390
    """

    name = "jm"
    lambda_: float = number(0.7, high=1, grid=SHARE_GRID)
    background: str = choice("cf", "df")

    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> float:
        """λ."""
        return self.lambda_

    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array:
        """(1 − λ) / λn."""
        return (1 - self.lambda_) / (self.lambda_ * sizes.length)
