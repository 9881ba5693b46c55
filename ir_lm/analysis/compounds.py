"""Finding the words of tidy forms: each part, and the joined forms that cover the parts.

Parts that have exactly one hyphen, dot, underscore or apostrophe between them make a *compound*.
So do a number and its unit, and a name and its version, with nothing between them. A compound gives
its parts, each two neighbours joined, and the whole. A part that has symbols of its own is also
given with them. Here is what some forms give, with the number of parts that each word covers:

    wi-fi           wi-fi (2), wi, fi
    os.path.join    os.path.join (3), os.path (2), os, path.join (2), path, join
    u.s.a           u.s.a (3), u, s, a
    5mg             5mg (2), 5, mg
    python3.11      python3.11 (2), python3 (1), python, 3.11
    __init__        __init__ (1), init
    .net            .net (1), net
    c++             c++                     C is another language, so it is no part of this
    3.14            3.14                    and nor are 3 and 14 parts of this number

Kernels do the work, since a large collection has about as many distinct compounds as words. In a
tidy form (see `tidying.py`), every character outside ASCII belongs to a word.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.analysis.tokens import MOST_COVERED
from ir_lm.arrays import BoolArray, Int64Array, UInt8Array
from ir_lm.jit import inline, kernel, signed, subroutine
from ir_lm.strings import Strings
from ir_lm.strings.packed import PADDING, copy_string

_DOT = ord(".")
_UNDERSCORE = ord("_")
_PLUS = ord("+")
_SHARP = ord("#")

_IS_JOINER = np.array([byte in b"-._'" for byte in range(256)])
_IS_DIGIT = np.array([bytes([byte]).isdigit() for byte in range(256)])
_IS_LETTER = np.array([bytes([byte]).isalnum() or byte > 127 for byte in range(256)])
"""Digits count as letters here."""
_IS_ALPHABETIC = _IS_LETTER & ~_IS_DIGIT

# A number with one of these, as in 19th or 1990s, is a word and has no unit. Each is two bytes.
_NUMBER_ENDINGS = tuple(int.from_bytes(it) for it in (b"st", b"nd", b"rd", b"th", b"s\0"))

# A part takes a byte or more and starts one joined form. Any other word has a symbol's or a point's
# byte, but for the whole, which the last part makes up for.
_MOST_WORDS_PER_BYTE = 2
_WORD_COLUMNS = 3


class Words(NamedTuple):
    """The words of some forms, in order. A joined form comes before the first of its parts."""

    spellings: Strings
    """Each word as it is written, so a joined form still has its hyphens or dots."""
    edges: Int64Array
    """A row for each word: the byte offsets of its start and stop, among all the forms."""
    covers: Int64Array
    """For each word, how many parts it covers, or 0 if it is a part itself."""
    ends: Int64Array
    """For each form, how many words there are up to its end."""


def find_words(forms: Strings, *, is_plain: bool) -> Words:
    """The parts and the joined forms of each of these tidy forms. Plain ones have no compounds."""
    ends = np.empty(len(forms), np.int64)
    rows, spelt = _find_words(forms.blob, is_plain, ends)
    return Words(Strings.from_bytes(spelt.tobytes()), rows[:, :2], rows[:, 2], ends)


def closed_up(words: Strings) -> str:
    """The words without what joins their parts, each with a NUL: `wi-fi` becomes `wifi`.

    Digits stay apart, since `10-15` is not `1015`.
    """
    closed = np.empty(len(words.blob), np.uint8)
    return closed[: _close_up(words.blob, words.starts[-1], closed)].tobytes().decode()


@inline
def _before(text: UInt8Array, position: int) -> int:
    """The byte before a position, or NUL at the start."""
    return text[position - 1] if position else 0


@inline
def _joins(text: UInt8Array, position: int) -> bool:
    """Whether the byte here joins the part before it to a part that starts right after it."""
    return bool(_IS_JOINER[text[position]] and _IS_LETTER[text[position + 1]])


@inline
def _is_between_digits(text: UInt8Array, position: int) -> bool:
    """Whether there is a digit on each side of the byte here."""
    return bool(_IS_DIGIT[_before(text, position)] and _IS_DIGIT[text[position + 1]])


@inline
def _is_point(text: UInt8Array, position: int) -> bool:
    """Whether there is a dot here that stands between digits."""
    return bool(text[position] == _DOT and _is_between_digits(text, position))


@inline
def _end_of_run(text: UInt8Array, position: int, belongs: BoolArray) -> int:
    """Where a run of the bytes that this table marks ends."""
    while belongs[text[position]]:
        position += 1
    return position


@subroutine
def _is_unit(text: UInt8Array, start: int, stop: int) -> bool:
    """Whether these bytes, which follow a number, may be its unit."""
    if start == stop or _end_of_run(text, start, _IS_ALPHABETIC) < stop:
        return False
    second = signed(text[start + 1]) if stop > start + 1 else 0
    return stop > start + 2 or (signed(text[start]) << 8 | second) not in _NUMBER_ENDINGS


@inline
def _goes_on(text: UInt8Array, stop: int) -> bool:
    """Whether the compound has another part after the one that stops here."""
    return _joins(text, stop) or bool(_IS_LETTER[text[stop - 1]] and _IS_LETTER[text[stop]])


@inline
def _next_part(text: UInt8Array, stop: int) -> int:
    """Where that part starts."""
    return stop if _IS_LETTER[text[stop]] else stop + 1


@subroutine
def _end_of_part(text: UInt8Array, start: int) -> int:
    """Where the part that starts here ends."""
    stop = _end_of_run(text, start, _IS_LETTER)
    end_of_digits = _end_of_run(text, start, _IS_DIGIT)
    if _is_point(text, stop):
        if end_of_digits < stop:
            # The last digits start a number, as in python3.11.
            while _IS_DIGIT[text[stop - 1]]:
                stop -= 1
            return stop
        # A number has one point. With more, as in a date or a version, they join parts.
        end = _end_of_run(text, stop + 1, _IS_DIGIT)
        has_more = _is_point(text, end) or (start > 0 and _is_point(text, start - 1))
        return stop if has_more else end
    if end_of_digits > start and _is_unit(text, end_of_digits, stop):
        return end_of_digits
    if stop == start + 1 and not _IS_DIGIT[text[start]]:
        # One letter and its symbols are a name of their own, as C++ and F# are.
        end = _end_of_symbols(text, stop)
        if end == stop + len("++") or text[stop] == _SHARP:
            return end
    return stop


@subroutine
def _end_of_symbols(text: UInt8Array, stop: int) -> int:
    """Where the plus signs or the sharp end that belong to the part which stops here."""
    if text[stop] == _PLUS and text[stop + 1] == _PLUS:
        return stop + 2
    # Between two parts, as in `a+b` or `page#top`, a single one belongs to neither.
    is_symbol = text[stop] == _PLUS or text[stop] == _SHARP
    return stop + 1 if is_symbol and not _IS_LETTER[text[stop + 1]] else stop


@subroutine
def _with_symbols(text: UInt8Array, start: int, stop: int) -> tuple[int, int]:
    """The edges of a part together with its own symbols, as in `.net`, `__init__` and `cd4+`."""
    first = start
    while _before(text, first) == _UNDERSCORE:
        first -= 1
    if first == start and _before(text, start) == _DOT:
        first -= 1
    if _IS_LETTER[_before(text, first)]:
        # Those stand between two parts.
        first = start
    last = _end_of_symbols(text, stop)
    if text[first] == _UNDERSCORE:
        last = stop
        while text[last] == _UNDERSCORE:
            last += 1
        if _IS_LETTER[text[last]]:
            # The underscores in front belong to a longer name.
            return start, stop
    return first, last


@inline
def _add_word(rows: Int64Array, count: int, start: int, stop: int, covers: int) -> int:
    """List one word, and return how many there are."""
    rows[count, 0] = start
    rows[count, 1] = stop
    rows[count, 2] = covers
    return count + 1


@subroutine
def _add_compound(text: UInt8Array, start: int, rows: Int64Array, count: int) -> tuple[int, int]:
    """List the words of the compound that starts here. Returns its end, and how many there are."""
    parts = 1
    end = _end_of_part(text, start)
    has_only_initials = end == start + 1
    while _goes_on(text, end):
        following = _next_part(text, end)
        has_only_initials = has_only_initials and following > end
        end = _end_of_part(text, following)
        has_only_initials = has_only_initials and end == following + 1
        parts += 1
    if 2 < parts <= MOST_COVERED:
        count = _add_word(rows, count, start, end, parts)
    # Two letters from within an acronym mean nothing, whereas 1.2 is part of the version 1.2.3.
    is_acronym = parts > 2 and has_only_initials and not _IS_DIGIT[text[end - 1]]

    while start < end:
        stop = _end_of_part(text, start)
        following = _next_part(text, stop)
        if stop < end and not is_acronym:
            count = _add_word(rows, count, start, _end_of_part(text, following), 2)
        first, last = _with_symbols(text, start, stop)
        if _IS_DIGIT[text[stop]] and _IS_LETTER[text[stop - 1]]:
            # A number's first digits may as well end a name, as in python3.11 and OAuth2.0.
            end_of_digits = _end_of_run(text, stop, _IS_DIGIT)
            if end_of_digits < _end_of_part(text, stop):
                last = end_of_digits
        if first < start or last > stop:
            count = _add_word(rows, count, first, last, 1)
        count = _add_word(rows, count, start, stop, 0)
        start = following
    return end, count


@kernel
def _find_words(
    text: UInt8Array, is_plain: bool, ends: Int64Array
) -> tuple[Int64Array, UInt8Array]:
    """Fill `ends`. Returns each word's start, stop and parts covered, and the words' bytes."""
    rows = np.empty((_MOST_WORDS_PER_BYTE * len(text), _WORD_COLUMNS), np.int64)
    count = 0
    position = 0
    for form in range(len(ends)):
        while text[position] != 0:
            if not _IS_LETTER[text[position]]:
                position += 1
            elif is_plain:
                stop = _end_of_run(text, position, _IS_LETTER)
                count = _add_word(rows, count, position, stop, 0)
                position = stop
            else:
                position, count = _add_compound(text, position, rows, count)
        position += 1
        ends[form] = count

    size = 0
    for word in range(count):
        size += rows[word, 1] - rows[word, 0] + 1
    spelt = np.empty(size + PADDING, np.uint8)
    written = 0
    for word in range(count):
        written = copy_string(text, rows[word, 0], rows[word, 1] - rows[word, 0], spelt, written)
    return rows[:count], spelt[:written]


@kernel
def _close_up(text: UInt8Array, size: int, closed: UInt8Array) -> int:
    """Copy `size` bytes, without the joiners between parts. Returns how many are left."""
    written = 0
    for position in range(size):
        is_inside = _joins(text, position) and _IS_LETTER[_before(text, position)]
        closed[written] = text[position]
        written += not is_inside or _is_between_digits(text, position)
    return written
