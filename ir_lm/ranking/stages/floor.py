"""Lucene's variant of query likelihood, which is what Anserini's figures for it measure."""

from dataclasses import dataclass, replace

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.jit import Bundle, pack
from ir_lm.ranking.scorer.document_models import DocumentModel, ModelCeiling, SmoothedWords
from ir_lm.ranking.scorer.document_tables import tables_by_shape
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.scanner import PostingsScanner
from ir_lm.ranking.stages.pipeline import Stage
from ir_lm.ranking.topk.inputs import DocumentTables
from ir_lm.smoothing.base import DocumentFactors, DocumentSizes


@dataclass(frozen=True)
class Floor(Stage):
    """Takes no word to be less likely in a document than in the collection, as Lucene does.

    `dirichlet+floor` ranks by the formula of Lucene's `LMDirichletSimilarity`. Its scores are not
    log P(q|d), since a document's probabilities add up to more than 1.

    Examples
    --------
    >>> from ir_lm import Dirichlet, Floor, Index
    >>> index = Index.build({"a": "tide tide moon", "b": "sun"})
    >>> print(f"{index.score('sun', ['a'], Dirichlet() >> Floor())[0]:.4f}")  # log(1/4)
    -1.3863
    """

    name = "floor"

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Put the floor under the document model, also for words that later stages add."""
        return replace(function, document_model=FlooredModel(function.document_model))


@dataclass(frozen=True)
class FlooredModel:
    """The `DocumentModel` max(p(w|d), p(w|C))."""

    kind = "floor"
    changed = None

    inner: DocumentModel | None

    def probabilities(self, words: SmoothedWords, addresses: Int64Array) -> Float64Array:
        """A row for each word and a column for each document."""
        return np.maximum(words.probabilities(self.inner, addresses), words.background()[:, None])

    def ceiling(
        self, words: SmoothedWords, scanner: PostingsScanner, *, has_clauses: bool
    ) -> ModelCeiling | None:
        """Raise each unseen share to 1, and keep what an occurrence adds."""
        inner = words.ceiling(self.inner, scanner, has_clauses=has_clauses)
        if inner is None or inner.tables:
            return None
        return inner._replace(tables=_floored_tables)

    def describe(self, address: int) -> str:
        """What it does to any document."""
        return "at least p(w|C)"


def _floored_tables(scorer: IndexScorer) -> Bundle[DocumentTables]:
    """Factors under which p(w|d) is at least both the model's own and p(w|C)."""

    def make() -> Bundle[DocumentTables]:
        tables = []
        for segment in scorer.snapshot.segments:
            sizes = DocumentSizes(segment.shapes.lengths, segment.shapes.distinct_terms)
            boost, baseline = scorer.factors_of_sizes(sizes.nonempty())
            raised = np.maximum(baseline, 0)
            factors = DocumentFactors(boost * np.exp(baseline - raised), raised)
            tables.append(tables_by_shape(segment, factors))
        return pack(DocumentTables, tables)

    return scorer.memo.recall("floored tables", None, make)
