"""Cutting UTF-8 into surface forms: runs of word characters, or n-grams where no spaces are used.

This is the only step that sees every byte, so it does the least that it can. Normalising,
stopping and stemming happen later, once for each distinct form.

The scan puts ASCII in lower case where it lies, and lists the *edges* of the forms, which are the
byte offsets of each one's start and stop:

    text    "Ebb, flow"
    forms   ebb, flow
    edges   0, 3, 5, 9

Unless the splitting is plain, a form keeps whatever may join its parts or belong to them, so that
`wi-fi`, `3.14` and `c++` are one form each. It also goes on after a hyphen at the end of a line.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int64Array, UInt8Array, frozen
from ir_lm.jit import inline, kernel, signed, subroutine, unsigned
from ir_lm.strings.packed import PADDING, copy_string

END_OF_TEXT = b"\xff"
"""A form of its own after each text. UTF-8 never holds this byte."""

_BETWEEN_TEXTS = b" " + END_OF_TEXT + b" "

_HYPHEN = "[-\u00ad\u2010\u2011]"
_LINE_END = r"[ \t\r]*\n[ \t\r]*"
_SPACED_PIECE = re.compile(rf"(?:{_HYPHEN}{_LINE_END}(?=\S)|\S)+")
_BROKEN_WORD = re.compile(rf"({_HYPHEN})(?<=\S.){_LINE_END}(?=\S)")

# In `Alphabet.folded`, a byte that is in a form only in some places. No word character is as low.
_DEPENDS = 1
_DOT = ord(".")
_COMMA = ord(",")
_ASCII_HYPHEN = ord("-")
_NEWLINE = ord("\n")
_IS_WHITE_SPACE = np.array([byte in b" \t\r\n" for byte in range(256)])
_DIGITS = (ord("0"), ord("9"))
_SOFT_HYPHEN = (0xC2, 0xAD)

# The classes of character. The last two are of scripts that are written without spaces.
_WORD = 0
_SEPARATOR = 1
_MARK = 2
_WIDE_HYPHEN = 3
_EN_DASH = 4
_IDEOGRAPH = 5
_UNSPACED_LETTER = 6

_CODE_POINTS = {
    # Han, kana and Hangul.
    _IDEOGRAPH: "1100-115F 3005-3007 3041-3096 309D-309F 30A1-30FA 30FC-30FF 3105-318E 31F0-31FF "
    "3400-4DBF 4E00-9FFF A000-A48C AC00-D7A3 F900-FAFF FF66-FF9D 20000-3FFFF",
    # Thai, Lao, Myanmar and Khmer.
    _UNSPACED_LETTER: "0E01-0E2E 0E30-0E33 0E40-0E46 0E81-0EC6 0EDC-0EDF 1000-102A 1780-17B3",
    # What belongs to the character before it, so that decomposed text splits as composed text.
    _MARK: "0E31-0E31 0E33-0E3A 0E47-0E4E 0EB1-0EB1 0EB3-0EBC 0EC8-0ECE 102B-103E 1160-11FF "
    "17B4-17D3 3099-309A FE00-FE0F FF9E-FF9F",
    # Common punctuation. The rest is found in the forms, more slowly.
    _SEPARATOR: "2000-200B 2010-2018 201A-2029 202F-205F 3000-3003 3008-3011 30FB-30FB "
    "FF01-FF06 FF08-FF0F FF1A-FF1F",
}
# The table of classes ends with one `_WORD`, which stands for every later code point.
_CLASSIFIED_CODE_POINTS = 0x40001

# In UTF-8, a character's first byte tells its size, and each later byte adds six bits.
_FIRST_OF_THREE_BYTES = 0xE0
_FIRST_OF_FOUR_BYTES = 0xF0
_END_OF_TEXT_BYTE = END_OF_TEXT[0]
_SIX_BITS = 0x3F

# Bytes scanned at a time: few enough that they and their edges stay in the first cache.
_STRETCH_BYTES = 2048

# A character of three bytes ends up to two n-grams, and so is spelt out in up to five of them.
_MOST_SPELT_BYTES_PER_BYTE = 6


class Alphabet(NamedTuple):
    """The tables by which the scan tells word characters from others."""

    folded: UInt8Array
    """Each byte in lower case, or 0 if it separates words, or `_DEPENDS`."""
    classes: UInt8Array
    """The class of each code point of three or four bytes."""


@cache
def alphabet(*, dotless_i: bool, is_plain: bool) -> Alphabet:
    """The tables. With `dotless_i`, as in Turkish, a capital I is left for a later step."""
    folded = np.arange(256, dtype=np.uint8)
    for code in range(128):
        character = chr(code)
        is_in_words = character.isalnum() or character == "'"
        folded[code] = ord(character.lower()) if is_in_words else 0
    if dotless_i:
        folded[ord("I")] = ord("I")
    classes = np.full(_CLASSIFIED_CODE_POINTS, _WORD, np.uint8)
    for kind, ranges in _CODE_POINTS.items():
        for written in ranges.split():
            first, last = written.split("-")
            classes[int(first, 16) : int(last, 16) + 1] = kind
    if not is_plain:
        folded[list(b"_+#")] = list(b"_+#")
        folded[[_DOT, _COMMA, _ASCII_HYPHEN, _SOFT_HYPHEN[0]]] = _DEPENDS
        classes[[ord("\u2010"), ord("\u2011")]] = _WIDE_HYPHEN
        classes[ord("\u2013")] = _EN_DASH
    return Alphabet(frozen(folded), frozen(classes))


def spaced_pieces(text: str) -> list[str]:
    """The text cut at white space, but not in a word that a hyphen breaks at the end of a line.

    Each piece has the same forms alone as it has in the text.
    """
    return _SPACED_PIECE.findall(text) if "\n" in text else text.split()


def unbroken(text: str) -> str:
    """The text without the line breaks that follow a hyphen inside a word."""
    return _BROKEN_WORD.sub(r"\1", text)


def pack_texts(texts: Iterable[str]) -> UInt8Array:
    """The texts as one writable buffer for `find_forms`, each followed by END_OF_TEXT."""
    return pack_encoded(map(str.encode, texts))


def pack_encoded(texts: Iterable[bytes]) -> UInt8Array:
    """As `pack_texts`, for UTF-8. Python lets other threads run while it joins much of that."""
    return np.frombuffer(bytearray(_BETWEEN_TEXTS).join([*texts, bytes(PADDING)]), np.uint8)


def edge_buffer(data: UInt8Array) -> Int64Array:
    """Room for the most edges that the data could have. Only what is written takes memory."""
    return np.empty(len(data) * 3 // 2, np.int64)


def split(texts: Iterable[str], letters: Alphabet) -> list[list[bytes]]:
    """The forms of each text."""
    forms_by_text, _ = _split(pack_texts(texts), letters)
    return forms_by_text


def locate(texts: Sequence[str], letters: Alphabet) -> Iterator[Iterable[tuple[int, bytes]]]:
    """The forms of each text, each with the number of characters before it."""
    data = pack_texts(texts)
    forms_by_text, edges = _split(data, letters)
    starts = edges[: 2 * (sum(map(len, forms_by_text)) + len(texts)) : 2]
    if not all(map(str.isascii, texts)):
        starts = in_characters(starts, data)
    first_form = 0
    text_start = 0
    for text, forms in zip(texts, forms_by_text, strict=True):
        in_text = starts[first_form : first_form + len(forms)] - text_start
        yield zip(in_text.tolist(), forms, strict=True)
        first_form += len(forms) + 1
        text_start += len(text) + len(_BETWEEN_TEXTS)


def in_characters(offsets: Int64Array, data: UInt8Array) -> Int64Array:
    """How many characters come before each of these byte offsets in some UTF-8."""
    # Each byte of a character after its first begins with the bits 10.
    later_bytes = np.flatnonzero((data >> 6) == 0b10)
    return offsets - later_bytes.searchsorted(offsets)


def _split(data: UInt8Array, letters: Alphabet) -> tuple[list[list[bytes]], Int64Array]:
    """The forms of each packed text, and the edges of them all."""
    edges = edge_buffer(data)
    spelling = np.empty(_MOST_SPELT_BYTES_PER_BYTE * len(data), np.uint8)
    end = _spell_forms(data, letters.folded, letters.classes, edges, spelling)
    spelt_texts = spelling[:end].tobytes().split(END_OF_TEXT + b"\0")[:-1]
    return [forms.split(b"\0")[:-1] for forms in spelt_texts], edges


@inline
def _classify(data: UInt8Array, position: int, classes: UInt8Array) -> tuple[int, int]:
    """The class of the character that starts here, and its size unless it is a `_WORD`."""
    first = signed(data[position])
    if first < _FIRST_OF_THREE_BYTES or first == _END_OF_TEXT_BYTE:
        return signed(_WORD), 1
    code = (first & 0x0F) << 12
    code |= (data[position + 1] & _SIX_BITS) << 6
    code |= data[position + 2] & _SIX_BITS
    if first < _FIRST_OF_FOUR_BYTES:
        return signed(classes[code]), 3
    code = (code << 6) | (data[position + 3] & _SIX_BITS)
    return signed(classes[min(code, len(classes) - 1)]), 4


@inline
def _add_form(edges: Int64Array, edge_count: int, start: int, stop: int) -> int:
    """List one form's edges, and return how many edges there are."""
    edges[edge_count] = start
    edges[edge_count + 1] = stop
    return edge_count + 2


