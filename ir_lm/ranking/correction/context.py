"""How much likelier a word is for the other words of its query.

The *lift* of a pair of terms is how often they occur together, over how often they would by
chance. It is counted in two ways: side by side, as a bigram model does, and anywhere in one
document. Each is smoothed towards 1, the more so the fewer documents it rests on.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.arrays import Float64Array
from ir_lm.storage.reader.pairs import count_pairs
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.strings import Strings

# The size of a pair's sample. It is smaller where documents are long.
_MOST_DOCUMENTS = 1000
_FEWEST_DOCUMENTS = 200
_TOKENS_READ = 200_000

_FURTHEST_NEIGHBOUR = 3
"""A neighbour may lie beyond stop words, but no further than this."""

_TOPIC_WORDS = 3
"""How many of the nearest words that are no function words stand for the query's subject."""

_TOPIC_WEIGHT = 0.7
"""Those words tell much the same as each other, so their evidence does not count in full."""

_PRIOR_DOCUMENTS = 5
_MOST_TRUST = 0.9
"""A query is not written as documents are, so no count rules a pair out."""


def log_lifts(
    snapshot: Snapshot,
    function_terms: frozenset[str],
    before: Sequence[str],
    choices: Sequence[Sequence[str]],
    after: Sequence[str],
) -> Float64Array:
    """For each choice of terms to put between those before and after, the log of its lift."""
    if not snapshot.has(POSITIONS):
        return np.zeros(len(choices))
    by_distance = sorted([*enumerate(reversed(before)), *enumerate(after)])
    topic = [term for _, term in by_distance if term != GAP and term not in function_terms]
    topic = list(dict.fromkeys(topic))[:_TOPIC_WORDS]
    left = _nearest(before[::-1])
    right = _nearest(after)

    # Each pair has its choice, its two terms, and their distance, or 0 for the topic.
    pairs = []
    for number, terms in enumerate(choices):
        pairs += [(number, term, terms[0], distance) for term, distance in left]
        pairs += [(number, terms[-1], term, distance) for term, distance in right]
        pairs += [(number, first, second, 1) for first, second in pairwise(terms)]
        if terms[0] not in function_terms:
            pairs += [(number, terms[0], term, 0) for term in topic if term != terms[0]]
    if not pairs:
        return np.zeros(len(choices))
    owners, firsts, seconds, distances = zip(*pairs, strict=True)
    of_pairs = _log_lifts_of(snapshot, firsts, seconds, distances)
    return np.bincount(owners, of_pairs, len(choices)).astype(np.float64)


def _nearest(terms: Sequence[str]) -> list[tuple[str, int]]:
    """The first term that is no stop word, if it is near enough, with its distance."""
    near = enumerate(terms[:_FURTHEST_NEIGHBOUR], start=1)
    return [(term, distance) for distance, term in near if term != GAP][:1]


def _log_lifts_of(
    snapshot: Snapshot, firsts: Sequence[str], seconds: Sequence[str], distances: Sequence[int]
) -> Float64Array:
    statistics = snapshot.statistics
    terms = snapshot.look_up(Strings.of([*firsts, *seconds]))
    places = np.arange(len(terms.df)).reshape(2, -1)
    pairs = np.column_stack([*places, distances])
    affordable = int(_TOKENS_READ / statistics.average_length)
    most_documents = min(max(affordable, _FEWEST_DOCUMENTS), _MOST_DOCUMENTS)
    sampled, together, in_a_row = count_pairs(snapshot, terms, pairs, most_documents)

    df = terms.df[places]
    cf = terms.cf[places].astype(np.float64)
    is_bigram = pairs[:, 2] > 0
    share_sampled = sampled / np.maximum(df.min(axis=0), 1)
    by_chance = np.where(
        is_bigram,
        share_sampled * cf[0] * cf[1] / statistics.tokens,
        sampled * df.max(axis=0) / statistics.documents,
    )
    # A term that no document has gives no evidence either way.
    lifts = np.where(is_bigram, in_a_row, together) / np.where(sampled, by_chance, 1)
    trust = _MOST_TRUST * sampled / (sampled + _PRIOR_DOCUMENTS)
    weighted: Float64Array = np.log1p(trust * (lifts - 1)) * np.where(is_bigram, 1, _TOPIC_WEIGHT)
    return weighted
