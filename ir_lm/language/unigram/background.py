"""The collection that a unigram model is smoothed with: what is asked of it, and one in memory."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ir_lm.analysis.terms import SpeltTerm, Term
from ir_lm.arrays import Int64Array
from ir_lm.storage.statistics import Statistics
from ir_lm.strings import Lookup, Strings


class Lexicon(NamedTuple):
    """A collection's distinct terms, with their frequencies. None of those is 0."""

    terms: Strings
    df: Int64Array
    """In how many documents each term is."""
    cf: Int64Array
    """How often it occurs in all."""


class Commonest(NamedTuple):
    """Some of a collection's terms, and the greatest frequencies that any other can have."""

    terms: list[str]
    most_df: int
    most_cf: int


class Background(Protocol):
    """What a unigram model needs to know of its collection."""

    @property
    def statistics(self) -> Statistics:
        """The collection's totals, from which smoothing parameters are estimated."""

    def frequencies(self, terms: Sequence[str]) -> tuple[Int64Array, Int64Array]:
        """The df and cf of each term, which are 0 for one that is nowhere in the collection."""

    def lexicon(self) -> Lexicon:
        """Every term. It may be slow, and only listing, sampling and saving ask for it."""

    def commonest(self, n: int) -> Commonest | None:
        """Terms among which are about the n commonest, if that is quicker than the lexicon."""

    def spell(self, terms: Sequence[str]) -> list[Term]:
        """Some of its terms as the collection's words."""


class CountedBackground:
    """A background that is held in arrays. `words` has the word for each term, if they differ."""

    def __init__(
        self, counted: Lexicon, statistics: Statistics, words: Strings | None = None
    ) -> None:
        self._counted = counted
        self._words = words
        self.statistics = statistics

    @classmethod
    def of(cls, documents: Iterable[Mapping[str, int]]) -> "CountedBackground":
        """The background of a collection, given the term counts of each document."""
        df = Counter[str]()
        cf = Counter[str]()
        lengths = Counter[int]()
        repeats = Counter[tuple[str, int]]()
        for counts in documents:
            df.update(counts.keys())
            cf.update(counts)
            lengths[sum(counts.values())] += 1
            repeats.update((term, count) for term, count in counts.items() if count > 1)

        terms = sorted(cf)
        counted = Lexicon(
            Strings.of(terms),
            df=np.array([df[term] for term in terms], np.int64),
            cf=np.array([cf[term] for term in terms], np.int64),
        )
        statistics = Statistics(
            documents=lengths.total(),
            tokens=cf.total(),
            postings=df.total(),
            vocabulary=len(terms),
            lengths=np.array(list(lengths.items()), np.int64).reshape(-1, 2),
            repeats_by_df=_repeats_by(df, repeats),
            repeats_by_cf=_repeats_by(cf, repeats),
        )
        return cls(counted, statistics)

    def frequencies(self, terms: Sequence[str]) -> tuple[Int64Array, Int64Array]:
        """The df and cf of each term, which are 0 for one that is nowhere in the collection."""
        numbers = self._lookup.find(Strings.of(terms))
        is_known = numbers >= 0
        df = np.where(is_known, self._counted.df[numbers], 0)
        cf = np.where(is_known, self._counted.cf[numbers], 0)
        return df, cf

    def lexicon(self) -> Lexicon:
        """Every term, in sorted order."""
        return self._counted

    def commonest(self, n: int) -> None:
        """Nothing, since the lexicon is at hand."""

    def spell(self, terms: Sequence[str]) -> list[Term]:
        """Some of its terms as the collection's words."""
        if self._words is None:
            return list(map(Term, terms))
        words = self._words.take(self._lookup.find(Strings.of(terms)))
        return list(map(SpeltTerm, words.tolist(), terms))

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup.of(self._counted.terms)


def _repeats_by(frequency: Counter[str], repeats: Counter[tuple[str, int]]) -> Int64Array:
    """Rows of a term's frequency, a count above 1, and the documents that have it so often."""
    rows = [(frequency[term], count, documents) for (term, count), documents in repeats.items()]
    return np.array(rows, np.int64).reshape(-1, 3)
