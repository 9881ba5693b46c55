"""Steps as a user would write them, in a module that a cluster's workers can import."""

import math
from dataclasses import dataclass

from ir_lm import Rescorer, Stage


@dataclass(frozen=True)
class Early(Stage):
    """Adds weight / (1 + the first position of any of the query's words)."""

    needs_positions = True
    weight: float = 1.0
    bounded: bool = True

    def apply(self, function):
        def bonuses(ids):
            found = function.index.positions_in(function.terms, ids)
            firsts = [min(positions.values(), default=[math.inf])[0] for positions in found]
            return [self.weight / (1 + first) for first in firsts]

        at_most = max(self.weight, 0) if self.bounded else math.inf
        return function.with_feature("early", bonuses, at_most=at_most)


class Expanding(Stage):
    """Adds the words of the best document. It catches errors, which must not upset a cluster."""

    def apply(self, function):
        try:
            best = function.best(1)
        except Exception:
            return function
        terms = [term for id in best for term in function.index.term_counts(id)]
        return function.with_weights(dict.fromkeys(terms, 0.25) | function.weights)


@dataclass(frozen=True)
class Longest(Rescorer):
    factor: float = 1.0

    def rescore(self, shortlist):
        return self.factor * shortlist.index.lengths(shortlist.ids)


class AskingLate(Stage):
    """Breaks the contract: it searches after `apply` has returned."""

    def apply(self, function):
        def bonuses(ids):
            best = function.best(3)
            return [float(id in best) for id in ids]

        return function.with_feature("late", bonuses)
