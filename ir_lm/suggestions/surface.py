"""Words as people write them, for finding a typed phrase in stored text."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import regex

from ir_lm.analysis import GAP, Analyzer
from ir_lm.analysis.accents import aligned_without_accents
from ir_lm.analysis.forms import unbroken
from ir_lm.analysis.tidying import RAISED_NUMBER, without_points
from ir_lm.analysis.words import fold_turkish, normalize
from ir_lm.language.text.sentences import UNSPACED

ADDED_WORDS = 4
"""The most words that a completion adds."""

_LETTER = rf"[\w--[_{UNSPACED}]]"
"""A letter or digit of a script that puts spaces between its words."""

_SPACE = r"(?:[\p{Zs}\t]++\n?+|\n)[\p{Zs}\t]*+(?!\n)"
"""Spaces with at most one line break. A blank line ends a phrase."""

_INSIDE_WORD = regex.compile(f"(?<={_LETTER}'?){_LETTER}", regex.V1)
_INSIDE_NAME = regex.compile(rf"{_INSIDE_WORD.pattern}|(?<={_LETTER}|_)[._]|(?<=\.)\.", regex.V1)
_CUT_INTO_NGRAMS = regex.compile(rf"[{UNSPACED}\p{{Hangul}}]", regex.V1)


class Patterns(NamedTuple):
    """What words and phrases look like under one way of splitting."""

    word: regex.Pattern[str]
    """One character of an unspaced script with its marks, or letters with what belongs to them."""
    keyword: regex.Pattern[str]
    """A typed keyword. Unlike `word`, it takes a whole run of an unspaced script."""
    joiner: regex.Pattern[str]
    """What may stand between two words of a phrase, which may be nothing."""
    gap: regex.Pattern[str]
    """A joiner that does not end inside a word."""
    phrase: regex.Pattern[str]
    next_words: regex.Pattern[str]
    """The words that a completion may add, each in the first group."""


def patterns_of(analyzer: Analyzer) -> Patterns:
    """The patterns that agree with how an index splits its text."""
    return _patterns(analyzer.is_plain)


@cache
def _patterns(is_plain: bool) -> Patterns:
    inside = "['’]"
    symbols = ""
    joiner = f"(?:{_SPACE}|[-‐‑])"
    if not is_plain:
        # These keep 3.14 and C++ whole, and make a phrase of os.path.join.
        inside = r"(?:['’]|(?<=\d)[.,](?=\d))"
        symbols = r"(?:\+\+|[+#](?!\w))?+"
        joiner = rf"(?:{_SPACE}|[-‐‑]|[._](?={_LETTER}))"
    word = rf"(?:[{UNSPACED}]\p{{M}}*|{_LETTER}++(?:{inside}{_LETTER}++)*+{symbols})"
    return Patterns(
        word=regex.compile(word, regex.V1),
        keyword=regex.compile(rf"\w++(?:{inside}\w++)*+{symbols}"),
        joiner=regex.compile(f"{joiner}?", regex.V1),
        gap=regex.compile(f"{joiner}?+(?!{_INSIDE_WORD.pattern})", regex.V1),
        phrase=regex.compile(f"{word}(?:{joiner}?{word})*", regex.V1),
        next_words=regex.compile(f"(?:{joiner}?({word})){{1,{ADDED_WORDS}}}", regex.V1),
    )


def is_cut_into_ngrams(text: str) -> bool:
    """Whether the text has a script that is indexed as character n-grams, and not as words."""
    return _CUT_INTO_NGRAMS.search(text) is not None


def content_terms(text: str, analyzer: Analyzer) -> list[str]:
    """The term at each position of the text, but for its stop words and function words."""
    if not analyzer.function_words:
        return [term for term in analyzer.positions(text) if term != GAP]
    return [word.term for word in analyzer.typed_words(text) if not word.is_function_word]


def folded(text: str, analyzer: Analyzer) -> str:
    """The text in lower case and in one Unicode form, so that equal words are spelt alike."""
    if analyzer.language == "tr":
        text = fold_turkish(text)
    text = text.lower()
    if not analyzer.is_plain and "\n" in text:
        text = unbroken(text)
    if text.isascii():
        return text
    if not analyzer.is_plain:
        # A note's number ends a phrase, as punctuation does.
        text = RAISED_NUMBER.sub("^", text)
    text = normalize("NFKC", text).replace("’", "'")
    return text if analyzer.is_plain else without_points(text)


def as_compared(folded_text: str, analyzer: Analyzer) -> str:
    """A folded text without the accents that the index ignores, with each character in place."""
    if analyzer.is_plain:
        return folded_text
    return aligned_without_accents(folded_text, analyzer.language)


def on_one_line(text: str) -> str:
    """The text with one space between its words, and none around them."""
    return " ".join(text.split())


def find_phrase(text: str, words: Sequence[str], patterns: Patterns) -> Iterator[int]:
    """Where each occurrence of the words ends in the text. The last word may be unfinished."""
    start = text.find(words[0])
    while start >= 0:
        if not _INSIDE_NAME.match(text, start):
            end = _end_of_words(text, start + len(words[0]), words[1:], patterns)
            if end is not None:
                yield end
        start = text.find(words[0], start + 1)


def _end_of_words(text: str, position: int, words: Sequence[str], patterns: Patterns) -> int | None:
    """Where the words end, if the text goes on with them from this position."""
    for word in words:
        gap = patterns.gap.match(text, position)
        if not gap or not text.startswith(word, gap.end()):
            return None
        position = gap.end() + len(word)
    return position
