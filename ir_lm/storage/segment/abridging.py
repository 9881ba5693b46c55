"""Leaving out of a text what its tokens already say, and putting it back.

Most words of a text begin with their terms, which the positions hold in order. So each is replaced
by a *mark* of one byte, which stands for the next token's term. With `*` for any mark:

    text        Tides turn daily, or ebb.
    terms       tide turn daili or ebb
    abridged    *s**y,**.

A mark's low bits say whether a space comes before the term, whether it has a capital, and whether
it lacks its last byte, as `dail` does. A term that is not found has the mark `_MISSING`. Joined
forms and gaps have none. UTF-8 never holds a mark's byte, so the rest of the text stays as it is.

Nothing here knows how the terms were made. A mark is written only where it gives the text's very
bytes, so terms that are unlike their words cost room, and never change the text.
"""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ir_lm.analysis.term_numbers import TextTerms
from ir_lm.analysis.tokens import parts_covered, term_of
from ir_lm.arrays import Int64Array, Matrix, UInt8Array, UInt16Array, UInt32Array
from ir_lm.jit import Bundle, borrow, inline, kernel, part, prefetch, signed, subroutine, unsigned
from ir_lm.jit.intrinsics import load_word, store_word
from ir_lm.storage.segment.token_codes import Tokens, takes_position, token_at
from ir_lm.strings.packed import PADDING, WORD_BYTES, StringArrays, compare, span, word_at

END = b"\xf6"
"""The byte that follows each text, whole or abridged."""

_END = END[0]
_MISSING = 0xF7
# The mark of a term that was found is this, plus any of the three bits after it.
_FOUND = 0xF8
_SPACED = 1
_CAPITAL = 2
_CLIPPED = 4

_GAP_TERM = 0
_SPACE = ord(" ")
_FIRST_LETTER = ord("A")
_NOT_ASCII = unsigned(0x80)
_CASE_BIT = 0x20
_EACH_BYTE = unsigned(0x0101010101010101)
_TOP_BITS = _NOT_ASCII * _EACH_BYTE
_NOWHERE = -1
_DISAGREES = -1

# Whole texts are written as MessagePack, from which one quick call makes all their strings.
_DECODER = msgspec.msgpack.Decoder(list[str])
_ARRAY = 0xDD
_STRING = 0xDB
_HEADER_BYTES = 5

_TELLING_BYTES = 3
"""Fewer bytes than this are often found by chance, inside another word."""

_REACH = 40
"""How far after the last term the next is sought. It must pass an ending, and a few stop words."""

_SURE_RUN = 4
"""So many terms found in a row show that the search is at the right place in the text."""

_TOKENS_AHEAD = 8
"""How far ahead a term's text is prefetched."""


class SegmentTerms(NamedTuple):
    """A segment's `Tokens`, and the `Strings` of its terms, as `expand` borrows them."""

    codes: UInt16Array
    escape_starts: UInt32Array
    escaped: UInt32Array
    blob: UInt8Array
    starts: UInt32Array


def abridge(texts: Iterable[bytes], terms: TextTerms) -> tuple[memoryview, Int64Array]:
    """Texts in UTF-8, abridged and each followed by END, and where they start.

    The starts have a row for each text and one for the end. The first column counts the abridged
    bytes, and the second the whole ones.
    """
    encoded = [*texts, bytes(PADDING)]
    starts = np.zeros((len(encoded), 2), np.int64)
    starts[1:, 1] = np.cumsum(np.fromiter(map(len, encoded[:-1]), np.int64) + len(END))
    text = np.frombuffer(END.join(encoded), np.uint8)
    # At worst no term is found, and each token adds its mark to the whole text.
    abridged = np.empty(len(text) + len(terms.tokens), np.uint8)
    strings = StringArrays(terms.strings.blob, terms.strings.starts)
    _abridge(text, strings, terms.tokens, terms.sizes, abridged, starts)
    return abridged.data, starts


