"""A short cut for the commonest structured query, one quoted phrase. It equals the general way."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.arrays import Array
from ir_lm.jit import borrow, kernel
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.function import NO_ADDRESS, ScoredDocuments
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.topk.gains import UNIT, GainCurve, fixed, gain
from ir_lm.ranking.topk.result_order import sort_best
from ir_lm.ranking.topk.upper_bounds import DocumentTables, shape_of
from ir_lm.storage.reader.phrases import find_phrase
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.strings import Strings

_PHRASE = re.compile(r'\s*"([^"“”]{1,1000})"\s*')


def rank_phrases(
    queries: Sequence[Query],
    analyzer: Analyzer,
    scorer: IndexScorer,
    document_filter: DocumentFilter,
    skipped: Array,
    k: int,
) -> Iterator[ScoredDocuments | None]:
    """The ranking of each query that is a phrase of several terms, and None for the others."""
    quoted = [_PHRASE.fullmatch(query) if isinstance(query, str) else None for query in queries]
    analysed = analyzer.positions_of_many([match[1] if match else "" for match in quoted])
    offsets = [[at for at, term in enumerate(positions) if term] for positions in analysed]
    words = [term for positions in analysed for term in positions if term]
    numbers, df, cf = scorer.snapshot.look_up(Strings.of(words))
    spans = pairwise(accumulate(map(len, offsets), initial=0))
    for own, (start, stop), left_out in zip(offsets, spans, skipped.tolist(), strict=True):
        if len(own) < 2:
            yield None
            continue
        terms = Terms(numbers[start:stop], df[start:stop], cf[start:stop])
        matches = find_phrase(scorer.snapshot, terms, np.array([at - own[0] for at in own]))
        yield _rank(*matches, scorer, document_filter, left_out, k)


def _rank(
    addresses: Array,
    counts: Array,
    scorer: IndexScorer,
    document_filter: DocumentFilter,
    skipped: int,
    k: int,
) -> ScoredDocuments:
    if not len(addresses):
        return ScoredDocuments(addresses, np.empty(0))
    model, totals = scorer.model, np.empty(len(addresses), np.int64)
    weight, term_boost, constant = scorer.term_factors(
        np.array([len(counts)]), np.array([counts.sum()])
    )
    _score(
        scorer.tables,
        addresses,
        counts,
        weight[0],
        term_boost[0],
        model.discount,
        model.saturates,
        totals,
    )
    if document_filter.is_narrowed or skipped != NO_ADDRESS:
        kept = document_filter.admits(addresses) & (addresses != skipped)
        addresses, totals = addresses[kept], totals[kept]
    count = sort_best(scorer.snapshot.ids, totals, addresses, k)
    return ScoredDocuments(addresses[:count].copy(), totals[:count] / UNIT + constant[0])


@kernel
def _score(
    bundle: Array,
    addresses: Array,
    counts: Array,
    weight: float,
    term_boost: float,
    discount: float,
    saturates: bool,
    totals: Array,
) -> None:
    curve = GainCurve(discount, saturates)
    for at in range(len(addresses)):
        tables = borrow(bundle, addresses[at] >> 32, DocumentTables)
        shape = shape_of(tables, addresses[at] & 0xFFFFFFFF)
        own = gain(curve, counts[at], weight, term_boost, tables.boosts[shape])
        totals[at] = own + fixed(tables.baselines[shape])
