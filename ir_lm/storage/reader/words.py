"""The words of the live documents as they were written, and those of them that begin alike."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.analysis.accents import without_accents
from ir_lm.arrays import BoolArray, Int64Array
from ir_lm.storage.segment.postings.frequencies import read_frequencies
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.spellings import SPELLINGS
from ir_lm.strings import Interner, Strings
from ir_lm.strings.order import sorted_distinct

FOLDED_CODE_POINTS = 0x2000
"""No later character is an accented letter in a tidy word."""

_FIRST_OUTSIDE_ASCII = "\x80"
_LAST_CHARACTER = "\U0010ffff"


@dataclass
class _Recount:
    """The dead documents that were last seen in a segment's file, and its counts without them."""

    last: tuple[BoolArray, Int64Array] | None = None


def live_counts(segment: Segment) -> Int64Array:
    """How often the live documents have each of the segment's words.

    The dead ones must be read for this, but each only once, however many commits follow.
    """
    reader = segment.reader(SPELLINGS)
    if not segment.deletions:
        return reader.counts
    recount = segment.file_memo.recall(_Recount, (), _Recount)
    dead, counts = recount.last or (None, None)
    # An older snapshot may ask after a newer one has.
    if dead is None or counts is None or (dead & ~segment.dead).any():
        dead = np.zeros(segment.size, np.bool_)
        counts = reader.counts
    newly_dead = np.flatnonzero(segment.dead & ~dead)
    if len(newly_dead):
        counts = counts - reader.count_in(newly_dead)
        recount.last = (segment.dead, counts)
    return counts


def terms_of_words_starting(segment: Segment, prefix: str, analyzer: Analyzer) -> Int64Array:
    """The term of each live word that begins with a tidy prefix, with or without its accents.

    A segment that keeps no words has only its terms to go by.
    """
    if analyzer.tokenizer_name or not segment.has(SPELLINGS):
        texts, numbers = segment.file_memo.recall(
            _sorted_terms, (), partial(_sorted_terms, segment)
        )
        terms = numbers[_starting_with(texts, prefix, analyzer)]
        return terms.compress(segment.frequencies[terms, 0] > 0)

    reader = segment.reader(SPELLINGS)
    words = _starting_with(reader.words, prefix, analyzer)
    words = words[segment.frequencies[reader.terms[words], 0] > 0]
    terms = reader.terms[words].astype(np.int64)
    counts = reader.counts[words]
    # A word is surely live if it occurs more often than the dead documents have its whole term.
    lost = read_frequencies(segment.data)[terms, 1] - segment.frequencies[terms, 1]
    if segment.deletions and (counts <= lost).any():
        counts = live_counts(segment)[words]
    live: Int64Array = terms.compress(counts > 0)
    return live


def commonest_words_starting(
    segments: Sequence[Segment], prefix: str, analyzer: Analyzer, n: int
) -> list[str]:
    """The n commonest live words that begin with a tidy prefix. Ties go in sorted order."""
    distinct = Interner()
    numbers = []
    counts = []
    for segment in segments:
        words = segment.reader(SPELLINGS).words
        places = _starting_with(words, prefix, analyzer)
        numbers.append(distinct.add(words.take(places)))
        counts.append(live_counts(segment)[places])
    totals = np.bincount(np.concatenate(numbers), np.concatenate(counts))
    least = np.partition(totals, -n)[-n] if n < len(totals) else 0
    chosen = np.flatnonzero(totals >= max(least, 1))
    ranked = zip((-totals[chosen]).tolist(), distinct.strings().take(chosen).tolist(), strict=True)
    return [word for _, word in sorted(ranked)[:n]]


def _sorted_terms(segment: Segment) -> tuple[Strings, Int64Array]:
    """A segment's terms in order, and the number of each."""
    texts, places = sorted_distinct(segment.terms.strings)
    return texts, places.argsort()


def _starting_with(words: Strings, prefix: str, analyzer: Analyzer) -> Int64Array:
    """The places of the sorted words that begin with the prefix, once accents are folded."""
    accented: dict[str, list[tuple[str, str]]] = {}
    if not analyzer.is_plain:
        (prefix,) = without_accents([prefix], analyzer.language)
        accented = _accented_letters(analyzer.language)
    places = [np.empty(0, np.int64)]
    # Each branch is one way to spell a beginning of the prefix, with the words that have it.
    branches = [("", prefix, range(len(words)))]
    while branches:
        spelt, rest, span = branches.pop()
        if not rest:
            places.append(np.arange(span.start, span.stop))
            continue
        for letter, plain, narrower in _next_letters(words, span, spelt, rest[0], accented):
            # A letter may stand for two, as æ does, of which the prefix may have only the first.
            if narrower and plain.startswith(rest[: len(plain)]):
                branches.append((spelt + letter, rest[len(plain) :], narrower))
    return np.concatenate(places)


def _next_letters(
    words: Strings, span: range, spelt: str, wanted: str, accented: dict[str, list[tuple[str, str]]]
) -> Iterator[tuple[str, str, range]]:
    """Each way to write the wanted letter next, what it folds to, and the words that go on so."""
    yield wanted, wanted, _between(words, span, spelt + wanted, spelt + wanted)
    if wanted in accented:
        outside_ascii = _between(words, span, spelt + _FIRST_OUTSIDE_ASCII, spelt)
        for letter, plain in accented[wanted] if outside_ascii else ():
            yield letter, plain, _between(words, outside_ascii, spelt + letter, spelt + letter)


def _between(words: Strings, span: range, first: str, last: str) -> range:
    """The part of a span from the word `first` to the last that begins with `last`."""
    start = bisect_left(words, first, span.start, span.stop)
    if start == span.stop or not words[start].startswith(last):
        return range(0)
    return range(start, bisect_left(words, last + _LAST_CHARACTER, start, span.stop))


@cache
def _accented_letters(language: str) -> dict[str, list[tuple[str, str]]]:
    """For each plain letter, the small letters whose folding starts with it, and that folding."""
    letters = [letter for letter in map(chr, range(FOLDED_CODE_POINTS)) if letter == letter.lower()]
    accented: dict[str, list[tuple[str, str]]] = {}
    for letter, plain in zip(letters, without_accents(letters, language), strict=True):
        if plain and plain != letter:
            accented.setdefault(plain[0], []).append((letter, plain))
    return accented
