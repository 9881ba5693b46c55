"""Reducing words to their terms: stopping, stemming and folding accents, in the right order."""

from collections.abc import Callable
from typing import NamedTuple

from ir_lm.analysis.accents import without_accents
from ir_lm.analysis.compounds import closed_up
from ir_lm.analysis.tidying import INNER_APOSTROPHE
from ir_lm.strings import Strings

GAP = ""
"""Holds the position of a stop word."""


class Variant(NamedTuple):
    """A word as it is typed without accents, and the term that it then has."""

    word: str
    term: str


def as_reducible(spellings: Strings) -> list[str]:
    """The words that `find_words` gave, closed up, as a `Reducer` takes them."""
    return closed_up(spellings).replace(INNER_APOSTROPHE, "'").split("\0")[:-1]


class Reducer:
    """Gives each word its term, for one analysis.

    Parameters
    ----------
    stopwords, function_words
        The words that are removed, and those that are kept without being stemmed.
    stem
        Gives the stem of each of some words.
    folded_language
        The language whose spare accents are folded, or None to keep them all.
    stem_needs_accents
        Whether the stemmer knows some suffixes only by their accents.
    """

    def __init__(
        self,
        stopwords: frozenset[str],
        function_words: frozenset[str],
        stem: Callable[[list[str]], list[str]],
        *,
        folded_language: str | None,
        stem_needs_accents: bool,
    ) -> None:
        self.function_words = function_words
        self._stopwords = stopwords
        self._stem = stem
        self._language = folded_language
        self._stem_needs_accents = stem_needs_accents
        # Stemmed, function words would fall in with others, as `several` does with `severe`.
        self._unstemmed = function_words.union(self._folded(list(function_words)))

    def terms(self, words: list[str]) -> list[str]:
        """The term of each word, or a GAP for a stop word."""
        if not self._stopwords.isdisjoint(words):
            words = [GAP if word in self._stopwords else word for word in words]
        if self._stem_needs_accents:
            return self._folded(self._stems(words))
        # Folded first, résumé is stemmed as resume is.
        return self._stems(self._folded(words))

    def variants(self, words: list[str], terms: list[str]) -> dict[int, Variant]:
        """Those of the words that get another term when typed without accents, by their index.

        French `généralité` has the stem `général`, but `generalite` has `generalit`. A text gives
        both terms for such a word, so that either spelling finds the other.
        """
        if self._language is None or not self._stem_needs_accents:
            return {}
        unaccented = {}
        for index, word in enumerate(self._folded(words)):
            if word != words[index] and terms[index] != GAP:
                unaccented[index] = word
        their_terms = self.terms(list(unaccented.values()))
        return {
            index: Variant(word, term)
            for (index, word), term in zip(unaccented.items(), their_terms, strict=True)
            if term not in (GAP, terms[index])
        }

    def _folded(self, words: list[str]) -> list[str]:
        """The words without their accents, and without the apostrophe of a word like don't."""
        if self._language is None:
            return words
        text = "\0".join(words)
        if "n't" in text:
            words = text.replace("n't", "nt").split("\0")
        return words if text.isascii() else without_accents(words, self._language)

    def _stems(self, words: list[str]) -> list[str]:
        stems = self._stem(words)
        unstemmed = self._unstemmed
        if unstemmed.isdisjoint(words):
            return stems
        pairs = zip(words, stems, strict=True)
        return [word if word in unstemmed else stem for word, stem in pairs]