@subroutine
def _add_ngrams(
    data: UInt8Array, position: int, classes: UInt8Array, edges: Int64Array, edge_count: int
) -> tuple[int, int]:
    """Cut one run of an unspaced script. Returns where it ends, and how many edges there are.

    Ideographs give 1- and 2-grams, since one alone is often a word. Letters give 2- and 3-grams.
    """
    script, size = _classify(data, position, classes)
    following = script
    # Where the two characters before the current one start, if the run has them.
    previous = -1
    before_previous = -1
    while following == script:
        current = position
        # Step over the character and any marks that belong to it.
        following = signed(_MARK)
        while following == _MARK:
            position += size
            following, size = _classify(data, position, classes)
        if script == _UNSPACED_LETTER and before_previous >= 0:
            edge_count = _add_form(edges, edge_count, before_previous, position)
        if previous >= 0:
            edge_count = _add_form(edges, edge_count, previous, position)
        is_whole_run = previous < 0 and following != script
        if script == _IDEOGRAPH or is_whole_run:
            edge_count = _add_form(edges, edge_count, current, position)
        before_previous = previous
        previous = current
    return position, edge_count


@inline
def _starts_word(data: UInt8Array, position: int, folded: UInt8Array) -> bool:
    """Whether the byte here is always a word's."""
    return bool(folded[data[position]] > _DEPENDS and data[position] != _END_OF_TEXT_BYTE)


