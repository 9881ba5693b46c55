"""What lets the top-k kernel search under a mixture of fields.

Each field's model is α_f · (p(w|C) + boost_f · c_f). So in a document that has the query's words
only in its long fields, the mixture is at most

    (Σ share_f · α_f) · p(w|C)  +  (Σ over the long fields of share_f · α_f · boost_f) · c

and with one long field it is just that. This is the form that the kernel takes, with factors for
each document. The few documents that have a word in a short field are listed.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np

from ir_lm.jit import Bundle, pack
from ir_lm.ranking.scorer.document_models import ModelCeiling, SmoothedWords
from ir_lm.ranking.scorer.document_tables import tables_by_document
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.scanner import PostingsScanner, own_segments
from ir_lm.ranking.scorer.sets import union
from ir_lm.ranking.topk.inputs import DocumentTables
from ir_lm.smoothing import DocumentSizes, Smoothing
from ir_lm.smoothing.base import DocumentFactors
from ir_lm.storage.reader.field_postings import holders_in_field
from ir_lm.storage.reader.field_sizes import average_sizes, sizes_of_field

_SHORT = 0.25
"""A field with at most this part of the words is short. Listing more would save little."""

_POSTINGS_PER_DOCUMENT = 1
"""Tables and lists cost about as much to make as scoring this many postings for each document.

So they wait until searches have scored that many, and a process that searches once makes none.
"""

_MIXTURES_KEPT = 2
"""For each model. The tables of one take 20 bytes for each document."""


class MixtureCeiling:
    """The bounds of a mixture, given the share of the whole and each field's share and model."""

    def __init__(
        self, whole: float, fields: Mapping[str, tuple[float, Smoothing]], *, has_clauses: bool
    ) -> None:
        self._whole = whole
        self._fields = fields
        self._has_clauses = has_clauses
        # The fields' models follow from the search's own, so their shares tell mixtures apart.
        self._key = (whole, has_clauses, *((name, share) for name, (share, _) in fields.items()))

    def of(self, words: SmoothedWords, scanner: PostingsScanner) -> ModelCeiling | None:
        """The ceiling for one query's words, unless it would not yet pay."""
        snapshot = words.scorer.snapshot
        scored = words.scorer.memo.recall("postings scored", None, Counter[Hashable])
        if scored[self._key] < _POSTINGS_PER_DOCUMENT * snapshot.statistics.documents:
            scored[self._key] += int(words.bag.terms.df.sum())
            return None

        sizes = average_sizes(snapshot)
        short = [name for name in self._fields if sizes[name] <= _SHORT * sum(sizes.values())]
        listed = []
        for number in own_segments(scanner, snapshot) if words.bag.words else ():
            for name in short:
                listed += holders_in_field(
                    snapshot, number, name, words.bag.terms.numbers[:, number]
                )
        return ModelCeiling(union(listed), partial(self._tables, short))

    def _tables(self, short: list[str], scorer: IndexScorer) -> Bundle[DocumentTables]:
        def make() -> Bundle[DocumentTables]:
            numbers = range(len(scorer.snapshot.segments))
            return pack(DocumentTables, map(partial(self._of_segment, short, scorer), numbers))

        return scorer.memo.recall("mixture tables", self._key, make, most=_MIXTURES_KEPT)

    def _of_segment(self, short: list[str], scorer: IndexScorer, number: int) -> DocumentTables:
        segment = scorer.snapshot.segments[number]
        shapes = segment.shapes
        own = scorer.factors_of_sizes(DocumentSizes(shapes.lengths, shapes.distinct_terms))
        own_unseen = np.exp(own.baseline)[shapes.of_document]
        unseen = self._whole * own_unseen
        seen = unseen * own.boost[shapes.of_document]
        for name, (share, smoothing) in self._fields.items():
            sizes = DocumentSizes(*sizes_of_field(scorer.snapshot, number, name).astype(np.int64))
            boosts, baselines = smoothing.document_factors(sizes, scorer.statistics)
            unseen_in_field = share * np.exp(baselines)
            unseen += unseen_in_field
            if name not in short:
                seen += unseen_in_field * boosts
        if self._has_clauses:
            unseen = np.maximum(unseen, own_unseen)
        return tables_by_document(segment, DocumentFactors(seen / unseen, np.log(unseen)))
