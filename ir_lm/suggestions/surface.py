"""Words as people write them, for finding a typed phrase in stored text."""

from collections.abc import Iterator, Sequence

import regex

from ir_lm.analysis import Analyzer
from ir_lm.analysis.words import fold_turkish, normalize
from ir_lm.language.text.sentences import UNSPACED

LETTER = rf"[\w--[_{UNSPACED}]]"
"""A letter or digit of a script that puts spaces between its words."""

WORD = rf"(?:[{UNSPACED}]\p{{M}}*|{LETTER}++(?:['’]{LETTER}++)*+)"
"""One character of an unspaced script with its marks, or letters with any apostrophes inside."""

JOINER = r"(?:[\p{Zs}\t]++\n?[\p{Zs}\t]*+|\n[\p{Zs}\t]*+|[-‐‑])"
"""What may stand between two words of a phrase: spaces with at most one line break, or a hyphen."""

WORD_PATTERN = regex.compile(WORD, regex.V1)
JOINER_PATTERN = regex.compile(f"{JOINER}?", regex.V1)
PHRASE_PATTERN = regex.compile(f"{WORD}(?:{JOINER}?{WORD})*", regex.V1)

KEYWORD_PATTERN = regex.compile(r"\w++(?:['’]\w++)*+")
"""A typed keyword. Unlike `WORD`, it takes a whole run of an unspaced script."""

_INSIDE_WORD = regex.compile(f"(?<={LETTER}'?){LETTER}", regex.V1)
_GAP_BETWEEN_WORDS = regex.compile(f"{JOINER}?+(?!{_INSIDE_WORD.pattern})", regex.V1)
_CUT_INTO_NGRAMS = regex.compile(rf"[{UNSPACED}\p{{Hangul}}]", regex.V1)


def is_cut_into_ngrams(text: str) -> bool:
    """Whether the text has a script that is indexed as character n-grams, and not as words."""
    return _CUT_INTO_NGRAMS.search(text) is not None


def folded(text: str, analyzer: Analyzer) -> str:
    """The text in lower case and in one Unicode form, so that equal words are spelt alike."""
    if analyzer.language == "tr":
        text = fold_turkish(text)
    text = text.lower()
    if text.isascii():
        return text
    return normalize("NFKC", text).replace("’", "'")


def on_one_line(text: str) -> str:
    """The text with one space between its words, and none around them."""
    return " ".join(text.split())


def find_phrase(text: str, words: Sequence[str]) -> Iterator[int]:
    """Where each occurrence of the words ends in the text. The last word may be unfinished."""
    start = text.find(words[0])
    while start >= 0:
        if not _INSIDE_WORD.match(text, start):
            end = _end_of_words(text, start + len(words[0]), words[1:])
            if end is not None:
                yield end
        start = text.find(words[0], start + 1)


def _end_of_words(text: str, position: int, words: Sequence[str]) -> int | None:
    """Where the words end, if the text goes on with them from this position."""
    for word in words:
        gap = _GAP_BETWEEN_WORDS.match(text, position)
        if not gap or not text.startswith(word, gap.end()):
            return None
        position = gap.end() + len(word)
    return position
