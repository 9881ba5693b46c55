"""The spellings component: the collection's words before stemming, with how often each occurs.

The words are in sorted order, so those that begin alike lie together. Here the terms moon and tide
have the numbers 1 and 2, and the text is "Tides, moon, tide, tides":

    words_text, words_starts    ["moon", "tide", "tides"]
    word_terms                  [1, 2, 2]
    word_counts                 [1, 1, 2]

Which documents have a word is not stored, since that would take as much room as the postings. To
leave some documents out of the counts, their stored text is analysed again.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.analysis.stemmer import installed_release
from ir_lm.analysis.term_numbers import TermEncoder, WordCounts
from ir_lm.arrays import GenericArray, Int64Array, UInt32Array
from ir_lm.jit.workers import Workers
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.segment.component import (
    Checks,
    Component,
    ComponentContents,
    ComponentReader,
    ComponentWriter,
    all_below,
    are_starts,
)
from ir_lm.storage.segment.draft import SortedDraft
from ir_lm.storage.segment.postings.inversion import renumbering
from ir_lm.storage.segment.postings.reader import PostingsReader
from ir_lm.storage.segment.stored_text import StoredTextReader
from ir_lm.strings import Lookup, Strings
from ir_lm.strings.lookup import ABSENT
from ir_lm.strings.order import sorted_distinct

LONGEST_WORD = 128
"""In bytes. A longer one is no word of any language, and would be slow to sort."""

_MEMORY_PER_WORD = 100
"""About how many bytes it takes to sort a word, beside the copies of its text."""

_RECOUNTED_BYTES_AT_ONCE = 2**21
"""How much stored text is uncompressed at a time. Less would make more calls."""

_WORD_BITS = 32
_WORD_MASK = 2**_WORD_BITS - 1


class SpellingsReader(ComponentReader):
    """Reads a segment's words, which its methods give and take by their numbers."""

    @cached_property
    def words(self) -> Strings:
        """Every word, in sorted order."""
        file = self._file
        return Strings(file.read("words_text", np.uint8), file.read("words_starts", np.uint32))

    @cached_property
    def terms(self) -> UInt32Array:
        """The number of each word's term."""
        return self._file.read("word_terms", np.uint32)

    @cached_property
    def counts(self) -> Int64Array:
        """How often the segment's documents have each word, whether they are live or dead."""
        # The stored counts include the rows that were replaced even as the segment was built.
        dropped = _others(self._text.rows, self._file.settings["rows"])
        return self._stored_counts - self._count_in_rows(dropped)

    @property
    def analysis(self) -> dict[str, Any]:
        """The settings of the analyser that found the words."""
        return dict(self._file.settings["word_analysis"])

    @property
    def term_texts(self) -> Strings:
        """The terms that `terms` refers to."""
        return PostingsReader(self._file).terms.strings

    def of_terms(self, terms: Int64Array) -> tuple[Int64Array, Int64Array]:
        """The words of these terms end to end, and how many each term has. ABSENT has none."""
        starts = self._by_term.searchsorted(terms << _WORD_BITS)
        sizes = self._by_term.searchsorted((terms + 1) << _WORD_BITS) - starts
        shifts = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
        return self._by_term[shifts + np.arange(len(shifts))] & _WORD_MASK, sizes

    def count_in(self, documents: Int64Array) -> Int64Array:
        """How often these documents have each word. It reads them, or the others if fewer."""
        rows = np.sort(self._text.rows[documents])
        others = _others(rows, self._file.settings["rows"])
        if len(others) < len(rows):
            return self._stored_counts - self._count_in_rows(others)
        return self._count_in_rows(rows)

    def checks(self, documents: int, terms: int) -> Checks:
        """Check that each word has a count, and a term that exists."""
        yield "spellings", are_starts(self.words.starts, len(self.terms), len(self.words.blob))
        yield "spellings", len(self._stored_counts) == len(self.terms)
        yield "spellings", all_below(self.terms, terms)

    def merge_memory(self) -> int:
        """About how many bytes it takes to sort the words among those of other segments."""
        words = self._file.size_of("word_terms") // np.uint32().itemsize
        return 3 * self._file.size_of("words_text") + _MEMORY_PER_WORD * words

    @property
    def _stored_counts(self) -> UInt32Array:
        return self._file.read("word_counts", np.uint32)

    @cached_property
    def _text(self) -> StoredTextReader:
        return StoredTextReader(self._file)

    @cached_property
    def _by_term(self) -> Int64Array:
        """Each word's number with its term's above it, sorted."""
        return np.sort((self.terms.astype(np.int64) << _WORD_BITS) | np.arange(len(self.terms)))

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup.of(self.words)

    def _count_in_rows(self, rows: UInt32Array) -> Int64Array:
        counts = np.zeros(len(self.words), np.int64)
        if not (len(rows) and len(counts)):
            return counts
        # The stems are not used, so any release of the stemmer will do.
        settings = self.analysis | {"stemmer_version": installed_release()}
        encoder = TermEncoder(Analyzer.from_settings(settings, None), Workers(1))
        for group in self._text.read_in_groups(rows, _RECOUNTED_BYTES_AT_ONCE):
            for texts in group.fields.values():
                encoder.add([text for text in texts if isinstance(text, str)])
        found = encoder.finish().words
        numbers = self._lookup.find(found.words)
        np.add.at(counts, numbers[numbers != ABSENT], found.counts[numbers != ABSENT])
        return counts


