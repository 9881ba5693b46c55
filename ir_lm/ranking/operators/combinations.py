"""The operators that combine probabilities otherwise than by multiplying: #wsum, #max and #or.

Each is worked out only in the documents that a search scores, and has a ceiling to find those by.
A word has the probability α_d · p(w|C) · (1 + x), where x grows with its count. A weighted sum of
such words has the same form, with a weighted mean of their x, and that bounds the others too: #or
is at most the sum of its children, and #max at most the largest p(w|C) with all their x.
"""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.ceilings import Ceiling
from ir_lm.ranking.scorer.clauses import Belief
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.sets import union
from ir_lm.smoothing.expressions import Expression, constant, maximum


class Child(NamedTuple):
    """One child of an operator: a weighted mean of beliefs, and its share among its siblings."""

    share: float
    beliefs: Sequence[tuple[float, Belief]]

    @property
    def constant(self) -> float:
        """Its log probability in the collection."""
        return sum(weight * belief.constant for weight, belief in self.beliefs)

    @property
    def ceiling(self) -> Ceiling:
        """A bound on its gain, as a geometric mean is never above the arithmetic one."""
        parts = [(weight, belief.ceiling) for weight, belief in self.beliefs]
        return Ceiling.of_mixture(parts, sum(weight * part.slack for weight, part in parts))

    def without_baseline(self, addresses: Int64Array) -> Float64Array:
        """Its log probability in each document, less the document's baseline."""
        gains = sum(weight * belief.gains_at(addresses) for weight, belief in self.beliefs)
        return np.asarray(self.constant + gains)


class Combination(NamedTuple):
    """One of those operators, by its name, with its children."""

    name: str
    children: Sequence[Child]
    scorer: IndexScorer

    def belief(self) -> Belief:
        """Its belief. A document matches if it matches any child."""
        beliefs = [belief for child in self.children for _, belief in child.beliefs]
        addresses = union(belief.addresses for belief in beliefs)
        unseen = float(self._combined([np.array([one.constant]) for one in self.children])[0])

        def gains(wanted: Int64Array) -> Float64Array:
            if self.name != "or":
                # A sum or a maximum keeps the factor α_d of its children.
                return self._combined(self._logarithms(wanted, 0.0)) - unseen
            baselines = self.scorer.document_factors(wanted).baseline
            return self._combined(self._logarithms(wanted, baselines)) - baselines - unseen

        ceiling = self._ceiling(unseen)
        return Belief(addresses, gains, unseen, working=self._working, ceiling=ceiling)

    def _ceiling(self, unseen: float) -> Ceiling:
        """A bound on its gain, given its constant."""
        ceilings = [child.ceiling for child in self.children]
        if not all(math.isfinite(ceiling.slack) for ceiling in ceilings):
            return Ceiling.of_mixture([(0.0, ceiling) for ceiling in ceilings], math.inf)
        logarithms = []
        for child, ceiling in zip(self.children, ceilings, strict=True):
            log_share = math.log(child.share) if self.name == "wsum" else 0.0
            logarithms.append(log_share + child.constant + ceiling.slack)
        whole = max(logarithms) if self.name == "max" else float(np.logaddexp.reduce(logarithms))
        shares = [math.exp(own - whole) for own in logarithms]
        return Ceiling.of_mixture(list(zip(shares, ceilings, strict=True)), whole - unseen)

    def _logarithms(
        self, addresses: Int64Array, baselines: Float64Array | float
    ) -> list[Float64Array]:
        return [child.without_baseline(addresses) + baselines for child in self.children]

    def _combined(self, logarithms: list[Float64Array]) -> Float64Array:
        """The operator's log probability, from those of its children."""
        if self.name == "max":
            return reduce(np.maximum, logarithms)
        if self.name == "wsum":
            pairs = zip(self.children, logarithms, strict=True)
            return reduce(np.logaddexp, [math.log(one.share) + own for one, own in pairs])
        # Written so that small probabilities keep their digits. Only #wsyn can take one past 1.
        with np.errstate(divide="ignore"):
            log_none = sum(np.log1p(-np.exp(np.minimum(own, 0))) for own in logarithms)
        return np.asarray(np.log(-np.expm1(log_none)))

    def _working(self, document: Int64Array) -> Expression:
        baselines = self.scorer.document_factors(document).baseline
        each = [constant(math.exp(own[0])) for own in self._logarithms(document, baselines)]
        if self.name == "max":
            return maximum(*each)
        if self.name == "wsum":
            pairs = zip(self.children, each, strict=True)
            return reduce(operator.add, [constant(child.share) * own for child, own in pairs])
        return 1 - reduce(operator.mul, [1 - probability for probability in each])