@inline
def _capital_bit(word: int) -> int:
    """The bit that changes the case of a word's first letter: any in ASCII, and many others."""
    return unsigned(_CASE_BIT << 8 if word & _NOT_ASCII else _CASE_BIT)


@inline
def _copy(source: UInt8Array, start: int, length: int, target: UInt8Array, end: int) -> int:
    """Append some bytes at `end`, and return the new end. It may overwrite PADDING beyond that."""
    store_word(target, end, load_word(source, start))
    # The second word is copied even if it is not needed, since a branch would be mispredicted.
    store_word(target, end + WORD_BYTES, load_word(source, start + WORD_BYTES))
    for offset in range(2 * WORD_BYTES, length, WORD_BYTES):
        store_word(target, end + offset, load_word(source, start + offset))
    return end + length


@inline
def _has_mark(token: int) -> bool:
    """Whether a token gets a mark, as all but gaps and joined forms do."""
    return token != _GAP_TERM and not parts_covered(token)


@inline
def _has(mark: int, bit: int) -> int:
    """1 if the mark of a found term has this bit, and else 0. Kernels add it, and do not branch."""
    return signed((mark & bit) != 0)


@inline
def _find(text: UInt8Array, first: int, stop: int, terms: StringArrays, term: int) -> int:
    """Where a term first stands in a range, but for its capital and last byte; or `_NOWHERE`.

    No term holds END, so no match runs on into the next text.
    """
    start, length = span(terms.starts, term)
    needed = length - (length > _TELLING_BYTES)
    # The first eight bytes are compared as one word, and any others only if those agree.
    head = word_at(terms.blob, start, needed)
    all_but_case = ~_capital_bit(head)
    rest = needed - WORD_BYTES
    for at in range(first, stop):
        if (word_at(text, at, needed) ^ head) & all_but_case:
            continue
        # A very short term counts only at the start of a word.
        if at > first and length < _TELLING_BYTES and text[unsigned(at - 1)] >= _FIRST_LETTER:
            continue
        if rest <= 0 or not compare(
            text, at + WORD_BYTES, rest, terms.blob, start + WORD_BYTES, rest
        ):
            return at
    return _NOWHERE


@subroutine
def _find_run(
    text: UInt8Array, first: int, stop: int, terms: StringArrays, tokens: UInt32Array
) -> int:
    """Where the first `_SURE_RUN` of these terms first stand near each other, or `_NOWHERE`."""
    while first < stop:
        run_start = _NOWHERE
        found = 0
        at = first
        for token in tokens:
            if not _has_mark(signed(token)):
                continue
            # The first term may stand anywhere, but each of the others must follow closely.
            limit = min(at + _REACH, stop) if found else stop
            at = _find(text, at, limit, terms, signed(token))
            if at == _NOWHERE:
                break
            if not found:
                run_start = at
            found += 1
            if found == _SURE_RUN:
                return run_start
            at += 1
        if not found:
            break
        # The run broke off, so try the first term's next occurrence.
        first = run_start + 1
    return _NOWHERE


@inline
def _is_short_and_at(text: UInt8Array, at: int, terms: StringArrays, term: int) -> bool:
    """Whether a term has at most eight bytes, and stands unchanged at this very place."""
    start, length = span(terms.starts, term)
    is_same = word_at(text, at, length) == word_at(terms.blob, start, length)
    return is_same & (length <= WORD_BYTES)


@inline
def _mark_of(text: UInt8Array, read: int, at: int, terms: StringArrays, term: int) -> int:
    """The mark for a term that `_find` found `at` some place. All before `read` is spoken for."""
    start, length = span(terms.starts, term)
    is_spaced = (at > read) & (text[unsigned(max(at - 1, 0))] == _SPACE)
    # The first two bytes can differ only in the bit that makes a capital.
    opening = min(length, 2)
    is_capital = word_at(text, at, opening) != word_at(terms.blob, start, opening)
    ends_apart = text[unsigned(at + length - 1)] != terms.blob[unsigned(start + length - 1)]
    is_clipped = (length > _TELLING_BYTES) & ends_apart
    mark: int = _FOUND + _SPACED * is_spaced + _CAPITAL * is_capital + _CLIPPED * is_clipped
    return mark


