"""Making forms tidy: nothing but words in one spelling, spaces, and the ASCII that joins words.

Most forms are tidy as the scan leaves them. The others are normalised by Unicode's rules, and have
their apostrophes and their numbers seen to. There are two ways to do that:

    form            full splitting    plain splitting
    «École»         école             école
    o’brien's       o'brien           o brien
    1,000           1000              (the scan has parted it)
    ۱۴۰۲            1402              ۱۴۰۲
    result¹         result-1          result1
"""

import re
import unicodedata
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ir_lm.analysis import languages
from ir_lm.analysis.words import fold_turkish, normalised, words_of_each
from ir_lm.strings import Strings

if TYPE_CHECKING:
    from regex import Match, Pattern

INNER_APOSTROPHE = "’"
"""Stands in a tidy form for an apostrophe at which its word must not be parted."""

RAISED_NUMBER = re.compile("[⁰¹²³⁴-⁹¼-¾⅐-⅞]+")
"""Superscripts and fractions, which normalising would glue to the word or number beside them."""

_LINE_BREAK = re.compile(r"[ \t\r\n]+")
_CONTRACTIONS = ("n't", "'ll", "'d", "'re", "'ve", "'m")
# An article or the like that has lost its vowel is a word of its own, as in l'école and dell'arte.
_ELISION = re.compile(r"^([cdjlmnst]|un|quest|\w*qu|\w*ll)'")
_ELIDING_LANGUAGES = ("ca", "fr", "it")

# Groups of two digits are India's, as in 1,00,000.
_GROUPED_BY_COMMAS = re.compile(r"(?<![0-9])(?<![0-9][.,])[1-9]\d{0,2}(,\d{2,3})*,\d{3}(?!,?\d)")
_GROUPED_BY_DOTS = re.compile(r"(?<![0-9])(?<![0-9][.,])[1-9]\d{0,2}(\.\d{3})+(?!\.?\d)")
_DECIMAL_COMMA = re.compile(r"(?<![0-9])(?<![0-9][.,])(\d+),(\d+)(?![.,]?\d)")

# Signs that have a stand-in in ASCII: hyphens, the musical sharp, and Arabic's marks in numbers.
_STAND_INS = {**dict.fromkeys("\u2010\u2011\u2013", "-"), "♯": "#", "\u066b": ".", "\u066c": ","}
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
# Hawaiian's glottal stop is mostly left out in typing. Uzbek's oʻ and gʻ are letters.
_GLOTTAL_STOP = re.compile("\u02bb(?<!g\u02bb)(?=[aeiouāēīōū])")
# Persian writes the parts of a word with a space of no width between them, or with none at all.
_HALF_SPACE = re.compile("\u200c(?<=[\u0620-\u06d3]\u200c)")
# Vowel points and chanting marks of Hebrew and Arabic, the stroke that stretches an Arabic word,
# and the stress marks of Cyrillic. Ordinary writing has none of them.
_POINTS = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670"
    "\u06d6-\u06ed]|[\u0300\u0301](?<=[\u0400-\u04ff].)"
)


class _TidyingPatterns(NamedTuple):
    outside_words: "Pattern[str]"
    with_apostrophe: "Pattern[str]"


@cache
def _patterns() -> _TidyingPatterns:
    # Imported late, since a query of plain ASCII words needs neither.
    import regex

    letter = r"[\p{L}\p{N}\p{M}]"
    return _TidyingPatterns(
        outside_words=regex.compile(r"[^\p{L}\p{N}\p{M}\0-\x7f]|(?<![\p{L}\p{M}])\p{M}+"),
        with_apostrophe=regex.compile(f"(?<!{letter}){letter}++(?:'{letter}++)+"),
    )


def without_points(text: str) -> str:
    """The text without the marks that only help a reader to say a word."""
    return _POINTS.sub("", text)


