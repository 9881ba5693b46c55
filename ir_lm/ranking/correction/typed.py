"""The words of a typed query that may be mended, and the query with some of them replaced."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from ir_lm.analysis import Analyzer
from ir_lm.ranking.box.search_box import SearchBox
from ir_lm.ranking.box.syntax import CONNECTIVES, QUOTATION_MARKS
from ir_lm.ranking.correction.lexicon import LONGEST
from ir_lm.ranking.query.queries import Operators
from ir_lm.strings import Strings

# Numbers, addresses, paths, options and names in code are not words of any language.
_NOT_PROSE = re.compile(r"(?<!\S)(?:--|\S*?(?:[\d_@\\]|://|\w\.\w))\S*")
_POSSESSIVES = ("'s", "’s", "'S", "’S")
_INDRI_SYNTAX = re.compile(r"#term\s*\([^)]*\)|#\w+|\w+:(?=\S)|(?<=\S)\.\w+(?:[.,]\w+)*")


class Slot(NamedTuple):
    """One word of a query."""

    start: int
    end: int
    term: str
    word: str
    """As the index would spell it, or empty if it is to stay as it is."""


class Mend(NamedTuple):
    """The words that take the place of some characters of a query."""

    start: int
    end: int
    words: tuple[str, ...]


def slots_of(query: str, box: SearchBox, operators: Operators) -> list[Slot]:
    """The words of a query in order, without its operators."""
    analyzer = box.reader.analyzer
    text = _without_syntax(query, box, operators)
    is_fixed = bytearray(len(text))
    for piece in _NOT_PROSE.finditer(text):
        is_fixed[piece.start() : piece.end()] = b"\1" * len(piece[0])
    words = analyzer.typed_words(text)

    # The user's list of synonyms vouches for its words, and so does a known form for its parts.
    fixed = {place for start, stop, _ in box.synonym_spans(text) for place in range(start, stop)}
    for place, word in enumerate(words):
        if word.joined and box.snapshot.look_up(Strings.of([word.joined.term])).df[0]:
            fixed.update(range(place, place + word.joined.parts))
        if place and word.start < words[place - 1].end:
            # Words overlap in a script that is indexed as n-grams.
            fixed.update((place - 1, place))

    slots = []
    for place, (start, end, term, is_function_word, _) in enumerate(words):
        may_change = term and not (is_function_word or is_fixed[start] or place in fixed)
        if text.endswith(_POSSESSIVES, start, end):
            end -= len("'s")
        slots.append(Slot(start, end, term, _tidy(text[start:end], analyzer) if may_change else ""))
    return slots


def spaced_pairs(query: str, slots: Sequence[Slot]) -> dict[int, tuple[str, str]]:
    """Each two words of letters with only a space between them, by the place of the first."""
    pairs = {}
    for place, (first, second) in enumerate(pairwise(slots)):
        left, _, right = query[first.start : second.end].lower().partition(" ")
        if left.isalpha() and right.isalpha():
            pairs[place] = (left, right)
    return pairs


def mended(query: str, mends: Iterable[Mend], language: str) -> str:
    """The query with the mends made, in the capitals of what they replace."""
    for start, end, words in sorted(mends, reverse=True):
        typed = query[start:end]
        text = " ".join(_unfolded(word, typed) for word in words)
        if len(words) > 1 and query[start - 1 : start] in ("+", "-", ":"):
            # The sign or the field is for both of the words that were run together.
            text = f'"{text}"' if _has_operator_before(query, start) else text
        query = query[:start] + _in_capitals_of(typed, text, language) + query[end:]
    return query


def _has_operator_before(query: str, start: int) -> bool:
    """Whether the sign or colon before a word is an operator, and not a hyphen or in a phrase."""
    is_hyphen = query[start - 1] != ":" and query[max(start - 2, 0) : start - 1].isalnum()
    marks_before = sum(query.count(mark, 0, start) for mark in QUOTATION_MARKS)
    return not is_hyphen and marks_before % 2 == 0


def _without_syntax(query: str, box: SearchBox, operators: Operators) -> str:
    """The query with spaces in place of its operators and its prefixes."""
    if operators is True:
        return _INDRI_SYNTAX.sub(lambda found: " " * len(found[0]), query)
    boxed = box.read(query) if operators else None
    if boxed is None:
        return query
    characters = [" "] * len(query)
    for kind, start, end, _ in boxed.tree.stretches():
        if kind != "prefix":
            characters[start:end] = boxed.text[start:end]
    return "".join(characters)


def _tidy(typed: str, analyzer: Analyzer) -> str:
    """A word as the index would spell it, or nothing unless it is a few letters or more."""
    if typed.isascii() and analyzer.language != "tr":
        word = typed.lower()
    else:
        word = analyzer.tidier.tidy_text(typed if analyzer.language == "tr" else typed.lower())
    is_letters = word.isalpha() or all(unicodedata.category(one)[0] in "LM" for one in word)
    return word if is_letters and 1 < len(word) <= LONGEST else ""


def _unfolded(word: str, typed: str) -> str:
    """A word with what case folding took from it: a last sigma, and any ß that was typed."""
    for before in re.findall("(.)ß", typed.lower()):
        word = word.replace(f"{before}ss", f"{before}ß", 1)
    return word[:-1] + "ς" if word.endswith("σ") else word


def _in_capitals_of(typed: str, text: str, language: str) -> str:
    capitals = (text.replace("i", "İ") if language == "tr" else text).upper()
    if typed.isupper():
        # In capitals, these would be operators.
        return text if set(capitals.split()).intersection(CONNECTIVES) else capitals
    return capitals[0] + text[1:] if typed[0].isupper() else text
