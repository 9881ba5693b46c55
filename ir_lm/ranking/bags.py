"""Queries as weighted bags of the collection's terms, many of them in one set of arrays."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, compress
from typing import NamedTuple

import numpy as np

from ir_lm.jit import Array, kernel
from ir_lm.ranking.gains import UNIT
from ir_lm.storage.snapshot import Snapshot
from ir_lm.storage.vocabulary import Terms
from ir_lm.strings import Strings


class Bag(NamedTuple):
    words: list[str]
    weights: Array
    terms: Terms

    def as_dict(self) -> dict[str, float]:
        return dict(zip(self.words, self.weights.tolist(), strict=True))


class Bags(NamedTuple):
    """Bag i is `starts[i]:starts[i + 1]` of `whole`. Words that no document has are left out."""

    whole: Bag
    starts: Array

    @classmethod
    def of(cls, snapshot: Snapshot, queries: Sequence[Mapping[str, float]]) -> "Bags":
        words = list(chain.from_iterable(queries))
        weights = np.array([weight for query in queries for weight in query.values()], np.float64)
        starts = np.array([0, *accumulate(map(len, queries))])
        terms = snapshot.look_up(Strings.of(words))
        if np.count_nonzero(terms.df) < len(words):
            known = terms.df.nonzero()[0]
            words = list(compress(words, terms.df.tolist()))
            weights, terms, starts = weights[known], terms.take(known), known.searchsorted(starts)
        return cls(Bag(words, weights, terms), starts)

    @classmethod
    def single(cls, bag: Bag) -> "Bags":
        return cls(bag, np.array([0, len(bag.words)]))

    def sums(self, values: Array) -> Array:
        """For each bag, the sum of a value that each of its terms has."""
        return _sums(values, self.starts)

    def scores(self, totals: Array, total_starts: Array, constants: Array) -> Array:
        """Each bag's fixed-point totals as scores, given each term's constant."""
        return _scores(totals, total_starts, self.sums(self.whole.weights * constants))


@kernel
def _sums(values: Array, starts: Array) -> Array:
    sums = np.zeros(len(starts) - 1)
    for bag in range(len(sums)):
        for term in range(starts[bag], starts[bag + 1]):
            sums[bag] += values[term]
    return sums


@kernel
def _scores(totals: Array, starts: Array, constants: Array) -> Array:
    scores = np.empty(starts[-1])
    for bag in range(len(constants)):
        for at in range(starts[bag], starts[bag + 1]):
            scores[np.uint64(at)] = totals[np.uint64(at)] / UNIT + constants[bag]
    return scores
