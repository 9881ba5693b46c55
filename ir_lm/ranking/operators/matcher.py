"""Counting patterns in documents, as Indri does: overlapping occurrences count once.

Postings narrow the documents to those that have the words which a pattern needs. Only those are
read, and the pattern is then matched in all of them at once (see extents.py).
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.arrays import Int64Array
from ir_lm.ranking.operators.extents import Extents, count_apart, in_order, in_window, joined
from ir_lm.ranking.operators.nodes import (
    AllOf,
    InField,
    Located,
    Ordered,
    Pattern,
    Synonyms,
    Unordered,
    Word,
    without_gaps,
    words_in,
)
from ir_lm.ranking.scorer.clauses import Matches
from ir_lm.ranking.scorer.scanner import PostingsScanner
from ir_lm.ranking.scorer.sets import NOTHING, union
from ir_lm.storage.reader.nearness import Nearness, count_near
from ir_lm.storage.reader.places import MAX_DOCUMENTS_AT_ONCE, find_extents, in_field, row_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.strings import Strings


class Matcher:
    """Matches patterns that are made of some given words, in the documents of a scanner."""

    def __init__(self, snapshot: Snapshot, scanner: PostingsScanner, words: Iterable[str]) -> None:
        self._snapshot = snapshot
        self._scanner = scanner
        self._rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
        self._terms = snapshot.look_up(Strings.of(list(self._rows)))

    def is_known(self, word: str) -> bool:
        """Whether any document of the whole collection has the word."""
        return bool(self._terms.df[self._rows[word]])

    def matches(self, pattern: Pattern) -> Matches:
        """The documents in which a pattern occurs. Some kinds of pattern need no positions."""
        if isinstance(pattern, Word):
            return self._scanner.postings(self._numbers([pattern.term])[0])
        if isinstance(pattern, AllOf):
            return self._matches_of_all(pattern)
        if isinstance(pattern, Synonyms) and pattern.has_only_words:
            addresses = self._possible(pattern, None)
            numbers = self._numbers(set(words_in(pattern)))
            return Matches(addresses, self._snapshot.term_counts(numbers, addresses).sum(axis=0))
        addresses = self._possible(pattern, None)
        counts = np.zeros(len(addresses), np.int64)
        for start, batch, places in self._read(pattern, addresses):
            begins, ends = self._extents(pattern, places, batch)
            count_apart(begins, ends, counts[start:], np.empty(len(begins), np.bool_))
        return Matches.among(addresses, counts)

    def with_words_of(self, pattern: Pattern) -> Int64Array:
        """The documents that have the words which a pattern needs, wherever they stand."""
        return self._possible(pattern, None)

    def nearness(self, phrase: Ordered, width: int) -> tuple[Int64Array, Nearness]:
        """The documents that have both words of a phrase of two, and how near they stand there."""
        self._snapshot.require(POSITIONS, "matching phrases, windows or fields")
        first, *gaps, second = words_in(phrase)
        addresses = self._possible(phrase, None)
        numbers = self._numbers([first, second])
        return addresses, count_near(self._snapshot, numbers, addresses, len(gaps), width)

    def matches_by_child(self, pattern: Synonyms) -> list[Matches]:
        """The occurrences that count for synonyms, divided among the children, which differ."""
        if pattern.has_only_words:
            return list(map(self.matches, pattern.children))
        addresses = self._possible(pattern, None)
        found: list[list[Int64Array]] = [[NOTHING] for _ in pattern.children]
        for _, batch, places in self._read(pattern, addresses):
            children = [self._extents(child, places, batch) for child in pattern.children]
            begins, ends = joined(children)
            order = np.lexsort((ends, begins))
            is_counted = np.empty(len(order), np.bool_)
            count_apart(begins[order], ends[order], np.zeros(len(batch), np.int64), is_counted)
            # In `begins`, each child's extents follow those of the child before it.
            counted = np.sort(order[is_counted])
            stops = counted.searchsorted(np.cumsum([len(child.begins) for child in children]))
            for own, extents in zip(found, np.split(counted, stops[:-1]), strict=True):
                own.append(batch[row_of(begins[extents])])
        return [Matches(*np.unique(np.concatenate(own), return_counts=True)) for own in found]

    def _read(
        self, pattern: Located, addresses: Int64Array
    ) -> Iterator[tuple[int, Int64Array, dict[str, Extents]]]:
        """The documents in batches: where each starts, and the places of the words in it."""
        self._snapshot.require(POSITIONS, "matching phrases, windows or fields")
        words = [word for word in dict.fromkeys(words_in(pattern)) if word != GAP]
        for start in range(0, len(addresses), MAX_DOCUMENTS_AT_ONCE):
            batch = addresses[start : start + MAX_DOCUMENTS_AT_ONCE]
            found = find_extents(self._snapshot, self._numbers(words), batch)
            yield start, batch, dict(zip(words, map(Extents._make, found), strict=True))

    def _matches_of_all(self, pattern: AllOf) -> Matches:
        addresses = self._possible(pattern, None)
        for child in pattern.children:
            if not isinstance(child, Word):
                with_child = self.matches(child).addresses
                addresses = np.intersect1d(addresses, with_child, assume_unique=True)
        return Matches(addresses, np.ones(len(addresses), np.int64))

    def _numbers(self, words: Iterable[str]) -> Int64Array:
        """A row for each word: its number in each segment."""
        return self._terms.numbers[[self._rows[word] for word in words]]

    def _cost(self, pattern: Pattern) -> int:
        """At most how many documents match."""
        if isinstance(pattern, Word):
            return int(self._terms.df[self._rows[pattern.term]])
        costs = map(self._cost, without_gaps(pattern.children))
        return sum(costs) if isinstance(pattern, Synonyms) else min(costs)

    def _possible(self, pattern: Pattern, within: Int64Array | None) -> Int64Array:
        """The documents, of all or of some, that have the words which the pattern needs."""
        if isinstance(pattern, Word):
            if within is None:
                return self.matches(pattern).addresses
            counts = self._snapshot.term_counts(self._numbers([pattern.term]), within)
            return within.compress(counts[0] > 0)
        if isinstance(pattern, Synonyms):
            return union(self._possible(child, within) for child in pattern.children)
        # The rarest child first, so that only its postings are read in full.
        for child in sorted(set(without_gaps(pattern.children)), key=self._cost):
            within = self._possible(child, within)
        return NOTHING if within is None else within

    def _extents(
        self, pattern: Located, places: Mapping[str, Extents], addresses: Int64Array
    ) -> Extents:
        """Where a pattern occurs in these documents, given the places of its words there."""
        if isinstance(pattern, Word):
            return places[pattern.term]
        children = {
            child: self._extents(child, places, addresses)
            for child in without_gaps(pattern.children)
        }
        if isinstance(pattern, Ordered):
            return in_order(pattern, children)
        if isinstance(pattern, Unordered):
            return in_window(pattern, children)
        found = joined(children.values())
        if isinstance(pattern, InField):
            return found.take(in_field(self._snapshot, pattern.field, found.begins, addresses))
        return found.take(np.lexsort((found.ends, found.begins)))
