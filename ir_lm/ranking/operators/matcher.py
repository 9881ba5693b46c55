"""Counting patterns in documents, as Indri does: overlapping occurrences count once."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.arrays import Array
from ir_lm.jit import kernel
from ir_lm.ranking.operators.nodes import (
    MAX_WIDTH,
    AllOf,
    InField,
    Located,
    Ordered,
    Pattern,
    Synonyms,
    Unordered,
    Word,
    words_in,
)
from ir_lm.ranking.scorer.clauses import Matches
from ir_lm.ranking.scorer.sets import NOTHING, union
from ir_lm.storage.reader.places import DOCUMENT_SHIFT, MAX_DOCUMENTS_AT_ONCE, find_places, in_field
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.strings import Strings

Child = TypeVar("Child", bound=Pattern)

_PAST_ALL = np.array([2**63 - 1])


class Extents(NamedTuple):
    """Stretches of places, by their first place and the one past their last. Sorted."""

    begins: Array
    ends: Array

    def where(self, kept: Array) -> "Extents":
        return Extents(self.begins[kept], self.ends[kept])

    def following(self, places: Array, skip: int = 0) -> "Extents":
        """For each place, the first extent that begins there or later, after `skip` others."""
        at = np.minimum(self.begins.searchsorted(places) + skip, len(self.begins))
        return Extents(*(np.concatenate([edges, _PAST_ALL])[at] for edges in self))


class Matcher:
    def __init__(self, snapshot: Snapshot, words: Iterable[str]) -> None:
        self._snapshot = snapshot
        self._rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
        self._terms = snapshot.look_up(Strings.of(list(self._rows)))

    def is_known(self, word: str) -> bool:
        return bool(self._terms.df[self._rows[word]])

    def matches(self, pattern: Pattern) -> Matches:
        if isinstance(pattern, Word):
            return Matches(*self._snapshot.term_postings(self._numbers([pattern.term])[0]))
        if isinstance(pattern, AllOf):
            addresses = self._possible(pattern, None)
            for child in pattern.children:
                if not isinstance(child, Word):
                    addresses = np.intersect1d(addresses, self.matches(child).addresses, True)
            return Matches(addresses, np.ones(len(addresses), np.int64))
        if isinstance(pattern, Synonyms) and all(isinstance(it, Word) for it in pattern.children):
            addresses, numbers = (
                self._possible(pattern, None),
                self._numbers(set(words_in(pattern))),
            )
            return Matches(addresses, self._snapshot.term_counts(numbers, addresses).sum(axis=0))
        return self.matches_of_alike([pattern])[0]

    def matches_of_alike(
        self, patterns: Sequence[Located], *, overlapping: bool = False
    ) -> list[Matches]:
        """Patterns that need the same words, so that one reading of the documents serves all."""
        self._snapshot.require_full("matching phrases, windows or fields")
        addresses = self._possible(patterns[0], None)
        words = list(dict.fromkeys(filter(None, words_in(patterns[0]))))
        counts = np.zeros((len(patterns), len(addresses)), np.int64)
        for start in range(0, len(addresses), MAX_DOCUMENTS_AT_ONCE):
            own = addresses[start : start + MAX_DOCUMENTS_AT_ONCE]
            found = find_places(self._snapshot, self._numbers(words), own)
            places = dict(zip(words, found, strict=True))
            for row, pattern in zip(counts, patterns, strict=True):
                begins, ends = self._extents(pattern, places, own)
                _count_apart(begins, begins if overlapping else ends, row[start:])
        return [Matches(addresses[row > 0], row[row > 0]) for row in counts]

    def _numbers(self, words: Iterable[str]) -> Array:
        return self._terms.numbers[[self._rows[word] for word in words]]

    def _cost(self, pattern: Pattern) -> int:
        """At most how many documents match."""
        if isinstance(pattern, Word):
            return int(self._terms.df[self._rows[pattern.term]])
        costs = map(self._cost, _without_gaps(pattern.children))
        return sum(costs) if isinstance(pattern, Synonyms) else min(costs)

    def _possible(self, pattern: Pattern, within: Array | None) -> Array:
        """The documents that have the words which the pattern needs."""
        if isinstance(pattern, Word):
            if within is None:
                return self.matches(pattern).addresses
            counts = self._snapshot.term_counts(self._numbers([pattern.term]), within)
            return within.compress(counts[0] > 0)
        if isinstance(pattern, Synonyms):
            return union(self._possible(child, within) for child in pattern.children)
        for child in sorted(set(_without_gaps(pattern.children)), key=self._cost):
            within = self._possible(child, within)
        return NOTHING if within is None else within

    def _extents(self, pattern: Located, places: Mapping[str, Array], addresses: Array) -> Extents:
        if isinstance(pattern, Word):
            return Extents(places[pattern.term], places[pattern.term] + 1)
        parts = {it: self._extents(it, places, addresses) for it in _without_gaps(pattern.children)}
        if isinstance(pattern, Ordered):
            return _in_order(pattern, parts)
        if isinstance(pattern, Unordered):
            return _in_window(pattern, parts)
        joined = Extents(*map(np.concatenate, zip(*parts.values(), strict=True)))
        if isinstance(pattern, InField):
            return joined.where(in_field(self._snapshot, pattern.field, joined.begins, addresses))
        return joined.where(np.lexsort((joined.ends, joined.begins)))


def _without_gaps(children: Sequence[Child]) -> list[Child]:
    return [child for child in children if child != Word(GAP)]


def _in_order(pattern: Ordered, parts: Mapping[Located, Extents]) -> Extents:
    """From each occurrence of the first child, take the nearest of each next one."""
    found, gaps = parts[pattern.children[0]], 0
    for child in pattern.children[1:]:
        if child == Word(GAP):
            gaps += 1
            continue
        earliest, slack = found.ends + gaps, min((gaps + 1) * (pattern.width - 1), MAX_WIDTH)
        nearest, gaps = parts[child].following(earliest), 0
        found = Extents(found.begins, nearest.ends).where(nearest.begins - earliest <= slack)
    return found


def _in_window(pattern: Unordered, parts: Mapping[Located, Extents]) -> Extents:
    """From each occurrence of any child, the shortest stretch that holds them all."""
    begins = ends = union(part.begins for part in parts.values())
    for child, times in Counter(pattern.children).items():
        ends = np.maximum(ends, parts[child].following(begins, times - 1).ends)
    return Extents(begins, ends).where(ends - begins <= pattern.width)


@kernel
def _count_apart(begins: Array, ends: Array, counts: Array) -> None:
    last_end = 0
    for at in range(len(begins)):
        if begins[at] >= last_end:
            counts[begins[at] >> DOCUMENT_SHIFT] += 1
            last_end = ends[at]
