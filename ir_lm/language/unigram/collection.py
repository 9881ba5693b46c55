"""Unigram models of an index's documents."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ir_lm.analysis.terms import Term
from ir_lm.arrays import Int64Array
from ir_lm.errors import ParameterError
from ir_lm.language.unigram.background import Commonest, Lexicon
from ir_lm.language.unigram.model import UnigramModel
from ir_lm.ranking.prepared import PreparedSearch
from ir_lm.ranking.results.loans import Loan
from ir_lm.ranking.view import IndexView
from ir_lm.storage.reader.document_terms import DocumentTerms
from ir_lm.storage.reader.matrix import sorted_terms
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.postings.frequencies import read_frequencies
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.statistics import Statistics
from ir_lm.strings import Strings

_MOST_LISTED_SHARE = 0.05
"""More of the terms than this are slower to handle as Python's strings than all are as arrays."""


class IndexBackground:
    """The live documents of a snapshot as a background, which is read as it is needed."""

    def __init__(self, snapshot: Loan[Snapshot], view: Loan[IndexView]) -> None:
        self._snapshot = snapshot
        self._view = view

    @property
    def statistics(self) -> Statistics:
        """The totals of the live documents."""
        return self._snapshot.value.statistics

    def frequencies(self, terms: Sequence[str]) -> tuple[Int64Array, Int64Array]:
        """The df and cf of each term, which are 0 for one that no live document has."""
        found = self._snapshot.value.look_up(Strings.of(terms))
        return found.df, found.cf

    def lexicon(self) -> Lexicon:
        """Every term, sorted, so that samples do not depend on the order of adds and deletes."""
        snapshot = self._snapshot.value
        return snapshot.memo.recall(Lexicon, (), partial(_lexicon_of, snapshot))

    def commonest(self, n: int) -> Commonest | None:
        """Each segment's n commonest terms by df and by cf, unless they are much of the lexicon."""
        snapshot = self._snapshot.value
        if n * len(snapshot.segments) > _MOST_LISTED_SHARE * snapshot.statistics.vocabulary:
            return None
        terms: set[str] = set()
        most_df = 0
        most_cf = 0
        for segment in snapshot.segments:
            own = segment.file_memo.recall(Commonest, n, partial(_commonest_in, segment, n))
            terms.update(own.terms)
            most_df += own.most_df
            most_cf += own.most_cf
        return Commonest(list(terms), most_df, most_cf)

    def spell(self, terms: Sequence[str]) -> list[Term]:
        """Some of its terms as the live documents' words."""
        return self._view.value.spell(terms)


def _lexicon_of(snapshot: Snapshot) -> Lexicon:
    terms, df = sorted_terms(snapshot)
    return Lexicon(terms, df, snapshot.look_up(terms).cf)


def _commonest_in(segment: Segment, n: int) -> Commonest:
    """It counts dead documents too, which leaves the bounds true after any deletion."""
    frequencies = read_frequencies(segment.data)
    bounds = [0, 0]
    if n < len(frequencies):
        bounds = [int(np.partition(column, -n - 1)[-n - 1]) for column in frequencies.T]
    most_df, most_cf = bounds
    numbers = np.flatnonzero((frequencies[:, 0] > most_df) | (frequencies[:, 1] > most_cf))
    return Commonest(segment.terms.strings.take(numbers).tolist(), most_df, most_cf)


def documents_model(prepared: PreparedSearch, ids: Sequence[str] | None) -> UnigramModel:
    """The model of some documents taken as one. If `ids` is None, it is the collection's."""
    snapshot = prepared.snapshot
    analyzer = prepared.analyzer
    smoothing = prepared.scorer.model
    if prepared.stages:
        raise ParameterError("a document's model takes a smoothing method, without further stages")
    background = IndexBackground(
        prepared.lender.lend(snapshot), prepared.lender.lend(prepared.view)
    )
    if ids is None:
        return UnigramModel({}, smoothing, analyzer, background)
    if not ids:
        raise ParameterError("name at least one document")
    postings = DocumentTerms(snapshot, np.unique(snapshot.locate(ids)))
    totals = np.bincount(postings.columns, postings.counts).astype(np.int64)
    terms = map(Term, postings.words.tolist())
    counts: dict[str, int] = dict(zip(terms, totals.tolist(), strict=True))
    return UnigramModel(counts, smoothing, analyzer, background)
