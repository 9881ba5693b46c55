"""Where a text has its terms, for those who need more than the terms: queries and snippets."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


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