@inline
def _far_reach(misses: int) -> int:
    """How far to seek the lost place after so many misses.

    It is `_REACH` times the largest power of two that divides them. So a search twice as wide is
    made half as often, which bounds the time even for a text that has none of its terms.
    """
    return _REACH * (misses & -misses)


@inline
def _abridge_text(
    text: UInt8Array,
    read: int,
    stop: int,
    terms: StringArrays,
    tokens: UInt32Array,
    abridged: UInt8Array,
    written: int,
) -> int:
    """Abridge the text from `read` to `stop`, which has these tokens. Returns the new `written`.

    Each term is sought just after the last. The bytes that lie between are copied, and then its
    mark is written. If terms keep being missed, the place is lost and is sought further on.
    """
    run = 0  # The terms found since the last miss.
    misses = 0  # The terms missed since the last sure run.
    for index in range(len(tokens)):
        coming = term_of(tokens[unsigned(min(index + _TOKENS_AHEAD, len(tokens) - 1))])
        prefetch(terms.blob, terms.starts[unsigned(coming)])
        term = signed(tokens[unsigned(index)])
        if not _has_mark(term):
            continue
        _, length = span(terms.starts, term)
        spaces = signed(text[unsigned(read)] == _SPACE)

        # Most terms need no search, and leave nothing to copy.
        if _is_short_and_at(text, read + spaces, terms, term):
            abridged[unsigned(written)] = _FOUND + _SPACED * spaces
            written += 1
            run += 1
            read += spaces + length
            continue

        at = _find(text, read + spaces, min(read + _REACH, stop), terms, term)
        if at == _NOWHERE:
            misses = misses + 1 if run < _SURE_RUN else 1
            run = 0
            if misses % _SURE_RUN == 0:
                far = min(read + _far_reach(misses), stop)
                at = _find_run(text, read, far, terms, part(tokens, index, len(tokens)))

        mark = _MISSING
        if at != _NOWHERE:
            mark = _mark_of(text, read, at, terms, term)
            written = _copy(text, read, at - _has(mark, _SPACED) - read, abridged, written)
            read = at + length - _has(mark, _CLIPPED)
            run += 1
        abridged[unsigned(written)] = mark
        written += 1
    # The rest of the text has its END.
    return _copy(text, read, stop - read, abridged, written)


@kernel
def _abridge(
    text: UInt8Array,
    terms: StringArrays,
    tokens: UInt32Array,
    sizes: UInt32Array,
    abridged: UInt8Array,
    starts: Matrix[Int64Array],
) -> None:
    """Fill `abridged` and the first column of `starts`. `sizes` counts each text's tokens."""
    first_token = 0
    for number in range(len(sizes)):
        own = part(tokens, first_token, first_token + signed(sizes[number]))
        first_token += len(own)
        for token in own:
            prefetch(terms.starts, token)
        written = starts[number, 0]
        read = starts[number, 1]
        stop = starts[number + 1, 1]
        starts[number + 1, 0] = _abridge_text(text, read, stop, terms, own, abridged, written)


def expand(
    segment: Bundle[SegmentTerms],
    abridged: bytes,
    first_row: int,
    bounds: UInt32Array,
    columns: Int64Array,
    size: int,
) -> list[str] | None:
    """Some of the abridged texts in whole, or None if their marks do not fit the tokens.

    A row has a text for each of the `columns`. From `first_row` on, one row is expanded for each
    row of field `bounds`. `size` is at least the number of bytes that they have, with their ENDs.
    """
    whole = np.empty(size + _HEADER_BYTES * (1 + len(bounds) * len(columns)) + PADDING, np.uint8)
    padded = np.frombuffer(abridged + bytes(WORD_BYTES), np.uint8)
    written = _expand(segment, padded, first_row, bounds, columns, whole)
    return None if written == _DISAGREES else _DECODER.decode(whole.data[:written])