class SpellingsWriter(ComponentWriter[SpellingsReader]):
    """Keeps the words that a draft's analysis counted, or those of merged documents."""

    def __init__(self, options: BuildOptions, workers: Workers) -> None:
        super().__init__(options, workers)
        self._merged: list[tuple[WordCounts, Strings]] = []
        """Each old segment's words, with the terms that they refer to."""
        self._analysis: dict[str, Any] = {}

    def merge(self, source: SpellingsReader, documents: Int64Array) -> None:
        """Take over the counts of these documents."""
        counted = WordCounts(source.words, source.terms, source.count_in(documents))
        self._merged.append((counted, source.term_texts))
        self._analysis = source.analysis or self._analysis

    def finish(self, draft: SortedDraft) -> ComponentContents:
        """The distinct words in order, with the term and the total count of each."""
        unsorted = draft.unsorted
        counted = unsorted.words or self._merged_words(unsorted.terms)
        terms = renumbering(draft.term_order, len(unsorted.terms))[counted.terms]
        is_short = np.diff(counted.words.starts) <= LONGEST_WORD
        # Term 0 stands for a stop word, and for a term that no document kept.
        kept = np.flatnonzero((terms != 0) & (counted.counts > 0) & is_short)
        words, numbers = sorted_distinct(counted.words.take(kept))
        word_terms = np.empty(len(words), np.uint32)
        word_terms[numbers] = terms[kept]
        arrays: dict[str, GenericArray] = {
            "words_text": words.blob,
            "words_starts": words.starts,
            "word_terms": word_terms,
            "word_counts": np.bincount(numbers, counted.counts[kept]).astype(np.uint32),
        }
        return ComponentContents(arrays, {"word_analysis": unsorted.analysis or self._analysis})

    def _merged_words(self, terms: Strings) -> WordCounts:
        """The words of all the old segments, with their terms' numbers among these."""
        lookup = Lookup.of(terms)
        words = []
        new_terms = [np.empty(0, np.uint32)]
        counts = [np.empty(0, np.int64)]
        for counted, old_terms in self._merged:
            words.append(counted.words)
            new_terms.append(lookup.find(old_terms).astype(np.uint32)[counted.terms])
            counts.append(counted.counts)
        return WordCounts(Strings.joined(words), np.concatenate(new_terms), np.concatenate(counts))


SPELLINGS = Component("spellings", SpellingsReader, SpellingsWriter)


def _others(rows: UInt32Array, count: int) -> UInt32Array:
    """The numbers below `count` that are not among the rows, in order."""
    is_other = np.ones(count, np.bool_)
    is_other[rows] = False
    return np.flatnonzero(is_other).astype(np.uint32)
