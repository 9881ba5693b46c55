"""A short cut for the commonest structured query, one quoted phrase. It equals the general way."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.jit import Bundle, borrow, kernel
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.query.reader import QueryReader
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.topk.gains import CurveCode, GainCurve, fixed, gain
from ir_lm.ranking.topk.inputs import DocumentTables, row_of
from ir_lm.storage.addresses import document_of, segment_of
from ir_lm.storage.reader.phrases import find_phrases
from ir_lm.strings import Strings

# A longer phrase goes the general way, which holds it to the limits on a query.
# So does one with a character that no index can hold.
_PHRASE = re.compile(r'\s*"([^"“”\x00\ud800-\udfff]{1,1000})"\s*')

_MATCHES_AT_ONCE = 2**22
"""Phrases are taken in groups that could have about so many matches, at 32 bytes each."""


class PhraseTotals(NamedTuple):
    """Every live document that has a phrase. Its score is its total / UNIT + the constant."""

    addresses: Int64Array
    totals: Int64Array
    constant: float


def score_phrases(
    queries: Sequence[Query], reader: QueryReader, scorer: IndexScorer
) -> Iterator[PhraseTotals | None]:
    """The matches of each query that is one phrase of several terms, and None for the others."""
    texts = list(map(_quoted_text, queries))
    if not any(texts):
        yield from [None] * len(texts)
        return
    # A stop word leaves a gap, and one term is no phrase.
    phrases = [it if len(it) - it.count(GAP) > 1 else [] for it in reader.simple_phrases(texts)]
    matches = _matches_of(list(filter(None, phrases)), scorer)
    for phrase in phrases:
        yield next(matches) if phrase else None


def _matches_of(phrases: list[list[str]], scorer: IndexScorer) -> Iterator[PhraseTotals]:
    """Those of each phrase. They are found together, as far as memory allows."""
    snapshot = scorer.snapshot
    words = [word for phrase in phrases for word in phrase if word]
    # Only the differences between a phrase's offsets count.
    offsets = np.array([place for phrase in phrases for place, word in enumerate(phrase) if word])
    term_starts = np.array([0, *accumulate(len(it) - it.count(GAP) for it in phrases)])
    terms = snapshot.look_up(Strings.of(words))
    most_so_far = np.minimum.reduceat(terms.df, term_starts[:-1]).cumsum()
    groups = (most_so_far // _MATCHES_AT_ONCE).tolist()
    for _, members in groupby(range(len(phrases)), groups.__getitem__):
        numbers = list(members)
        own_starts = term_starts[numbers[0] : numbers[-1] + 2]
        yield from _scored(*find_phrases(snapshot, terms, offsets, own_starts), scorer)


def _quoted_text(query: Query) -> str:
    """The text of a query that is one quoted phrase, or else nothing."""
    match = _PHRASE.fullmatch(query) if isinstance(query, str) else None
    return match[1] if match else ""


def _scored(
    addresses: Int64Array, counts: Int64Array, starts: Int64Array, scorer: IndexScorer
) -> Iterator[PhraseTotals]:
    """Score each phrase as a word with these counts."""
    if not len(addresses):
        # The index may have no words at all, and then a model has no factors to give.
        yield from [PhraseTotals(addresses, counts, 0.0)] * (len(starts) - 1)
        return
    before = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=before[1:])
    cf = before[starts[1:]] - before[starts[:-1]]
    # A model may refuse frequencies of 0, and the factors of an absent phrase are never used.
    factors = scorer.term_factors(np.maximum(starts[1:] - starts[:-1], 1), np.maximum(cf, 1))
    totals = np.empty(len(addresses), np.int64)
    _fill_totals(
        scorer.tables,
        addresses,
        counts,
        starts,
        factors.weight,
        factors.term_boost,
        scorer.discount,
        scorer.curve_code,
        totals,
    )
    constants = factors.constant.tolist()
    for (start, stop), constant in zip(pairwise(starts.tolist()), constants, strict=True):
        yield PhraseTotals(addresses[start:stop], totals[start:stop], constant)


@kernel
def _fill_totals(
    bundle: Bundle[DocumentTables],
    addresses: Int64Array,
    counts: Int64Array,
    starts: Int64Array,
    weights: Float64Array,
    term_boosts: Float64Array,
    discount: float,
    curve_code: CurveCode,
    totals: Int64Array,
) -> None:
    """Write each match's gain plus its baseline."""
    curve = GainCurve(discount, curve_code)
    for phrase in range(len(weights)):
        weight = weights[phrase]
        term_boost = term_boosts[phrase]
        for match in range(starts[phrase], starts[phrase + 1]):
            tables = borrow(bundle, segment_of(addresses[match]), DocumentTables)
            row = row_of(tables, document_of(addresses[match]))
            phrase_gain = gain(curve, counts[match], weight, term_boost, tables.boosts[row])
            totals[match] = phrase_gain + fixed(tables.baselines[row])
