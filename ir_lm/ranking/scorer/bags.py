"""Queries as weighted bags of the collection's terms, many of them in one set of arrays."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, compress
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import kernel
from ir_lm.ranking.topk.gains import UNIT
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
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
        weights = [weight for query in queries for weight in query.values()]
        starts = [0, *accumulate(map(len, queries))]
        terms = snapshot.look_up(Strings.of(words))
        if 0 in (df := terms.df.tolist()):
            known = terms.df.nonzero()[0]
            words, weights = list(compress(words, df)), list(compress(weights, df))
            terms, starts = terms.take(known), known.searchsorted(starts).tolist()
        return cls(Bag(words, np.array(weights, np.float64), terms), np.array(starts))

    @classmethod
    def single(cls, bag: Bag) -> "Bags":
        return cls(bag, np.array([0, len(bag.words)]))

    def sums(self, values: Array) -> Array:
        """For each bag, the sum of a value that each of its terms has."""
        return _sums(values, self.starts)

    def scores(self, totals: Array, total_starts: Array, constants: Array) -> Array:
        """Each bag's fixed-point totals as scores, given each term's constant."""
        return _scores(totals, total_starts, self.whole.weights, constants, self.starts)


@kernel
def _sums(values: Array, starts: Array) -> Array:
    sums = np.zeros(len(starts) - 1)
    for bag in range(len(sums)):
        for term in range(starts[bag], starts[bag + 1]):
            sums[bag] += values[term]
    return sums


@kernel
def _scores(totals: Array, firsts: Array, weights: Array, constants: Array, starts: Array) -> Array:
    scores = np.empty(firsts[-1])
    for bag in range(len(starts) - 1):
        constant = 0.0
        for term in range(starts[bag], starts[bag + 1]):
            constant += weights[term] * constants[term]
        for at in range(firsts[bag], firsts[bag + 1]):
            scores[np.uint64(at)] = totals[np.uint64(at)] / UNIT + constant
    return scores
