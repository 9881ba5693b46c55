"""Where a text has its terms, for those who need more than the terms: queries and snippets."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple
from unicodedata import category

from ir_lm.analysis.compounds import find_words
from ir_lm.analysis.forms import in_characters
from ir_lm.analysis.reduction import Reducer, as_reducible
from ir_lm.analysis.tidying import Tidier
from ir_lm.strings import Strings

_CAPITAL_I = ord("I")
_NINE = ord("9")
_RUN = re.compile(r"[ws]+(?:['’]s(?![ws])|[+#]+)?")
_LONGEST_PAIRED = 200
"""Each word of a form is placed by itself, which would be slow in a very long one."""


class Occurrence(NamedTuple):
    """One term of a form, with the characters of the form that give it."""

    start: int
    end: int
    term: str
    covers: int = 0
    """How many parts it covers, if it is a joined form. They are the next that cover none."""
    is_function_word: bool = False
    has_symbols: bool = False
    """Whether it is one part with its symbols, as `__init__` is."""


class Joined(NamedTuple):
    """Another term for some words in a row, as `wifi` is for the two of `Wi-Fi`."""

    term: str
    parts: int
    """How many words it stands for."""
    is_exact: bool
    """Whether the parts alone are another word, as `net` is beside `.NET`."""


class TypedWord(NamedTuple):
    """What stands at one position of a typed text."""

    start: int
    end: int
    """With `start`, its characters in the text."""
    term: str
    """`GAP` for a stop word."""
    is_function_word: bool
    joined: Joined | None
    """The longest joined form that starts with this word. No two of them overlap."""


def occurrences_in(
    forms: list[bytes], tidier: Tidier, reducer: Reducer
) -> Iterator[tuple[Occurrence, ...]]:
    """The terms of each form."""
    # A form of ASCII letters and digits is its own word, unless it is a number with a unit, and
    # most queries have no other. The scan leaves a capital I to Turkish.
    simple = [
        form
        for form in forms
        if form.isalnum() and _CAPITAL_I not in form and (form[0] > _NINE or form.isdigit())
    ]
    words = list(map(bytes.decode, simple))
    in_form: dict[bytes, tuple[Occurrence, ...]] = {}
    for form, word, term in zip(simple, words, reducer.terms(words), strict=True):
        in_form[form] = (Occurrence(0, len(word), term, 0, word in reducer.function_words),)
    if len(simple) < len(forms):
        others = [form for form in forms if form not in in_form]
        in_form.update(zip(others, _by_all_steps(others, tidier, reducer), strict=True))
    return map(in_form.__getitem__, forms)


def _by_all_steps(
    forms: list[bytes], tidier: Tidier, reducer: Reducer
) -> Iterator[tuple[Occurrence, ...]]:
    written = b"\0".join([*forms, b""]).decode()
    tidy = tidier.tidy_text(written)
    packed = Strings.from_bytes(tidy.encode())
    found = find_words(packed, is_plain=tidier.is_plain)
    words = as_reducible(found.spellings)
    terms = reducer.terms(words)
    variants = reducer.variants(words, terms)
    edges = (found.edges if tidy.isascii() else in_characters(found.edges, packed.blob)).tolist()
    all_covers = found.covers.tolist()

    offset = 0
    spans = pairwise([0, *found.ends.tolist()])
    for form, tidy_form, span in zip(written.split("\0"), tidy.split("\0"), spans, strict=False):
        is_aligned = len(form) == len(tidy_form) and not tidier.is_plain
        occurrences = []
        for index in range(*span):
            start = edges[index][0] - offset
            end = edges[index][1] - offset
            if not is_aligned:
                start, end = _as_written(form, tidy_form, start, end)
            covers = all_covers[index]
            if index in variants and not covers:
                occurrences.append(Occurrence(start, end, variants[index].term, covers=1))
            is_function_word = not covers and words[index] in reducer.function_words
            has_symbols = covers == 1
            occurrences.append(
                Occurrence(start, end, terms[index], covers, is_function_word, has_symbols)
            )
        yield tuple(occurrences)
        offset += len(tidy_form) + 1


def _as_written(form: str, tidy_form: str, start: int, end: int) -> tuple[int, int]:
    """Where a word of a tidy form stands in the form itself, which may have another length.

    Tidying seldom adds or removes a run of letters, so the runs are paired in order. Otherwise the
    word is taken to be the whole form, without the punctuation round it.
    """
    if len(form) > _LONGEST_PAIRED:
        return 0, len(form)
    written = _runs(form)
    tidy = _runs(tidy_form)
    own = [place for place, (first, last) in enumerate(tidy) if first < end and start < last]
    if own and len(written) == len(tidy):
        return written[own[0]][0], written[own[-1]][1]
    return (written[0][0], written[-1][1]) if written else (0, len(form))


def _runs(text: str) -> list[tuple[int, int]]:
    """The start and end of each run of letters, digits and marks, with any 's or ++ after it."""
    masked = "".join("w" if one != "s" and category(one)[0] in "LNM" else one for one in text)
    return [run.span() for run in _RUN.finditer(masked)]


def as_typed_words(occurrences: Iterable[Occurrence], offset: int) -> Iterator[TypedWord]:
    """The words of one form, which starts at this character of its text."""
    joined = None
    # How many of the coming parts belong to a joined form that has been taken.
    covered = 0
    for start, end, term, covers, is_function_word, has_symbols in occurrences:
        if not covers:
            yield TypedWord(offset + start, offset + end, term, is_function_word, joined)
            joined = None
            covered = max(covered - 1, 0)
        elif term and not covered:
            joined = Joined(term, covers, has_symbols)
            covered = covers
