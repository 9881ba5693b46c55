"""The collection that a unigram model is smoothed with."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ir_lm.arrays import Array
from ir_lm.storage.statistics import Statistics
from ir_lm.strings import Lookup, Strings


class Lexicon(NamedTuple):
    """Distinct terms, in how many documents each is, and how often in all. No count is 0."""

    terms: Strings
    df: Array
    cf: Array


class Background(Protocol):
    @property
    def statistics(self) -> Statistics: ...

    def frequencies(self, terms: Sequence[str]) -> tuple[Array, Array]:
        """The df and cf of each term; 0 for those that are nowhere in the collection."""

    def lexicon(self) -> Lexicon:
        """Every term. Only listing, sampling and saving ask for it."""


@dataclass(frozen=True)
class CountedBackground:
    """A background held in arrays."""

    counted: Lexicon
    statistics: Statistics

    @classmethod
    def of(cls, documents: Iterable[Mapping[str, int]]) -> "CountedBackground":
        """From the term counts of each document."""
        df, cf, lengths = Counter[str](), Counter[str](), Counter[int]()
        repeats = Counter[tuple[str, int]]()
        for counts in documents:
            df.update(counts.keys())
            cf.update(counts)
            lengths[sum(counts.values())] += 1
            repeats.update(pair for pair in counts.items() if pair[1] > 1)

        def by(frequency: Counter[str]) -> Array:
            rows = [(frequency[term], count, times) for (term, count), times in repeats.items()]
            return np.array(rows, np.int64).reshape(-1, 3)

        terms = sorted(cf)
        columns = (np.array([counter[term] for term in terms], np.int64) for counter in (df, cf))
        histograms = np.array(list(lengths.items()), np.int64).reshape(-1, 2), by(df), by(cf)
        statistics = Statistics(lengths.total(), cf.total(), df.total(), len(cf), *histograms)
        return cls(Lexicon(Strings.of(terms), *columns), statistics)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup.of(self.counted.terms)

    def frequencies(self, terms: Sequence[str]) -> tuple[Array, Array]:
        numbers = self._lookup.find(Strings.of(terms))
        return self.counted.df[numbers] * (numbers >= 0), self.counted.cf[numbers] * (numbers >= 0)

    def lexicon(self) -> Lexicon:
        return self.counted
