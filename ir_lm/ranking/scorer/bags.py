"""Queries as weighted bags of the collection's terms, many of them in one set of arrays.

The queries "moon tide moon" and "sea" are held as:

    words    ["moon", "tide", "sea"]
    weights  [2, 1, 1]
    starts   [0, 2, 3]
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, compress
from typing import NamedTuple, Protocol

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.jit import kernel, unsigned
from ir_lm.ranking.topk.gains import UNIT
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.strings import Strings


class TermSource(Protocol):
    """Whatever knows the collection's terms, such as a snapshot."""

    def look_up(self, terms: Strings) -> Terms:
        """The numbers and frequencies of the terms."""


class Bag(NamedTuple):
    """Words, each with its weight in the query and what the index knows of it."""

    words: list[str]
    weights: Float64Array
    terms: Terms

    def as_dict(self) -> dict[str, float]:
        """Each word's weight."""
        return dict(zip(self.words, self.weights.tolist(), strict=True))


class Bags(NamedTuple):
    """Several bags, end to end: bag i is `starts[i]:starts[i + 1]` of `whole`.

    Ranking needs no `whole.words`, so bags that are made only to be ranked may have none.
    """

    whole: Bag
    starts: Int64Array

    @classmethod
    def of(cls, source: TermSource, queries: Sequence[Mapping[str, float]]) -> "Bags":
        """A bag for each query's weights. Words that no document has are left out."""
        # Lists, since for one short query they are faster than arrays.
        words = list(chain.from_iterable(queries))
        weights = [weight for query in queries for weight in query.values()]
        starts = [0, *accumulate(map(len, queries))]
        terms = source.look_up(Strings.of(words))
        df = terms.df.tolist()
        if 0 in df:
            known = terms.df.nonzero()[0]
            words = list(compress(words, df))
            weights = list(compress(weights, df))
            terms = terms.take(known)
            starts = known.searchsorted(starts).tolist()
        return cls(Bag(words, np.array(weights, np.float64), terms), np.array(starts))

    @classmethod
    def single(cls, bag: Bag) -> "Bags":
        """A batch of one bag."""
        return cls(bag, np.array([0, len(bag.words)]))

    def sums(self, values: Float64Array) -> Float64Array:
        """For each bag, the sum of a value that each of its terms has."""
        return sum_bags(values, self.starts)

    def scores(
        self, totals: Int64Array, result_starts: Int64Array, constants: Float64Array
    ) -> Float64Array:
        """The fixed-point totals of each bag's results as scores, given each term's constant."""
        return score_bags(totals, result_starts, self.whole.weights, constants, self.starts)


@kernel
def sum_bags(values: Float64Array, starts: Int64Array) -> Float64Array:
    """Sum from left to right, so that a bag gets the same sum in any batch."""
    sums = np.zeros(len(starts) - 1)
    for bag in range(len(sums)):
        for term in range(starts[bag], starts[bag + 1]):
            sums[bag] += values[term]
    return sums


@kernel
def score_bags(
    totals: Int64Array,
    result_starts: Int64Array,
    weights: Float64Array,
    constants: Float64Array,
    term_starts: Int64Array,
) -> Float64Array:
    """Add each bag's constant, the part that is the same for every document, to its totals."""
    scores = np.empty(result_starts[-1])
    for bag in range(len(term_starts) - 1):
        constant = 0.0
        for term in range(term_starts[bag], term_starts[bag + 1]):
            constant += weights[term] * constants[term]
        for result in range(result_starts[bag], result_starts[bag + 1]):
            scores[unsigned(result)] = totals[unsigned(result)] / UNIT + constant
    return scores
