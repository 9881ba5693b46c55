"""Counts of phrases of any length, and Kay's questions about a corpus."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array, frozen
from ir_lm.errors import InputError
from ir_lm.language.model import checked_count, largest
from ir_lm.language.suffix import search
from ir_lm.language.suffix.array import common_prefixes, sort_suffixes
from ir_lm.language.suffix.search import Attested, Suffixes
from ir_lm.language.text.inputs import TextOrPath, Texts, each_text, one_phrase
from ir_lm.language.text.sentences import Splitter
from ir_lm.language.text.tokens import ABSENT, END, MAX_CELLS, START, check_bag_size
from ir_lm.language.text.vocabulary import Vocabulary, learn
from ir_lm.parameters import checked
from ir_lm.records import Text

_POSTINGS_CACHE_BYTES = 128 << 20


class Phrase(NamedTuple):
    text: str
    occurrences: int
    sentences: int
    """How many sentences hold all its words, in any order."""

    @property
    def merit(self) -> float:
        """Kay's figure of merit: how likely the string is, given the bag of its words."""
        return self.occurrences / self.sentences if self.sentences else 0.0


class Repeat(NamedTuple):
    text: str
    occurrences: int
    length: int


def index_suffixes(tokens: Array, words: int) -> Suffixes:
    word_rows = np.append(0, np.cumsum(np.bincount(tokens, minlength=words)))
    return Suffixes(tokens, sort_suffixes(tokens), frozen(word_rows))


class SuffixIndex:
    """A suffix array over sentences. No phrase runs from one sentence into the next."""

    def __init__(self, vocabulary: Vocabulary, suffixes: Suffixes) -> None:
        self.vocabulary, self.suffixes = vocabulary, suffixes
        self.sentences = int(suffixes.word_rows[START + 1] - suffixes.word_rows[START])
        remembered = _POSTINGS_CACHE_BYTES // (self.sentences // 8 + 256)
        self._postings = lru_cache(remembered)(self._read_postings)

    @classmethod
    def build(cls, texts: Texts, *, pretokenized: bool = False) -> "SuffixIndex":
        texts = each_text(texts, pretokenized=pretokenized)
        vocabulary, tokens = learn(texts, Splitter(pretokenized))
        return cls(vocabulary, index_suffixes(tokens, len(vocabulary)))

    def count(self, phrase: TextOrPath) -> int:
        """How often the phrase occurs. It may open with `<s>` and close with `</s>`."""
        return self._count(self._phrase_numbers(one_phrase(phrase)))

    def phrase(self, phrase: TextOrPath) -> Phrase:
        """A phrase's occurrences, the sentences that hold its words, and so its figure of merit."""
        phrase = one_phrase(phrase)
        numbers = self._phrase_numbers(phrase)
        distinct = np.unique(numbers)
        check_bag_size(len(distinct))
        holding = self.holders(distinct, np.arange(len(distinct))[None])
        text = " ".join(self.vocabulary.splitter.words(phrase))
        return Phrase(text, self._count(numbers), int(holding[0]))

    def repeats(
        self,
        n: int | None = None,
        *,
        min_length: int = 2,
        min_count: int = 2,
        longest: bool = False,
    ) -> list[Repeat]:
        """The maximal repeats: those that lose an occurrence when extended on either side.

        The most frequent come first, or the `longest`.
        """
        min_length = checked("the least length", min_length, 1, 2**31, whole=True)
        min_count = checked("the least count", min_count, 2, 2**31, whole=True)
        tokens, positions, _ = self.suffixes
        shared = common_prefixes(tokens, positions)
        found = search.maximal_repeats(self.suffixes, shared, min_length, min_count)
        counts, lengths = found[:, 1], found[:, 2]
        merit = lengths << 32 | counts if longest else counts << 32 | lengths
        best = largest(merit, len(found) if n is None else checked_count(n))
        return [
            Repeat(self._spell(row, length), count, length)
            for row, count, length in found[best].tolist()
        ]

    def maximal_strings(self, bag: TextOrPath) -> list[Phrase]:
        """The corpus strings that the bag can make and that are part of no other, best first."""
        numbers = self.vocabulary.numbers(one_phrase(bag))
        numbers = numbers[(numbers != START) & (numbers != END)]
        check_bag_size(len(numbers))
        words, counts = np.unique(numbers, return_counts=True)
        strings = self.attested(words, counts)
        if not strings.whole:
            raise InputError("the bag makes too many corpus strings to list; use fewer words")
        first = self.suffixes.tokens[self.suffixes.positions[strings.low]]
        plain = (strings.length > 0) & (first != START) & (strings.last != len(words))
        maximal = plain.copy()
        maximal[strings.parent[plain]] = maximal[strings.shortened[plain]] = False
        holding = self.string_holders(words, strings)
        phrases = [
            Phrase(
                self._spell(strings.low[string], strings.length[string]),
                int(strings.occurrences[string]),
                int(holding[string]),
            )
            for string in np.flatnonzero(maximal)
        ]
        return sorted(phrases, key=lambda phrase: (-phrase.merit, phrase.text))

    def attested(self, words: Array, counts: Array) -> Attested:
        columns = len(words) + 1
        return search.walk_bag(
            self.suffixes, np.append(words, END), np.append(counts, 1), MAX_CELLS // columns
        )

    def string_holders(self, words: Array, strings: Attested) -> Array:
        """For each string, the sentences that hold all its words. Markers are in all of them."""
        ancestors, members = np.arange(len(strings.last)), []
        for _ in range(strings.length[-1]):
            members.append(strings.last[ancestors])
            ancestors = strings.parent[ancestors]
        # Past a string's beginning the column is -1, which is the end marker's.
        return self.holders(np.append(words, END), np.stack(members, axis=1))

    def holders(self, words: Array, groups: Array) -> Array:
        """For each row of places in `words`, how many sentences hold all those words."""
        postings = np.array([self._postings(word) for word in words.tolist()])
        return search.count_holders(postings, np.ascontiguousarray(groups))

    def _read_postings(self, word: int) -> Array:
        """The sentences that hold a word, as a set of bits."""
        held = np.zeros(-(-self.sentences // 64) * 64, np.bool_)
        if word != ABSENT:
            low, high = self.suffixes.word_rows[word : word + 2]
            held[self._sentence_at[self.suffixes.positions[low:high]]] = True
        return np.packbits(held).view(np.uint64)

    @cached_property
    def _sentence_at(self) -> Array:
        return np.cumsum(self.suffixes.tokens == START, dtype=np.int32) - 1

    def _phrase_numbers(self, phrase: Text) -> Array:
        numbers = self.vocabulary.numbers(phrase)
        if not len(numbers):
            raise InputError("the phrase holds no words")
        return numbers

    def _count(self, numbers: Array) -> int:
        low, high = search.rows_of(self.suffixes, numbers)
        return int(high - low)

    def _spell(self, row: int, length: int) -> str:
        start = self.suffixes.positions[row]
        return " ".join(self.vocabulary.spell(self.suffixes.tokens[start : start + length]))
