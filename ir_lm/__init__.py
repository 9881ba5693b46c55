"""Search by exact query likelihood, and the language models behind it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ir_lm.analysis.terms import Term as Term
    from ir_lm.errors import ClosedError as ClosedError
    from ir_lm.errors import IrLmError as IrLmError
    from ir_lm.evaluation.evaluating import Evaluation as Evaluation
    from ir_lm.evaluation.evaluating import evaluate as evaluate
    from ir_lm.evaluation.evaluating import evaluate_queries as evaluate_queries
    from ir_lm.evaluation.experiments import Experiment as Experiment
    from ir_lm.evaluation.experiments import experiment as experiment
    from ir_lm.evaluation.tuning import Tuning as Tuning
    from ir_lm.evaluation.tuning import tune as tune
    from ir_lm.formats.documents import read_documents as read_documents
    from ir_lm.formats.qrels import read_qrels as read_qrels
    from ir_lm.formats.records import Document as Document
    from ir_lm.formats.runs import read_run as read_run
    from ir_lm.formats.runs import write_run as write_run
    from ir_lm.formats.topics import read_topics as read_topics
    from ir_lm.index import Index as Index
    from ir_lm.language.files import load_model as load_model
    from ir_lm.language.grammar import Grammar as Grammar
    from ir_lm.language.ngram import NgramModel as NgramModel
    from ir_lm.language.ordering.orderer import Orderer as Orderer
    from ir_lm.language.suffix_index import SuffixIndex as SuffixIndex
    from ir_lm.language.unigram import UnigramModel as UnigramModel
    from ir_lm.language.variable import VariableLengthModel as VariableLengthModel
    from ir_lm.ranking.hits import Hit as Hit
    from ir_lm.ranking.hits import Hits as Hits
    from ir_lm.ranking.pipeline import Pipeline as Pipeline
    from ir_lm.ranking.runs import Run as Run
    from ir_lm.ranking.stages import RM3 as RM3
    from ir_lm.ranking.stages import Bigram as Bigram
    from ir_lm.ranking.stages import Fields as Fields
    from ir_lm.ranking.stages import MixtureFeedback as MixtureFeedback
    from ir_lm.ranking.stages import Neighbours as Neighbours
    from ir_lm.ranking.stages import Prior as Prior
    from ir_lm.ranking.stages import SequentialDependence as SequentialDependence
    from ir_lm.smoothing import BM25 as BM25
    from ir_lm.smoothing import AbsoluteDiscount as AbsoluteDiscount
    from ir_lm.smoothing import Additive as Additive
    from ir_lm.smoothing import Auto as Auto
    from ir_lm.smoothing import Dirichlet as Dirichlet
    from ir_lm.smoothing import JelinekMercer as JelinekMercer
    from ir_lm.smoothing import MaximumLikelihood as MaximumLikelihood
    from ir_lm.smoothing import Spud as Spud
    from ir_lm.smoothing import TwoStage as TwoStage

# Imported on first use, so that commands which need no kernel never load Numba.
_EXPORTS = {
    "analysis.terms": ["Term"],
    "errors": ["ClosedError", "IrLmError"],
    "evaluation.evaluating": ["Evaluation", "evaluate", "evaluate_queries"],
    "formats.documents": ["read_documents"],
    "evaluation.experiments": ["Experiment", "experiment"],
    "evaluation.tuning": ["Tuning", "tune"],
    "formats.qrels": ["read_qrels"],
    "formats.records": ["Document"],
    "formats.runs": ["read_run", "write_run"],
    "formats.topics": ["read_topics"],
    "index": ["Index"],
    "ranking.hits": ["Hit", "Hits"],
    "ranking.runs": ["Run"],
    "ranking.pipeline": ["Pipeline"],
    "smoothing": [
        "BM25",
        "AbsoluteDiscount",
        "Additive",
        "Auto",
        "Dirichlet",
        "JelinekMercer",
        "MaximumLikelihood",
        "Spud",
        "TwoStage",
    ],
    "ranking.stages": [
        "RM3",
        "Bigram",
        "Fields",
        "MixtureFeedback",
        "Neighbours",
        "Prior",
        "SequentialDependence",
    ],
    "language.files": ["load_model"],
    "language.grammar": ["Grammar"],
    "language.ngram": ["NgramModel"],
    "language.ordering.orderer": ["Orderer"],
    "language.suffix_index": ["SuffixIndex"],
    "language.unigram": ["UnigramModel"],
    "language.variable": ["VariableLengthModel"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ir_lm' has no attribute {name!r}")
    return getattr(import_module(f"ir_lm.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
