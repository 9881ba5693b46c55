"""A short cut for the commonest structured query, one quoted phrase. It equals the general way."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.jit import Bundle, borrow, kernel
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.query.reader import QueryReader
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.topk.gains import CurveCode, GainCurve, fixed, gain
from ir_lm.ranking.topk.inputs import DocumentTables, row_of
from ir_lm.storage.addresses import document_of, segment_of
from ir_lm.storage.reader.phrases import find_phrase
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.strings import Strings

# A longer phrase goes the general way, which holds it to the limits on a query.
# So does one with a character that no index can hold.
_PHRASE = re.compile(r'\s*"([^"“”\x00\ud800-\udfff]{1,1000})"\s*')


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
    phrases = reader.simple_phrases(texts)
    # The words of the whole batch are looked up at once. A stop word leaves an empty string.
    words = [word for phrase in phrases for word in phrase if word]
    numbers, df, cf = scorer.snapshot.look_up(Strings.of(words))
    stop = 0
    for phrase in phrases:
        positions = [position for position, word in enumerate(phrase) if word]
        start = stop
        stop += len(positions)
        if len(positions) < 2:
            yield None
            continue
        terms = Terms(numbers[start:stop], df[start:stop], cf[start:stop])
        distances = np.array([position - positions[0] for position in positions])
        addresses, counts = find_phrase(scorer.snapshot, terms, distances)
        yield _score_matches(addresses, counts, scorer)


def _quoted_text(query: Query) -> str:
    """The text of a query that is one quoted phrase, or else nothing."""
    match = _PHRASE.fullmatch(query) if isinstance(query, str) else None
    return match[1] if match else ""


def _score_matches(addresses: Int64Array, counts: Int64Array, scorer: IndexScorer) -> PhraseTotals:
    """Score the phrase as a word with these counts."""
    totals = np.empty(len(addresses), np.int64)
    if not len(addresses):
        return PhraseTotals(addresses, totals, 0.0)
    factors = scorer.term_factors(df=np.array([len(counts)]), cf=np.array([counts.sum()]))
    _fill_totals(
        scorer.tables,
        addresses,
        counts,
        factors.weight[0],
        factors.term_boost[0],
        scorer.discount,
        scorer.curve_code,
        totals,
    )
    return PhraseTotals(addresses, totals, factors.constant[0])


@kernel
def _fill_totals(
    bundle: Bundle[DocumentTables],
    addresses: Int64Array,
    counts: Int64Array,
    weight: float,
    term_boost: float,
    discount: float,
    curve_code: CurveCode,
    totals: Int64Array,
) -> None:
    """Write each match's gain plus its baseline."""
    curve = GainCurve(discount, curve_code)
    for match in range(len(addresses)):
        tables = borrow(bundle, segment_of(addresses[match]), DocumentTables)
        row = row_of(tables, document_of(addresses[match]))
        phrase_gain = gain(curve, counts[match], weight, term_boost, tables.boosts[row])
        totals[match] = phrase_gain + fixed(tables.baselines[row])
