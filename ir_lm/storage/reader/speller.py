"""Choosing the word by which a term is shown.

It is the term's commonest word among the live documents. Of equally common words it is the
shortest, and then the first in sorted order. So it depends on nothing but the live documents.

A segment's counts include its deleted documents, which must be read to be left out. That is seldom
needed: if `tides` leads `tide` by 40, and the deleted documents have the term only 7 times, it
leads among the live ones too.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.analysis.terms import SpeltTerm, Term
from ir_lm.arrays import Int64Array
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.postings.frequencies import read_frequencies
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.spellings import SPELLINGS
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT
from ir_lm.strings.order import sorted_distinct


class _Votes(NamedTuple):
    """One segment's words for some terms."""

    words: Strings
    terms: Int64Array
    """For each word, the place of its term among those that are being spelt."""
    counts: Int64Array


class Speller:
    """Spells the terms of one snapshot. It reads nothing until it is asked."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._recounted: dict[str, str] = {}
        """The words for which deleted documents had to be read, by their terms."""

    def spell(self, terms: Sequence[str]) -> list[Term]:
        """Each term as its commonest word, or as it is if the index has no word for it."""
        if not (terms and self._snapshot.segments and self._snapshot.has(SPELLINGS)):
            return list(map(Term, terms))
        words = self._words_of(list(dict.fromkeys(terms)))
        # A ready-made token has no word, and may read as another term's. The two must stay apart.
        taken = {""} | {term for term, word in words.items() if not word}
        spelt = []
        for term in terms:
            word = words[term]
            spelt.append(Term(term) if word == term or word in taken else SpeltTerm(word, term))
        return spelt

    def _words_of(self, terms: list[str]) -> dict[str, str]:
        """The word for each of some distinct terms, which is empty if it has none."""
        numbers = self._snapshot.look_up(Strings.of(terms)).numbers
        leaders, leads = _leaders(list(self._votes(numbers, recount=False)), len(terms))
        words = dict(zip(terms, leaders, strict=True))

        deleted = self._deleted_occurrences(numbers)
        in_doubt = np.flatnonzero((deleted > 0) & (leads <= deleted)).tolist()
        new = [place for place in in_doubt if terms[place] not in self._recounted]
        if new:
            leaders, _ = _leaders(list(self._votes(numbers[new], recount=True)), len(new))
            self._recounted.update(zip([terms[place] for place in new], leaders, strict=True))
        for place in in_doubt:
            words[terms[place]] = self._recounted[terms[place]]
        return words

    def _votes(self, numbers: Int64Array, *, recount: bool) -> Iterator[_Votes]:
        """Each segment's words for rows of `Terms.numbers`. A recount leaves out the dead."""
        for segment, terms in zip(self._snapshot.segments, numbers.T, strict=True):
            reader = segment.reader(SPELLINGS)
            words, sizes = reader.of_terms(terms)
            counts = reader.counts[words]
            if recount and segment.deletions:
                counts -= reader.count_in(_dead_holders(segment, terms))[words]
            yield _Votes(reader.words.take(words), np.arange(len(terms)).repeat(sizes), counts)

    def _deleted_occurrences(self, numbers: Int64Array) -> Int64Array:
        """How often dead documents have each term, in the segments where live ones have it too."""
        deleted = np.zeros(len(numbers), np.int64)
        for segment, terms in zip(self._snapshot.segments, numbers.T, strict=True):
            if segment.deletions:
                lost = read_frequencies(segment.data)[terms, 1] - segment.frequencies[terms, 1]
                deleted += np.where(terms == ABSENT, 0, lost)
        return deleted


def _dead_holders(segment: Segment, terms: Int64Array) -> Int64Array:
    """The dead documents that have any of these terms."""
    holds = np.zeros(segment.size, np.bool_)
    for term in terms[terms != ABSENT].tolist():
        holds[segment.postings.of_term(term)[0]] = True
    return np.flatnonzero(holds & segment.dead)


def _leaders(votes: Sequence[_Votes], term_count: int) -> tuple[list[str], Int64Array]:
    """Each term's commonest word, which is empty if it has none, and its lead over the next."""
    words, numbers = sorted_distinct(Strings.joined([part.words for part in votes]))
    texts = words.tolist()
    counts = np.bincount(numbers, np.concatenate([part.counts for part in votes])).astype(np.int64)
    terms = np.empty(len(words), np.int64)
    terms[numbers] = np.concatenate([part.terms for part in votes])

    # The sort is stable, so words that tie stay in their own order.
    ranked = np.lexsort((np.fromiter(map(len, texts), np.int64), -counts, terms))
    ranked = ranked[counts[ranked] > 0]
    is_first = np.diff(terms[ranked], prepend=-1) != 0
    firsts = ranked[is_first]
    seconds = ranked[1:][is_first[:-1] & ~is_first[1:]]

    leaders = [""] * term_count
    for term, word in zip(terms[firsts].tolist(), firsts.tolist(), strict=True):
        leaders[term] = texts[word]
    leads = np.zeros(term_count, np.int64)
    leads[terms[firsts]] = counts[firsts]
    leads[terms[seconds]] -= counts[seconds]
    return leaders, leads
