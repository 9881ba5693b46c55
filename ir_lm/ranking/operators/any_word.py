"""Scoring several words as one, as synonyms and prefixes are, without listing their documents."""

from collections.abc import Hashable, Sequence

import numpy as np

from ir_lm.ranking.matches.match_set import count_holders
from ir_lm.ranking.scorer.clauses import Belief
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.scanner import own_segments

_MOST_WORDS = 500
"""With more, it is quicker to list their documents than to bound each word in each block."""


def can_be_bounded(function: ScoringFunction, words: Sequence[str]) -> bool:
    """Whether `belief_in_any` takes these words. Together they must gain no more than apart."""
    # Apart, each would pay a discount, which together they pay once.
    return len(words) == 1 or (0 < len(words) <= _MOST_WORDS and not function.scorer.discount)


def belief_in_any(
    function: ScoringFunction, pattern: Hashable, words: Sequence[str]
) -> Belief | None:
    """The belief of a pattern that occurs wherever one of these words does, or None if nowhere."""
    bag = function.bag_of(dict.fromkeys(words, 1.0))
    if not bag.words:
        return None
    snapshot = function.scorer.snapshot
    df = bag.terms.df[0]
    if len(bag.words) > 1:
        # Each shard counts the documents of its own segments.
        segments = own_segments(function.scanner, snapshot)
        holders = count_holders(snapshot, segments, bag.terms.numbers)
        _, df = function.collection.frequencies(("holders", pattern), np.array([holders]))
    return Belief.of_any(bag, int(df), int(bag.terms.cf.sum()), function.scorer)
