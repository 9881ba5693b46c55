"""Finding the few forms of a text that may give one of some terms, so that only they are analysed.

An English stemmer changes at most the last two letters of what it keeps: `happy` gives `happi`, and
`dying` gives `die`. So the rest of a term, its *head*, starts a part of every form that gives it.
Punctuation is passed over, since `e-mail` gives `email`, and any letter outside ASCII is taken to
match, since `café` gives `cafe`.
"""

import re
from functools import lru_cache

from ir_lm.analysis.forms import Alphabet, edge_buffer, find_forms, in_characters, pack_texts
from ir_lm.arrays import Int64Array, UInt8Array, UInt32Array
from ir_lm.jit import inline, kernel
from ir_lm.strings import Strings
from ir_lm.strings.packed import PADDING, span

_LETTERS_CHANGED = 2
_LONGEST_HEAD = 8
_MOST_HEADS = 64
"""Each form is compared with each head, so the many terms of a prefix get shorter heads."""

_NOT_IN_HEAD = re.compile(r"’|[^\0-\x7f].*|[^a-z0-9]", re.DOTALL)
"""Punctuation, and all from the first letter outside ASCII."""

_LETTERS = (ord("a"), ord("z"))
_DIGITS = (ord("0"), ord("9"))


@lru_cache(16)
def heads_of(terms: frozenset[str]) -> Strings:
    """The heads of some terms of an English stemmer, or of none."""
    in_ascii = filter(None, (_NOT_IN_HEAD.sub("", term) for term in terms))
    heads = {term[:-_LETTERS_CHANGED] or term[0] for term in in_ascii}
    for length in range(_LONGEST_HEAD, 0, -1):
        if len(heads) > _MOST_HEADS:
            heads = {head[:length] for head in heads}
    return Strings.of(list(heads))


def sift(text: str, letters: Alphabet, heads: Strings) -> list[tuple[int, bytes]]:
    """The forms that may have one of the heads, each with the number of characters before it."""
    data = pack_texts([text])
    edges = edge_buffer(data)
    count = _sift(data, letters.folded, letters.classes, heads.blob, heads.starts, edges)
    starts = edges[: 2 * count : 2]
    folded = data.tobytes()
    spans = zip(starts.tolist(), edges[1 : 2 * count : 2].tolist(), strict=True)
    forms = [folded[start:stop] for start, stop in spans]
    if not text.isascii():
        starts = in_characters(starts, data)
    # The last form is the mark that ends the text.
    return list(zip(starts.tolist(), forms, strict=True))[:-1]


@inline
def _is_alphanumeric(byte: int) -> bool:
    """Whether this is a small letter or a digit of ASCII."""
    return _LETTERS[0] <= byte <= _LETTERS[1] or _DIGITS[0] <= byte <= _DIGITS[1]


@inline
def _may_start_with(
    data: UInt8Array, start: int, stop: int, heads: UInt8Array, head_starts: UInt32Array
) -> bool:
    """Whether the bytes from `start` may spell one of the heads."""
    for head in range(len(head_starts) - 1):
        wanted, length = span(head_starts, head)
        for position in range(start, stop):
            byte = data[position]
            if byte == heads[wanted]:
                wanted += 1
                length -= 1
            elif _is_alphanumeric(byte):
                break
            if length == 0 or byte > 127:
                return True
    return bool(data[start] > 127)


@kernel
def _sift(
    data: UInt8Array,
    folded: UInt8Array,
    classes: UInt8Array,
    heads: UInt8Array,
    head_starts: UInt32Array,
    edges: Int64Array,
) -> int:
    """Fold the data in place, and list the edges of the forms that pass. Returns how many do."""
    letters = Alphabet(folded, classes)
    position = 0
    kept = 0
    while position < len(data) - PADDING:
        first = kept
        position, found = find_forms(data, position, letters, edges[2 * first :])
        for form in range(first, first + found):
            start = edges[2 * form]
            stop = edges[2 * form + 1]
            for place in range(start, stop):
                is_inside_part = place > start and _is_alphanumeric(data[place - 1])
                # Each byte of a character after its first begins with the bits 10.
                if is_inside_part or data[place] >> 6 == 0b10:
                    continue
                if _may_start_with(data, place, stop, heads, head_starts):
                    edges[2 * kept] = start
                    edges[2 * kept + 1] = stop
                    kept += 1
                    break
    return kept
