"""The models: what p(w|d) is, and two baselines that are no language models.

`base` has the form that all models share. Each model is a short file of its own, with one line in
`MODELS`. In their formulas, c is a word's count in a document, n the document's length, u its
number of distinct words, and p is p(w|C).
"""

from ir_lm.smoothing.absolute_discount import AbsoluteDiscount
from ir_lm.smoothing.additive import Additive
from ir_lm.smoothing.auto import Auto
from ir_lm.smoothing.base import DocumentSizes, FactoredModel, Model, Smoothing
from ir_lm.smoothing.bm25 import BM25
from ir_lm.smoothing.dirichlet import Dirichlet
from ir_lm.smoothing.jelinek_mercer import JelinekMercer
from ir_lm.smoothing.maximum_likelihood import MaximumLikelihood
from ir_lm.smoothing.spud import Spud
from ir_lm.smoothing.tfidf import TfIdf
from ir_lm.smoothing.two_stage import TwoStage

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
        TfIdf,
        MaximumLikelihood,
    )
}
"""Each built-in model by its name, in the order in which help and menus list them."""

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
    "TfIdf",
    "TwoStage",
]
