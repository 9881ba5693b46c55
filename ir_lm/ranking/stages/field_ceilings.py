"""What lets the top-k kernel search under a mixture of fields.

Each field's model is α_f · (p(w|C) + boost_f · c_f). So in a document that has the query's words
only in its long fields, the mixture is at most

    (Σ share_f · α_f) · p(w|C)  +  (Σ over the long fields of share_f · α_f · boost_f) · c

and with one long field it is just that. This is the form that the kernel takes, with factors for
each document. The few documents that have a word in a short field are listed.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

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

_POSTINGS_PER_DOCUMENT = 1.0
"""Tables and lists cost about as much to make as scoring every document once. So they are made only
when searches have scored that many, and a process that searches once never waits for them."""

_MIXTURES_KEPT = 2
"""For each model. The tables of one take 20 bytes for each document."""

_postings_scored: WeakKeyDictionary[IndexScorer, Counter["Mixture"]] = WeakKeyDictionary()
_tables: WeakKeyDictionary[IndexScorer, dict[tuple["Mixture", bool], Bundle[DocumentTables]]] = (
    WeakKeyDictionary()
)


class Mixture(NamedTuple):
    """The share of the whole document, and of each field by name."""

    whole: float
    shares: tuple[tuple[str, float], ...]


def ceiling_of(
    mixture: Mixture,
    smoothings: Mapping[str, Smoothing],
    words: SmoothedWords,
    scanner: PostingsScanner,
    *,
    has_clauses: bool,
) -> ModelCeiling | None:
    """The ceiling of a mixture whose fields have these models, unless it would not yet pay."""
    snapshot = words.scorer.snapshot
    scored = _postings_scored.setdefault(words.scorer, Counter())
    if scored[mixture] < _POSTINGS_PER_DOCUMENT * snapshot.statistics.documents:
        scored[mixture] += int(words.bag.terms.df.sum())
        return None

    sizes = average_sizes(snapshot)
    short = [name for name in smoothings if sizes[name] <= _SHORT * sum(sizes.values())]
    listed = union(
        holders
        for number in (own_segments(scanner, snapshot) if words.bag.words else ())
        for name in short
        for holders in holders_in_field(snapshot, number, name, words.bag.terms.numbers[:, number])
    )

    def tables_of_segment(scorer: IndexScorer, number: int) -> DocumentTables:
        segment = scorer.snapshot.segments[number]
        shapes = segment.shapes
        own = scorer.factors_of_sizes(DocumentSizes(shapes.lengths, shapes.distinct_terms))
        unseen = (mixture.whole * np.exp(own.baseline))[shapes.of_document]
        seen = unseen * own.boost[shapes.of_document]
        for name, share in mixture.shares:
            field_sizes = DocumentSizes(*sizes_of_field(scorer.snapshot, number, name).astype(int))
            boosts, baselines = smoothings[name].document_factors(field_sizes, scorer.statistics)
            unseen_in_field = share * np.exp(baselines)
            unseen += unseen_in_field
            if name not in short:
                seen += unseen_in_field * boosts
        if has_clauses:
            unseen = np.maximum(unseen, np.exp(own.baseline)[shapes.of_document])
        return tables_by_document(segment, DocumentFactors(seen / unseen, np.log(unseen)))

    def tables(scorer: IndexScorer) -> Bundle[DocumentTables]:
        kept = _tables.get(scorer, {})
        key = (mixture, has_clauses)
        if key not in kept:
            numbers = range(len(scorer.snapshot.segments))
            made = pack(DocumentTables, [tables_of_segment(scorer, number) for number in numbers])
            # A new dict, as other threads may be reading this one.
            kept = _tables[scorer] = dict([*kept.items(), (key, made)][-_MIXTURES_KEPT:])
        return kept[key]

    return ModelCeiling(listed, tables)
