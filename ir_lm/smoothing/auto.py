"""The default model, which needs no tuning.

It takes the estimate of μ from Zhai and Lafferty, "Two-stage language models for information
retrieval", 2002.
"""

from dataclasses import dataclass

from ir_lm.parameters import choice
from ir_lm.smoothing.base import (
    FactoredModel,
    Model,
)
from ir_lm.smoothing.two_stage import TwoStage
from ir_lm.storage.statistics import Statistics


@dataclass(frozen=True)
class Auto(Model):
    """Two-stage smoothing whose μ is estimated from the collection, with no judgements.

    `Index.resolve` shows the parameters that it takes on a collection.

    Parameters
    ----------
    background
        "cf" takes p from the counts of words, and "df" from the documents that have them.
    """

    name = "auto"
    background: str = choice("df", "cf")

    def resolve(self, statistics: Statistics) -> FactoredModel:
        """The two-stage model for this collection."""
        return TwoStage(background=self.background).resolve(statistics)