@inline
def _is_digit(byte: int) -> bool:
    """Whether this is an ASCII digit."""
    return _DIGITS[0] <= byte <= _DIGITS[1]


@subroutine
def _past_line_end(data: UInt8Array, position: int, folded: UInt8Array) -> int:
    """Where a word goes on after the hyphen that ends here: on the next line, or else here."""
    following = position
    line_ends = 0
    while _IS_WHITE_SPACE[data[following]]:
        line_ends += data[following] == _NEWLINE
        following += 1
    return following if line_ends == 1 and _starts_word(data, following, folded) else position


@subroutine
def _past_joiner(data: UInt8Array, position: int, is_in_form: bool, folded: UInt8Array) -> int:
    """Where the scan goes on if the byte here, which depends on its neighbours, is in a form.

    If it separates words, the result is `position`.
    """
    byte = data[position]
    following = position + 1
    if byte == _DOT:
        # A name may begin with a dot, as .NET does, but not with the last dot of an ellipsis.
        ends_ellipsis = position > 0 and data[position - 1] == _DOT
        is_kept = _starts_word(data, following, folded) and not ends_ellipsis
        return following if is_kept else position
    if byte == _COMMA:
        is_kept = is_in_form and _starts_word(data, following, folded)
        # The digits of other scripts are not told from their letters here.
        is_in_number = _is_digit(data[following]) or data[following] > 127
        return following if is_kept and is_in_number else position
    if byte == _SOFT_HYPHEN[0]:
        following += 1
        if data[position + 1] != _SOFT_HYPHEN[1] or not is_in_form:
            return following
    return _past_line_end(data, following, folded) if is_in_form else position


@subroutine
def find_forms(
    data: UInt8Array, position: int, letters: Alphabet, edges: Int64Array
) -> tuple[int, int]:
    """Fold a stretch of the data in place, and list the edges of its forms.

    Returns where to go on from, and the number of forms. Repeating a call changes nothing.
    """
    stop = min(position + _STRETCH_BYTES, len(data) - PADDING)
    edge_count = 0
    is_in_form = False
    while position < stop or is_in_form:
        byte = data[unsigned(position)]
        folded = letters.folded[byte]
        if byte >= _FIRST_OF_THREE_BYTES:
            kind, size = _classify(data, position, letters.classes)
            if kind == _WIDE_HYPHEN and is_in_form:
                position = _past_line_end(data, position + size, letters.folded)
                continue
            if kind == _EN_DASH:
                # It is a hyphen in IL–6, but not in 1990–1995 or London–Paris.
                follows_word = is_in_form and not _is_digit(data[position - 1])
                if follows_word and _is_digit(data[position + size]):
                    position += size
                    continue
                kind = signed(_SEPARATOR)
            if kind == _SEPARATOR or kind >= _IDEOGRAPH:
                # Either one ends the form before it.
                edges[edge_count] = position
                edge_count += is_in_form
                is_in_form = False
                if kind == _SEPARATOR:
                    position += size
                else:
                    position, edge_count = _add_ngrams(
                        data, position, letters.classes, edges, edge_count
                    )
                continue
        elif folded == _DEPENDS:
            following = _past_joiner(data, position, is_in_form, letters.folded)
            edges[edge_count] = position
            edge_count += (following > position) != is_in_form
            is_in_form = following > position
            position = max(following, position + 1)
            continue
        data[unsigned(position)] = folded
        # Written always and kept only at an edge: a branch here is mispredicted at every word.
        edges[unsigned(edge_count)] = position
        edge_count += (folded != 0) != is_in_form
        is_in_form = folded != 0
        position += 1
    return position, edge_count // 2


@kernel
def _spell_forms(
    data: UInt8Array,
    folded: UInt8Array,
    classes: UInt8Array,
    edges: Int64Array,
    spelling: UInt8Array,
) -> int:
    """Write every form of the data to `spelling`, each with a NUL. Returns the bytes written."""
    letters = Alphabet(folded, classes)
    position = 0
    form_count = 0
    while position < len(data) - PADDING:
        position, found = find_forms(data, position, letters, edges[2 * form_count :])
        form_count += found
    end = 0
    for form in range(form_count):
        start = edges[2 * form]
        length = edges[2 * form + 1] - start
        end = copy_string(data, start, length, spelling, end)
    return end
