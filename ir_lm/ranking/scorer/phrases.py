"""A short cut for the commonest structured query, one quoted phrase. It equals the general way."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.arrays import Array
from ir_lm.jit import borrow, kernel
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.scorer.document_filter import Admission
from ir_lm.ranking.scorer.function import NO_ADDRESS, Ranked
from ir_lm.ranking.scorer.index_scorer import Scoring
from ir_lm.ranking.topk.gains import UNIT, Curve, fixed, gain
from ir_lm.ranking.topk.result_order import sort_best
from ir_lm.ranking.topk.upper_bounds import DocumentTables, shape_of
from ir_lm.storage.reader.phrases import find_phrase
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.strings import Strings

_PHRASE = re.compile(r'\s*"([^"“”]{1,1000})"\s*')


def rank_phrases(
    queries: Sequence[Query],
    analyzer: Analyzer,
    scoring: Scoring,
    admission: Admission,
    skipped: Array,
    k: int,
) -> Iterator[Ranked | None]:
    """The ranking of each query that is a phrase of several terms, and None for the others."""
    quoted = [_PHRASE.fullmatch(query) if isinstance(query, str) else None for query in queries]
    analysed = analyzer.positions_of_many([match[1] if match else "" for match in quoted])
    offsets = [[at for at, term in enumerate(positions) if term] for positions in analysed]
    words = [term for positions in analysed for term in positions if term]
    numbers, df, cf = scoring.snapshot.look_up(Strings.of(words))
    spans = pairwise(accumulate(map(len, offsets), initial=0))
    for own, (start, stop), left_out in zip(offsets, spans, skipped.tolist(), strict=True):
        if len(own) < 2:
            yield None
            continue
        terms = Terms(numbers[start:stop], df[start:stop], cf[start:stop])
        matches = find_phrase(scoring.snapshot, terms, np.array([at - own[0] for at in own]))
        yield _rank(*matches, scoring, admission, left_out, k)


def _rank(
    addresses: Array, counts: Array, scoring: Scoring, admission: Admission, skipped: int, k: int
) -> Ranked:
    if not len(addresses):
        return Ranked(addresses, np.empty(0))
    model, totals = scoring.model, np.empty(len(addresses), np.int64)
    weight, rarity, constant = scoring.term_factors(
        np.array([len(counts)]), np.array([counts.sum()])
    )
    _score(
        scoring.tables,
        addresses,
        counts,
        weight[0],
        rarity[0],
        model.discount,
        model.saturates,
        totals,
    )
    if admission.is_narrowed or skipped != NO_ADDRESS:
        kept = admission.admits(addresses) & (addresses != skipped)
        addresses, totals = addresses[kept], totals[kept]
    count = sort_best(scoring.snapshot.ids, totals, addresses, k)
    return Ranked(addresses[:count].copy(), totals[:count] / UNIT + constant[0])


@kernel
def _score(
    bundle: Array,
    addresses: Array,
    counts: Array,
    weight: float,
    rarity: float,
    discount: float,
    saturates: bool,
    totals: Array,
) -> None:
    curve = Curve(discount, saturates)
    for at in range(len(addresses)):
        tables = borrow(bundle, addresses[at] >> 32, DocumentTables)
        shape = shape_of(tables, addresses[at] & 0xFFFFFFFF)
        own = gain(curve, counts[at], weight, rarity, tables.boosts[shape])
        totals[at] = own + fixed(tables.baselines[shape])
