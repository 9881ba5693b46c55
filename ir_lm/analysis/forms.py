"""Cutting UTF-8 into surface forms: runs of word characters, or n-grams where no spaces are used.

This is the only step that sees every byte, so it does the least that it can. Normalising,
stopping and stemming happen later, once for each distinct form.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array, frozen
from ir_lm.jit import inline, kernel, subroutine
from ir_lm.strings.packed import PADDING, copy_string

END_OF_TEXT = b"\xff"
"""A form of its own after each text. UTF-8 never holds this byte."""

_WORD, _SEPARATOR, _MARK, _IDEOGRAPH, _LETTER = range(5)
_RANGES = {
    # Han, kana and Hangul.
    _IDEOGRAPH: "1100-115F 3005-3007 3041-3096 309D-309F 30A1-30FA 30FC-30FF 3105-318E 31F0-31FF "
    "3400-4DBF 4E00-9FFF A000-A48C AC00-D7A3 F900-FAFF FF66-FF9D 20000-3FFFF",
    # Thai, Lao, Myanmar and Khmer.
    _LETTER: "0E01-0E2E 0E30-0E33 0E40-0E46 0E81-0EC6 0EDC-0EDF 1000-102A 1780-17B3",
    # What belongs to the character before it, so that decomposed text splits as composed text.
    _MARK: "0E31-0E31 0E33-0E3A 0E47-0E4E 0EB1-0EB1 0EB3-0EBC 0EC8-0ECE 102B-103E 1160-11FF "
    "17B4-17D3 3099-309A FE00-FE0F FF9E-FF9F",
    # Common punctuation. The rest is found in the forms, more slowly.
    _SEPARATOR: "2000-200B 2010-2018 201A-2029 202F-205F 3000-3003 3008-3011 30FB-30FB "
    "FF01-FF06 FF08-FF0F FF1A-FF1F",
}
_FIRST_OF_THREE_BYTES = 0xE0
_STRETCH = 2048


class Alphabet(NamedTuple):
    folded: Array
    """Each byte in lower case, or 0 if it separates words."""
    classes: Array
    """The class of each code point of three or four bytes."""


@cache
def alphabet(*, dotless_i: bool) -> Alphabet:
    folded = np.arange(256, dtype=np.uint8)
    for code in range(128):
        character = chr(code)
        folded[code] = ord(character.lower()) if character.isalnum() or character == "'" else 0
    if dotless_i:
        folded[ord("I")] = ord("I")
    classes = np.zeros(0x40001, np.uint8)
    for kind, ranges in _RANGES.items():
        for first, last in (each.split("-") for each in ranges.split()):
            classes[int(first, 16) : int(last, 16) + 1] = kind
    return Alphabet(frozen(folded), frozen(classes))


def pack_texts(texts: Iterable[str]) -> Array:
    """The texts as one writable buffer, in the layout that `find_forms` reads."""
    encoded = list(map(str.encode, texts))
    encoded.append(bytes(PADDING))
    return np.frombuffer(bytearray(b" " + END_OF_TEXT + b" ").join(encoded), np.uint8)


def edge_buffer(data: Array) -> Array:
    """Room for the most forms that the data could hold. Only what is written takes memory."""
    return np.empty(len(data) * 3 // 2, np.int64)


@inline
def _classify(data: Array, at: int, classes: Array) -> tuple[Any, int]:
    """The class of the character that starts here, and its size if it has a class."""
    first = np.int64(data[at])
    if first < _FIRST_OF_THREE_BYTES or first == 0xFF:
        return np.int64(_WORD), 1
    code = (first & 0x0F) << 12 | (data[at + 1] & 0x3F) << 6 | data[at + 2] & 0x3F
    if first < 0xF0:
        return np.int64(classes[code]), 3
    return np.int64(classes[min(code << 6 | data[at + 3] & 0x3F, len(classes) - 1)]), 4


@subroutine
def _add_ngrams(data: Array, at: int, classes: Array, edges: Array, found: int) -> tuple[int, int]:
    """Cut one run of an unspaced script, each character keeping its marks.

    Ideographs give 1- and 2-grams, since one alone is often a word. Letters give 2- and 3-grams.
    """
    script, size = _classify(data, at, classes)
    kind, before_last, last = script, -1, -1
    while kind == script:
        start, kind = at, np.int64(_MARK)
        while kind == _MARK:
            at += size
            kind, size = _classify(data, at, classes)
        if script == _LETTER and before_last >= 0:
            edges[found], edges[found + 1], found = before_last, at, found + 2
        if last >= 0:
            edges[found], edges[found + 1], found = last, at, found + 2
        if script == _IDEOGRAPH or (last < 0 and kind != script):
            edges[found], edges[found + 1], found = start, at, found + 2
        before_last, last = last, start
    return at, found


@subroutine
def find_forms(data: Array, at: int, letters: Alphabet, edges: Array) -> tuple[int, int]:
    """Fold a stretch of the data in place, and note where each form starts and ends.

    Returns where to go on from, and the number of forms. Repeating a call changes nothing.
    """
    stop = min(at + _STRETCH, len(data) - PADDING)
    found, inside = 0, False
    while at < stop or inside:
        byte = data[np.uint64(at)]
        if byte >= _FIRST_OF_THREE_BYTES:
            kind, size = _classify(data, at, letters.classes)
            if kind == _SEPARATOR or kind >= _IDEOGRAPH:
                edges[found] = at
                found, inside = found + inside, False
                if kind == _SEPARATOR:
                    at += size
                else:
                    at, found = _add_ngrams(data, at, letters.classes, edges, found)
                continue
        byte = letters.folded[byte]
        data[np.uint64(at)] = byte
        # Written always and kept only at a boundary: a branch here is mispredicted at every word.
        edges[np.uint64(found)] = at
        found += (byte != 0) != inside
        inside = byte != 0
        at += 1
    return at, found // 2


@kernel
def _spell_forms(data: Array, folded: Array, classes: Array, edges: Array, spelling: Array) -> int:
    at = found = end = 0
    while at < len(data) - PADDING:
        at, count = find_forms(data, at, Alphabet(folded, classes), edges[2 * found :])
        found += count
    for form in range(found):
        start = edges[2 * form]
        end = copy_string(data, start, edges[2 * form + 1] - start, spelling, end)
    return end


def split(texts: Iterable[str], letters: Alphabet) -> tuple[list[list[bytes]], Array]:
    """The forms of each text, and the byte offsets at which the first text's start and end."""
    data = pack_texts(texts)
    edges, spelling = edge_buffer(data), np.empty(6 * len(data), np.uint8)
    end = _spell_forms(data, letters.folded, letters.classes, edges, spelling)
    spelt = spelling[:end].tobytes().split(END_OF_TEXT + b"\0")
    return [forms.split(b"\0")[:-1] for forms in spelt[:-1]], edges
