"""Counts of phrases of any length, and Kay's questions about a corpus.

The source is Martin Kay's note *Language Models* (2006).
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.errors import InputError
from ir_lm.language.model import checked_count
from ir_lm.language.selection import largest
from ir_lm.language.suffix.array import (
    SuffixArray,
    build_suffix_array,
    common_prefixes,
    count_phrase,
    pair_keys,
)
from ir_lm.language.suffix.attested import AttestedStrings, find_attested
from ir_lm.language.suffix.repeats import maximal_repeats
from ir_lm.language.suffix.sentence_sets import SentenceSets
from ir_lm.language.text.inputs import TextOrPath, Texts, each_text, one_phrase
from ir_lm.language.text.sentences import Splitter
from ir_lm.language.text.tokens import END, MAX_CELLS, START, check_bag_size
from ir_lm.language.text.vocabulary import ModelVocabulary, learn_vocabulary
from ir_lm.parameters import checked
from ir_lm.records import Text


class Phrase(NamedTuple):
    """A string of words, and what the corpus says of it."""

    text: str
    occurrences: int
    """How often the words occur together in this order."""
    sentences: int
    """How many sentences hold all its words, in any order."""

    @property
    def merit(self) -> float:
        """Kay's figure of merit: how likely the string is, given the bag of its words."""
        return self.occurrences / self.sentences if self.sentences else 0.0


class Repeat(NamedTuple):
    """A phrase that the corpus has more than once, with its count and its length in words."""

    text: str
    occurrences: int
    length: int


