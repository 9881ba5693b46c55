"""Finding the few forms of a text that may give one of some terms, so that only they are analysed.

An English stemmer changes at most the last two letters of what it keeps, and writes only e, i, l or
y there: `happy` gives `happi`, `dying` gives `die`, and `possibility` gives `possibl`. So the rest
of a term, its *head*, starts a part of every form that gives it.
Punctuation is passed over, since `e-mail` gives `email`, and any letter outside ASCII is taken to
match, since `café` gives `cafe`.
"""

import re
from functools import lru_cache

import numpy as np

from ir_lm.analysis.forms import Alphabet, edge_buffer, find_forms, pack_texts
from ir_lm.arrays import Int64Array, UInt8Array
from ir_lm.jit import inline, is_worth_loading, kernel, unsigned
from ir_lm.strings.packed import PADDING, copy_string

_LETTERS_CHANGED = 2
_LETTERS_WRITTEN = "eily"
_LONGEST_HEAD = 8
_MOST_HEADS = 64
"""Each form is compared with each head, so the many terms of a prefix get shorter heads."""

_NOT_IN_HEAD = re.compile(r"’|[^\0-\x7f][^\0]*|[^a-z0-9\0]")
"""In terms with NUL between them: punctuation, and all from the first letter outside ASCII."""

_LETTERS = (ord("a"), ord("z"))
_DIGITS = (ord("0"), ord("9"))


@lru_cache(16)
def heads_of(terms: frozenset[str]) -> UInt8Array:
    """The heads of some terms of an English stemmer, or of none, each ended by NUL."""
    in_ascii = filter(None, _NOT_IN_HEAD.sub("", "\0".join(terms)).split("\0"))
    heads = {
        term[:-_LETTERS_CHANGED] + term[-_LETTERS_CHANGED:].rstrip(_LETTERS_WRITTEN) or term[0]
        for term in in_ascii
    }
    length = _LONGEST_HEAD
    while len(heads) > _MOST_HEADS:
        heads = {head[:length] for head in heads}
        length -= 1
    return np.frombuffer("\0".join([*heads, ""]).encode(), np.uint8)


def is_worth_sifting(text: str) -> bool:
    """Whether the sieve saves time. A process's first few texts are quicker without it."""
    return is_worth_loading(_sift, len(text))


def sift(text: str, letters: Alphabet, heads: UInt8Array) -> list[tuple[int, bytes]]:
    """The forms that may have one of the heads, each with the number of characters before it."""
    data = pack_texts([text])
    starts, spelling = _sift(data, letters.folded, letters.classes, heads, edge_buffer(data))
    # The last form is the mark that ends the text.
    return list(zip(starts.tolist()[:-1], spelling.tobytes().split(b"\0"), strict=False))


@inline
def _is_alphanumeric(byte: int) -> bool:
    """Whether this is a small letter or a digit of ASCII."""
    return _LETTERS[0] <= byte <= _LETTERS[1] or _DIGITS[0] <= byte <= _DIGITS[1]


@inline
def _is_later_byte(byte: int) -> bool:
    """Whether a byte is not its character's first. Those begin with the bits 10."""
    return byte >> 6 == 0b10


@inline
def _may_start_with(data: UInt8Array, start: int, stop: int, heads: UInt8Array) -> bool:
    """Whether the bytes from `start` may spell one of the heads."""
    wanted = 0
    while wanted < len(heads):
        for position in range(start, stop):
            byte = data[position]
            if byte == heads[wanted]:
                wanted += 1
            elif _is_alphanumeric(byte):
                break
            if heads[wanted] == 0 or byte > 127:
                return True
        while heads[wanted]:
            wanted += 1
        wanted += 1
    return bool(data[start] > 127)


@inline
def _passes(data: UInt8Array, start: int, stop: int, heads: UInt8Array, initials: int) -> bool:
    """Whether a part of a form may start with a head. `initials` has a bit for each first byte."""
    is_inside_part = False
    was_digit = False
    for place in range(start, stop):
        byte = data[unsigned(place)]
        is_digit = _DIGITS[0] <= byte <= _DIGITS[1]
        # A part may also start where digits meet letters, as in 5mg, or at a superscript.
        if not is_inside_part or is_digit != was_digit or byte > 127:
            is_possible = (initials >> (byte % 64)) & 1 or (byte > 127 and not _is_later_byte(byte))
            if is_possible and _may_start_with(data, place, stop, heads):
                return True
        is_inside_part = _is_alphanumeric(byte)
        was_digit = is_digit
    return False


@kernel
def _sift(
    data: UInt8Array, folded: UInt8Array, classes: UInt8Array, heads: UInt8Array, edges: Int64Array
) -> tuple[Int64Array, UInt8Array]:
    """The character at which each form that passes starts, and those forms, each with a NUL."""
    initials = 0
    for place in range(len(heads)):
        if place == 0 or heads[place - 1] == 0:
            initials |= 1 << (heads[place] % 64)

    letters = Alphabet(folded, classes)
    position = 0
    kept = 0
    size = 0
    while position < len(data) - PADDING:
        first = kept
        position, found = find_forms(data, position, letters, edges[2 * first :])
        for form in range(first, first + found):
            start = edges[2 * form]
            stop = edges[2 * form + 1]
            if _passes(data, start, stop, heads, initials):
                edges[2 * kept] = start
                edges[2 * kept + 1] = stop
                kept += 1
                size += stop - start + 1

    starts = np.empty(kept, np.int64)
    spelling = np.empty(size + PADDING, np.uint8)
    end = 0
    position = 0
    characters = 0
    for form in range(kept):
        start = edges[2 * form]
        for place in range(position, start):
            characters += not _is_later_byte(data[unsigned(place)])
        position = start
        starts[form] = characters
        end = copy_string(data, start, edges[2 * form + 1] - start, spelling, end)
    return starts, spelling[:end]