@inline
def _put_header(whole: UInt8Array, start: int, kind: int, count: int) -> None:
    """Write what comes before a MessagePack array or string: its kind, and a big-endian count."""
    whole[start] = kind
    for place in range(1, _HEADER_BYTES):
        whole[start + place] = count >> (8 * (_HEADER_BYTES - 1 - place))


@inline
def _bytes_before_mark(word: int) -> int:
    """How many of a word's bytes come before the first that is END or a mark."""
    # Adding to the low seven bits of such a byte carries into its top bit, which is set as well.
    carried = (word & ~_TOP_BITS) + unsigned(0x100 - _END) * _EACH_BYTE
    return signed(trailing_zeros(carried & word & _TOP_BITS)) >> 3


@inline
def _next_marked(tokens: Tokens, index: int) -> tuple[int, int]:
    """The first term from `index` on that has a mark, and the index after it. A gap if none has."""
    term = _GAP_TERM
    while term == _GAP_TERM and index < len(tokens.codes):
        term = token_at(tokens, index) if takes_position(tokens, index) else _GAP_TERM
        index += 1
    return term, index


@inline
def _put_term(
    blob: UInt8Array, start: int, length: int, mark: int, whole: UInt8Array, written: int
) -> int:
    """Append so many bytes of a term, with its mark's space and capital. Returns the new end."""
    # The space is always written, and kept only if the mark has one.
    whole[unsigned(written)] = _SPACE
    written += _has(mark, _SPACED)
    head = load_word(blob, start)
    end = _copy(blob, start, length, whole, written)
    store_word(whole, written, head ^ (_capital_bit(head) * unsigned(_has(mark, _CAPITAL))))
    return end


@inline
def _expand_text(
    terms: SegmentTerms,
    index: int,
    abridged: UInt8Array,
    read: int,
    whole: UInt8Array,
    written: int,
) -> tuple[int, int]:
    """Expand the text whose tokens start at `index`. Returns the new `read` and `written`.

    The latter is `_DISAGREES` if the marks, the tokens or the room run out before the text's END.
    """
    tokens = Tokens(terms.codes, terms.escape_starts, terms.escaped)
    room = len(whole) - PADDING
    while read + WORD_BYTES <= len(abridged) and written < room:
        # The bytes before the next mark are copied as one word, since their number would be
        # mispredicted.
        word = load_word(abridged, read)
        store_word(whole, written, word)
        plain = _bytes_before_mark(word)
        read += plain
        written += plain
        if plain == WORD_BYTES:
            continue

        mark = signed(abridged[unsigned(read)])
        read += 1
        if mark == _END:
            return read, written
        term, index = _next_marked(tokens, index)
        if mark == _MISSING:
            continue
        start, length = span(terms.starts, term)
        length -= _has(mark, _CLIPPED)
        if term == _GAP_TERM or written + length >= room:
            break
        written = _put_term(terms.blob, start, length, mark, whole, written)
    return read, _DISAGREES


@kernel
def _expand(
    segment: Bundle[SegmentTerms],
    abridged: UInt8Array,
    first_row: int,
    bounds: Matrix[UInt32Array],
    columns: Int64Array,
    whole: UInt8Array,
) -> int:
    """Write the texts as a MessagePack array. Returns its size, or `_DISAGREES`."""
    terms = borrow(segment, 0, SegmentTerms)
    # Pass over the earlier rows, by counting their ENDs.
    read = 0
    texts_before = first_row * len(columns)
    while texts_before and read < len(abridged):
        texts_before -= abridged[unsigned(read)] == _END
        read += 1
    _put_header(whole, 0, _ARRAY, len(bounds) * len(columns))
    written = _HEADER_BYTES
    for row in range(len(bounds)):
        for column in columns:
            # A string's header comes first, but is written once its length is known.
            start = written + _HEADER_BYTES
            index = signed(bounds[row, column])
            read, written = _expand_text(terms, index, abridged, read, whole, start)
            if written == _DISAGREES:
                return _DISAGREES
            _put_header(whole, start - _HEADER_BYTES, _STRING, written - start)
    return written
