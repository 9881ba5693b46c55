"""Rewarding documents that have the query's words in its order, or close together."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.errors import ParameterError
from ir_lm.parameters import number
from ir_lm.ranking.operators.matcher import Matcher
from ir_lm.ranking.operators.nodes import MAX_WIDTH, Ordered, Unordered, Word
from ir_lm.ranking.scorer.clauses import Belief, Clause
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.sets import values_at
from ir_lm.ranking.stages.pipeline import Stage


@dataclass(frozen=True)
class SequentialDependence(Stage):
    """Adjacent query words as a phrase and in a window (Metzler and Croft, 2005).

    The words keep the weight that the two leave, and the query's total weight stays the same.
    """

    name = "sdm"
    needs_positions = True
    ordered: float = number(0.1, low=0, high=1, grid=(0, 0.05, 0.1, 0.15, 0.2))
    unordered: float = number(0.05, low=0, high=1, grid=(0, 0.05, 0.1, 0.15, 0.2))
    window: int = number(8, low=2, high=MAX_WIDTH, whole=True, grid=(4, 8, 12, 16))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ordered + self.unordered >= 1:
            raise ParameterError("ordered and unordered must add up to less than 1")

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        matcher, pairs = _adjacent_pairs(function)
        clauses = []
        for phrase, times in pairs.items():
            window = Unordered(self.window, (phrase.children[0], phrase.children[-1]))
            found = matcher.matches_of_alike([phrase, window])
            kinds = (phrase, "ordered", self.ordered), (window, "unordered", self.unordered)
            for (pattern, kind, share), matches in zip(kinds, found, strict=True):
                if share and (belief := Belief.of(pattern, matches, function.scorer)):
                    weight = share * function.length * times / pairs.total()
                    clauses.append(Clause(str(pattern), kind, weight, belief))
        if not clauses:
            return function
        function = function.scaled(1 - sum(clause.weight for clause in clauses) / function.length)
        return replace(function, clauses=(*function.clauses, *clauses))


class DependenceWherePossible(SequentialDependence):
    """For presets, which must work on any index."""

    dispensable = True


@dataclass(frozen=True)
class Bigram(Stage):
    """p(b|a, d) = (c(a b) + μ p(b|d)) / (c(a) + μ): each word given the one before it.

    A document without the first word falls back to its unigram model.
    """

    name = "bigram"
    needs_positions = True
    mu: float = number(500, grid=(10, 50, 100, 200, 500, 1000, 2000, 5000))

    def apply(self, function: ScoringFunction) -> ScoringFunction:
        matcher, pairs = _adjacent_pairs(function)
        asked, weights, clauses = Counter(function.asked), function.bag.as_dict(), []
        for phrase, times in pairs.items():
            first, second = phrase.children[0], str(phrase.children[-1])
            if second not in weights:
                continue
            addresses, contexts = matcher.matches(first)
            (pair,) = matcher.matches_of_alike([phrase], overlapping=True)
            together = values_at(*pair, addresses)
            alone = function.of_word(second).probabilities(None, addresses)[0]
            gains = np.log((together / alone + self.mu) / (contexts + self.mu))
            weight = weights[second] * times / asked[second]
            belief = Belief(addresses, gains, 0.0, together)
            clauses.append(Clause(f"{second} | {first}", "bigram", weight, belief, True))
        return replace(function, clauses=(*function.clauses, *clauses))


def _adjacent_pairs(function: ScoringFunction) -> tuple[Matcher, Counter[Ordered]]:
    """Each two known words that follow each other in the query, with any stop words between."""
    snapshot = function.scorer.snapshot
    asked = function.asked if function.ordered else ()
    matcher = Matcher(snapshot, asked)
    places = [at for at, word in enumerate(asked) if word != GAP]
    return matcher, Counter(
        Ordered(1, tuple(map(Word, asked[first : second + 1])))
        for first, second in pairwise(places)
        if matcher.is_known(asked[first]) and matcher.is_known(asked[second])
    )