class SuffixIndex:
    """An index that counts a corpus's phrases, however long. None crosses a sentence's end.

    Make one with `build`, or take the `corpus` of a trained `NgramModel`.

    Examples
    --------
    >>> from ir_lm import SuffixIndex
    >>> corpus = SuffixIndex.build(["the cat sat", "the cat ran", "a cat saw the dog"])
    >>> corpus.phrase("the cat")
    Phrase(text='the cat', occurrences=2, sentences=3)
    >>> corpus.repeats()
    [Repeat(text='the cat', occurrences=2, length=2)]
    """

    def __init__(self, vocabulary: ModelVocabulary, suffixes: SuffixArray) -> None:
        self.vocabulary = vocabulary
        self.suffixes = suffixes
        self.sentence_sets = SentenceSets(suffixes)
        self.sentences = self.sentence_sets.sentences

    @classmethod
    def build(cls, texts: Texts, *, pretokenized: bool = False) -> "SuffixIndex":
        """Index a corpus.

        Parameters
        ----------
        texts
            Strings, lists of words, or the `Path` of a text file, a collection or an index.
        pretokenized
            Whether each line is a sentence that needs only to be split on white space.

        Returns
        -------
        SuffixIndex
            The index, in memory.
        """
        texts = each_text(texts, pretokenized=pretokenized)
        vocabulary, tokens = learn_vocabulary(texts, Splitter(pretokenized))
        return cls(vocabulary, build_suffix_array(tokens, len(vocabulary)))

    def count(self, phrase: TextOrPath) -> int:
        """Count a phrase.

        Parameters
        ----------
        phrase
            One or more words. It may open with `<s>` and close with `</s>`.

        Returns
        -------
        int
            How often it occurs.
        """
        return count_phrase(self.suffixes, self._phrase_numbers(one_phrase(phrase)))

    def phrase(self, phrase: TextOrPath) -> Phrase:
        """Work out Kay's figure of merit for a phrase.

        Parameters
        ----------
        phrase
            As for `count`.

        Returns
        -------
        Phrase
            Its `occurrences`, the `sentences` that hold its words, and their ratio, `merit`.
        """
        phrase = one_phrase(phrase)
        numbers = self._phrase_numbers(phrase)
        distinct = np.unique(numbers)
        check_bag_size(len(distinct))
        one_group = np.arange(len(distinct)).reshape(1, -1)
        sentences = self.sentence_sets.count_holding(distinct, one_group)[0]
        text = " ".join(self.vocabulary.splitter.words(phrase))
        return Phrase(text, count_phrase(self.suffixes, numbers), int(sentences))

    def repeats(
        self,
        n: int | None = None,
        *,
        min_length: int = 2,
        min_count: int = 2,
        longest: bool = False,
    ) -> list[Repeat]:
        """List the maximal repeats: those that lose an occurrence when extended on either side.

        Parameters
        ----------
        n
            How many to list. By default, all of them.
        min_length
            The fewest words in a repeat.
        min_count
            The fewest occurrences of a repeat.
        longest
            Whether the longest come first, in place of the most frequent.

        Returns
        -------
        list of Repeat
            Each one's `text`, `occurrences` and `length`.
        """
        min_length = checked("the least length", min_length, 1, 2**31, whole=True)
        min_count = checked("the least count", min_count, 2, 2**31, whole=True)
        lcp = common_prefixes(self.suffixes.tokens, self.suffixes.positions)
        repeats = maximal_repeats(self.suffixes, lcp, min_length, min_count)
        _, counts, lengths = repeats.T
        keys = pair_keys(lengths, counts) if longest else pair_keys(counts, lengths)
        best = largest(keys, len(repeats) if n is None else checked_count(n))
        return [
            Repeat(self._spell(row, length), count, length)
            for row, count, length in repeats[best].tolist()
        ]

    def maximal_strings(self, bag: TextOrPath) -> list[Phrase]:
        """List the corpus strings that a bag can make, and that lie inside no other such string.

        Parameters
        ----------
        bag
            Words in any order. A string may use each as often as the bag has it.

        Returns
        -------
        list of Phrase
            The strings, the highest in merit first.
        """
        numbers = self.vocabulary.numbers(one_phrase(bag))
        numbers = numbers[(numbers != START) & (numbers != END)]
        check_bag_size(len(numbers))
        words, counts = np.unique(numbers, return_counts=True)
        strings = self.attested(words, counts)
        if not strings.complete:
            raise InputError("the bag makes too many corpus strings to list; use fewer words")

        first_token = self.suffixes.tokens[self.suffixes.positions[strings.first_row]]
        end_column = len(words)
        unmarked = (
            (strings.length > 0) & (first_token != START) & (strings.last_column != end_column)
        )
        maximal = unmarked.copy()
        maximal[strings.parent[unmarked]] = False
        maximal[strings.shortened[unmarked]] = False

        sentences = self.sentences_holding(words, strings)
        phrases = []
        for string in np.flatnonzero(maximal):
            text = self._spell(strings.first_row[string], strings.length[string])
            phrases.append(Phrase(text, int(strings.occurrences[string]), int(sentences[string])))
        return sorted(phrases, key=lambda phrase: (-phrase.merit, phrase.text))

    def attested(self, words: Int64Array, counts: Int64Array) -> AttestedStrings:
        """The corpus strings of a bag, given its distinct words' numbers and their counts."""
        room = MAX_CELLS // (len(words) + 1)
        return find_attested(self.suffixes, np.append(words, END), np.append(counts, 1), room)

    def sentences_holding(self, words: Int64Array, strings: AttestedStrings) -> Int64Array:
        """For each attested string of the words, how many sentences hold all its words."""
        # Read every string's columns from its last word back. Past its first word they are ABSENT,
        # or -1, which picks the last column: the end marker, which every sentence holds.
        columns = []
        prefixes = np.arange(len(strings.length))
        for _ in range(strings.length[-1]):
            columns.append(strings.last_column[prefixes])
            prefixes = strings.parent[prefixes]
        return self.sentence_sets.count_holding(np.append(words, END), np.stack(columns, axis=1))

    def _phrase_numbers(self, phrase: Text) -> Int64Array:
        numbers = self.vocabulary.numbers(phrase)
        if not len(numbers):
            raise InputError("the phrase holds no words")
        return numbers

    def _spell(self, row: int, length: int) -> str:
        """The first words of a row's suffix."""
        start = self.suffixes.positions[row]
        return " ".join(self.vocabulary.spell(self.suffixes.tokens[start : start + length]))
