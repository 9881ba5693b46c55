"""Unigram models of an index's documents."""

from collections.abc import Sequence

import numpy as np

from ir_lm.analysis.terms import Term
from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.language.unigram.background import Lexicon
from ir_lm.language.unigram.model import UnigramModel
from ir_lm.ranking.results.loans import Loan
from ir_lm.ranking.searcher import PreparedSearch
from ir_lm.storage.reader.document_terms import DocumentTerms
from ir_lm.storage.reader.matrix import sorted_terms
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.statistics import Statistics
from ir_lm.strings import Strings


class IndexBackground:
    """The live documents of a snapshot."""

    def __init__(self, snapshot: Loan[Snapshot]) -> None:
        self._snapshot = snapshot

    @property
    def statistics(self) -> Statistics:
        return self._snapshot.value.statistics

    def frequencies(self, terms: Sequence[str]) -> tuple[Array, Array]:
        found = self._snapshot.value.look_up(Strings.of(terms))
        return found.df, found.cf

    def lexicon(self) -> Lexicon:
        snapshot = self._snapshot.value
        # Sorted, so that lists and samples do not depend on the order of adds and deletes.
        terms, df = sorted_terms(snapshot)
        return Lexicon(terms, df, snapshot.look_up(terms).cf)


def documents_model(prepared: PreparedSearch, ids: Sequence[str] | None) -> UnigramModel:
    """The model of the documents taken as one; for None, the collection's."""
    snapshot, analyzer, smoothing = prepared.snapshot, prepared.analyzer, prepared.scorer.model
    if prepared.stages:
        raise ParameterError("a document's model takes a smoothing method, without further stages")
    background = IndexBackground(prepared.lender.lend(snapshot))
    if ids is None:
        return UnigramModel({}, smoothing, analyzer, background)
    if not ids:
        raise ParameterError("name at least one document")
    used = DocumentTerms(snapshot, np.unique(snapshot.locate(ids)))
    totals = np.bincount(used.columns, used.counts).astype(np.int64)
    counts: dict[str, int] = dict(zip(map(Term, used.words.tolist()), totals.tolist(), strict=True))
    return UnigramModel(counts, smoothing, analyzer, background)
