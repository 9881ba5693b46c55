"""Search by exact query likelihood, and the language models behind it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ir_lm.errors import IrLmError as IrLmError
    from ir_lm.evaluation.evaluating import Evaluation as Evaluation
    from ir_lm.evaluation.evaluating import evaluate as evaluate
    from ir_lm.evaluation.evaluating import evaluate_queries as evaluate_queries
    from ir_lm.formats.documents import read_documents as read_documents
    from ir_lm.formats.qrels import read_qrels as read_qrels
    from ir_lm.formats.records import Document as Document
    from ir_lm.formats.runs import read_run as read_run
    from ir_lm.formats.runs import write_run as write_run
    from ir_lm.formats.topics import read_topics as read_topics

# Imported on first use, so that commands which need no kernel never load Numba.
_EXPORTS = {
    "errors": ["IrLmError"],
    "evaluation.evaluating": ["Evaluation", "evaluate", "evaluate_queries"],
    "formats.documents": ["read_documents"],
    "formats.qrels": ["read_qrels"],
    "formats.records": ["Document"],
    "formats.runs": ["read_run", "write_run"],
    "formats.topics": ["read_topics"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ir_lm' has no attribute {name!r}")
    return getattr(import_module(f"ir_lm.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
