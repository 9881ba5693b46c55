"""Rewarding documents that have the query's words in its order, or close together."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import ParameterError
from ir_lm.parameters import number
from ir_lm.ranking.operators.matcher import Matcher
from ir_lm.ranking.operators.nodes import MAX_WIDTH, Ordered, Unordered, Word
from ir_lm.ranking.scorer.clauses import Belief, Clause, Matches
from ir_lm.ranking.scorer.document_models import SmoothedWords
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.sets import values_at
from ir_lm.ranking.stages.pipeline import Stage


@dataclass(frozen=True)
class SequentialDependence(Stage):
    """Scores adjacent query words as a phrase and in a window (Metzler and Croft, 2005).

    The words keep the weight that the two leave, and the query's total weight stays the same.

    Parameters
    ----------
    ordered
        The share of the query's weight that goes to its phrases.
    unordered
        The share that goes to its windows.
    window
        The width of a window, in words.
    dispensable
        Whether to go without this stage, rather than fail, on an index that has no positions.

    Examples
    --------
    >>> from ir_lm import Index, SequentialDependence
    >>> index = Index.build({"a": "spring tide", "b": "tide spring", "c": "hill"})
    >>> index.search("spring tide", SequentialDependence()).ids
    ['a', 'b']
    """

    name = "sdm"
    needs_positions = True
    ordered: float = number(0.1, low=0, high=1, grid=(0, 0.05, 0.1, 0.15, 0.2))
    unordered: float = number(0.05, low=0, high=1, grid=(0, 0.05, 0.1, 0.15, 0.2))
    window: int = number(8, low=2, high=MAX_WIDTH, whole=True, grid=(4, 8, 12, 16))
    dispensable: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ordered + self.unordered >= 1:
            raise ParameterError("ordered and unordered must add up to less than 1")

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Add a clause for each phrase and each window that occurs somewhere."""
        matcher, pairs = _adjacent_pairs(function)
        clauses = []
        for phrase, times in pairs.items():
            window = Unordered(self.window, (phrase.children[0], phrase.children[-1]))
            addresses, near = matcher.nearness(phrase, self.window)
            for kind, share, pattern, matches in (
                ("ordered", self.ordered, phrase, Matches.among(addresses, near.phrases)),
                ("unordered", self.unordered, window, Matches.among(addresses, near.windows)),
            ):
                belief = function.belief_in(pattern, matches) if share else None
                if belief:
                    weight = share * function.length * times / pairs.total()
                    clauses.append(Clause(str(pattern), kind, weight, belief))
        if not clauses:
            return function
        function = function.scaled(1 - sum(clause.weight for clause in clauses) / function.length)
        return replace(function, clauses=(*function.clauses, *clauses))


@dataclass(frozen=True)
class Bigram(Stage):
    """Gives each query word its probability after the word before it.

    That is p(b|a, d) = (c(a b) + μ p(b|d)) / (c(a) + μ). A document without the first word falls
    back to its unigram model.

    Parameters
    ----------
    mu
        How strongly the bigram model is drawn towards the unigram model.
    """

    name = "bigram"
    needs_positions = True
    mu: float = number(500, grid=(10, 50, 100, 200, 500, 1000, 2000, 5000))

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        """Add a clause for each pair, which corrects log p(b|d) to log p(b|a, d)."""
        matcher, pairs = _adjacent_pairs(function)
        times_asked = Counter(function.asked)
        weights = function.bag.as_dict()
        clauses = []
        for phrase, times in pairs.items():
            first = phrase.children[0]
            second = str(phrase.children[-1])
            if second not in weights:
                continue
            addresses, near = matcher.nearness(phrase, width=0)
            in_pair = Matches.among(addresses, near.in_a_row)
            weight = weights[second] * times / times_asked[second]
            belief = self._correction(function, str(first), second, in_pair)
            label = f"{second} | {first}"
            clauses.append(Clause(label, "bigram", weight, belief, is_correction=True))
        return replace(function, clauses=(*function.clauses, *clauses))

    def _correction(
        self, function: ScoringFunction, first: str, second: str, in_pair: Matches
    ) -> Belief:
        """log p(b|a, d) − log p(b|d). It is never above 0 in a document without the pair."""
        # A word that follows itself has one row, which is both the first and the last.
        words = SmoothedWords(function.scorer, function.bag_of({first: 1, second: 1}))
        smoothing = words.smoothing
        background = words.background()[-1:]
        pair_counts = partial(values_at, *in_pair)

        def gains(addresses: Int64Array) -> Float64Array:
            counts = words.counts(addresses)
            sizes = words.scorer.sizes(addresses)
            unigram = smoothing.probability(counts[-1], sizes, background, words.scorer.statistics)
            ratios = (pair_counts(addresses) / unigram + self.mu) / (counts[0] + self.mu)
            return np.asarray(np.log(ratios))

        return Belief(in_pair.addresses, gains, 0.0, pair_counts)


def _adjacent_pairs(function: ScoringFunction) -> tuple[Matcher, Counter[Ordered]]:
    """Each two known words that follow each other in the query, with any stop words between."""
    asked = function.asked if function.ordered else ()
    matcher = Matcher(function.scorer.snapshot, function.scanner, asked)
    positions = [position for position, word in enumerate(asked) if word != GAP]
    pairs: Counter[Ordered] = Counter()
    for first, second in pairwise(positions):
        if matcher.is_known(asked[first]) and matcher.is_known(asked[second]):
            pairs[Ordered(1, tuple(map(Word, asked[first : second + 1])))] += 1
    return matcher, pairs