class Tidier:
    """Tidies forms for one analysis. Its `whole_words` are never parted at an apostrophe."""

    def __init__(
        self, language: str, stemmer: str, whole_words: frozenset[str], *, is_plain: bool
    ) -> None:
        self._language = language
        self._drops_possessives = stemmer in languages.ENGLISH_STEMMERS
        self._whole_words = whole_words
        self.is_plain = is_plain
        self._has_decimal_comma = language not in languages.WITH_DECIMAL_POINT
        # The scan leaves a capital I to Turkish, and a line break only after a hyphen.
        untidy = b"',I\n." if self._has_decimal_comma else b"',I\n"
        self._is_untidy = np.arange(256) > 127
        self._is_untidy[list(untidy)] = True

    def tidy(self, forms: Strings) -> Strings:
        """The tidy spelling of each of many forms. Only those that need it are decoded."""
        untidy_bytes = self._is_untidy.take(forms.blob[: forms.starts[-1]]).nonzero()[0]
        if not len(untidy_bytes):
            return forms
        is_untidy = np.zeros(len(forms), np.bool_)
        is_untidy[forms.starts.searchsorted(untidy_bytes.astype(np.uint32), "right") - 1] = True
        untidy = is_untidy.nonzero()[0]
        tidied = self.tidy_text(forms.take(untidy).to_bytes().decode())

        sources = np.arange(len(forms))
        sources[untidy] = len(forms) + np.arange(len(untidy))
        return Strings.from_bytes(forms.to_bytes() + tidied.encode()).take(sources)

    def tidy_text(self, forms: str) -> str:
        """The tidy spelling of forms that each end in NUL.

        They come as one text, since a pattern costs more to start than a form costs to read.
        """
        if self._language == "tr":
            forms = fold_turkish(forms)
        if self.is_plain:
            return self._with_apostrophes_mended(words_of_each(forms))
        return self._fully(forms)

    def _fully(self, text: str) -> str:
        if "\n" in text:
            text = _LINE_BREAK.sub("", text)
        if not text.isascii():
            text = _in_one_spelling(text)
        if self._has_decimal_comma:
            text = _GROUPED_BY_DOTS.sub(lambda number: number[0].replace(".", ""), text)
            text = _DECIMAL_COMMA.sub(r"\1.\2", text)
        elif "," in text:
            text = _GROUPED_BY_COMMAS.sub(lambda number: number[0].replace(",", ""), text)
        return self._with_apostrophes_mended(text)

    def _with_apostrophes_mended(self, text: str) -> str:
        if "'" not in text:
            return text
        mend = partial(_patterns().with_apostrophe.sub, self._mended)
        return "\0".join([mend(form) if "'" in form else form for form in text.split("\0")])

    def _mended(self, match: "Match[str]") -> str:
        """A word that has an apostrophe, with a space wherever that parts it for good."""
        word = match[0]
        # Closed up, we'll and she'd would be other words.
        is_contraction = self._language == "en" and word.endswith(_CONTRACTIONS)
        if word in self._whole_words or (is_contraction and not self.is_plain):
            return word.replace("'", INNER_APOSTROPHE)
        if self._drops_possessives:
            word = word.removesuffix("'s")
        if self.is_plain:
            return word.replace("'", " ")
        return _ELISION.sub(r"\1 ", word) if self._language in _ELIDING_LANGUAGES else word


def _in_one_spelling(text: str) -> str:
    """The text normalised, with ASCII digits, no points, and spaces for foreign punctuation."""
    for sign, stand_in in _STAND_INS.items():
        text = text.replace(sign, stand_in)
    text = RAISED_NUMBER.sub(_set_apart, text)
    text = without_points(normalised(_HALF_SPACE.sub("-", text)))
    text = _GLOTTAL_STOP.sub("", text)
    text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text)
    return _patterns().outside_words.sub(" ", text)


def _set_apart(number: re.Match[str]) -> str:
    """A raised number as a part of the word that it touches, as in m², or else as a word."""
    before = number.string[number.start() - 1 : number.start()]
    after = number.string[number.end() : number.end() + 1]
    return ("-" if before.isalpha() else " ") + number[0] + ("-" if after.isalpha() else " ")
