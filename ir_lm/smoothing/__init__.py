"""What p(w|d) is: one frozen dataclass a model, and the estimation of their parameters."""

from ir_lm.smoothing.base import DocumentSizes, FactoredModel, Model, Smoothing
from ir_lm.smoothing.bm25 import BM25
from ir_lm.smoothing.models import (
    AbsoluteDiscount,
    Additive,
    Auto,
    Dirichlet,
    JelinekMercer,
    MaximumLikelihood,
    Spud,
    TwoStage,
)

MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in (
        Auto,
        Dirichlet,
        JelinekMercer,
        TwoStage,
        AbsoluteDiscount,
        Additive,
        Spud,
        BM25,
        MaximumLikelihood,
    )
}

BUILT_IN = frozenset(MODELS.values())
"""These never change, and equal ones score alike. Neither is certain of a subclass."""

__all__ = [
    "BM25",
    "BUILT_IN",
    "MODELS",
    "AbsoluteDiscount",
    "Additive",
    "Auto",
    "Dirichlet",
    "DocumentSizes",
    "FactoredModel",
    "JelinekMercer",
    "MaximumLikelihood",
    "Model",
    "Smoothing",
    "Spud",
    "TwoStage",
]
