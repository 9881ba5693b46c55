"""Queries as weighted bags of the collection's terms, many of them in one set of arrays."""

from collections.abc import Mapping, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from ir_lm.jit import Array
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
        starts = np.array([0, *map(len, queries)]).cumsum()
        terms = snapshot.look_up(Strings.of(words))
        if np.count_nonzero(terms.df) < len(words):
            known = terms.df.nonzero()[0]
            words = list(compress(words, terms.df.tolist()))
            weights, terms, starts = weights[known], terms.take(known), known.searchsorted(starts)
        return cls(Bag(words, weights, terms), starts)

    @classmethod
    def single(cls, bag: Bag) -> "Bags":
        return cls(bag, np.array([0, len(bag.words)]))

    def bag(self, number: int) -> Bag:
        own = slice(self.starts[number], self.starts[number + 1])
        return Bag(self.whole.words[own], self.whole.weights[own], self.whole.terms.take(own))

    def sums(self, values: Array) -> Array:
        """For each bag, the sum of a value that each of its terms has."""
        count = len(self.starts) - 1
        owners = np.arange(count).repeat(self.starts[1:] - self.starts[:-1])
        return np.bincount(owners, values, count).astype(np.float64, copy=False)
