"""Tokens in 16 bits each, of which any one can still be read on its own.

A segment's commonest terms have the lowest numbers, so nearly every token fits in 16 bits, and is
its own *code*. The other tokens are *escaped*: they are listed in full in a second array. The
tokens are cut into *stretches* of 256, and an escaped token's code says which of its stretch's
escaped tokens it is, and whether it is a rare term or a joined form.

    tokens           7   70000            3   wifi covering 2    5   6
    codes            7   FIRST_RARE + 0   3   FIRST_JOINED + 1   5   6
    escaped          70000, wifi covering 2
    escape_starts    0                                       where each stretch's begin in `escaped`

So a scan for a common term compares codes alone, and a token takes a position if and only if its
code is below `FIRST_JOINED`.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ir_lm.analysis.tokens import parts_covered, renumbered
from ir_lm.arrays import GenericArray, Matrix, UInt16Array, UInt32Array, frozen
from ir_lm.jit import inline, kernel, prefetch, signed, unsigned

_STRETCH_BITS = 8
_STRETCH = 1 << _STRETCH_BITS

FIRST_JOINED = 2**16 - _STRETCH
"""The codes from here up stand for joined forms."""

FIRST_RARE = FIRST_JOINED - _STRETCH
"""The codes from here up stand for escaped tokens, and those below are terms' numbers."""

SAME_NUMBERS: UInt32Array = np.empty(0, np.uint32)
"""As the `new_numbers` of terms, it leaves every term with the number that it has."""

TOKEN_ARRAYS = ("token_codes", "token_escape_starts", "escaped_tokens")
"""What a segment's file calls the parts of `Tokens`."""

_CODES_PER_CACHE_LINE = 32
_PREFETCHED_CACHE_LINES = 3
_USUAL_ESCAPES = 10
"""About how many tokens of a stretch are escaped, in a large segment of English."""


class Tokens(NamedTuple):
    """A segment's tokens. Kernels read them with `token_at`."""

    codes: UInt16Array
    escape_starts: UInt32Array
    escaped: UInt32Array

    @classmethod
    def stored(cls, arrays: Mapping[str, GenericArray]) -> "Tokens":
        """The tokens that `arrays` saved."""
        codes, escape_starts, escaped = (arrays[name] for name in TOKEN_ARRAYS)
        return cls(codes.view(np.uint16), escape_starts.view(np.uint32), escaped.view(np.uint32))

    def arrays(self) -> dict[str, GenericArray]:
        """The arrays to save."""
        return dict(zip(TOKEN_ARRAYS, self, strict=True))

    def escapes_agree(self) -> bool:
        """Whether each escaped code leads to the next of the escaped tokens."""
        if len(self.escape_starts) != _stretches(len(self.codes)):
            return False
        indices = np.flatnonzero(self.codes >= FIRST_RARE)
        entries = self.escape_starts[indices >> _STRETCH_BITS] + self.codes[indices] % _STRETCH
        return np.array_equal(entries, np.arange(len(self.escaped)))


def encode_tokens(
    tokens: UInt32Array, new_numbers: UInt32Array, *, in_place: bool = False
) -> Tokens:
    """Encode the tokens under their terms' new numbers. `in_place` overwrites their first half."""
    codes = tokens.view(np.uint16)[: len(tokens)] if in_place else np.empty(len(tokens), np.uint16)
    escape_starts = np.empty(_stretches(len(tokens)), np.uint32)
    # Only the entries that are written take memory.
    escaped = np.empty(len(tokens), np.uint32)
    count = _encode(tokens, new_numbers, codes, escape_starts, escaped)
    return Tokens(frozen(codes), frozen(escape_starts), frozen(escaped[:count]))


def _stretches(tokens: int) -> int:
    """How many stretches there are. The last may be empty, so even an end lies in one."""
    return (tokens >> _STRETCH_BITS) + 1


@kernel
def _encode(
    tokens: UInt32Array,
    new_numbers: UInt32Array,
    codes: UInt16Array,
    escape_starts: UInt32Array,
    escaped: UInt32Array,
) -> int:
    """Fill the last three arrays, and return how many tokens are escaped."""
    count = 0
    for stretch in range(len(escape_starts)):
        escape_starts[stretch] = count
        first = count
        start = stretch << _STRETCH_BITS
        for index in range(start, min(start + _STRETCH, len(tokens))):
            token = signed(tokens[unsigned(index)])
            if len(new_numbers):
                token = renumbered(token, new_numbers)
            # Every token is listed and only an escaped one kept, as a branch would be mispredicted.
            escaped[unsigned(count)] = token
            escape = (FIRST_JOINED if parts_covered(token) else FIRST_RARE) + count - first
            codes[unsigned(index)] = token if token < FIRST_RARE else escape
            count += token >= FIRST_RARE
    return count


@kernel
def decode_tokens(
    tokens: Tokens, bounds: Matrix[UInt32Array], new_numbers: UInt32Array, target: UInt32Array
) -> None:
    """Write the tokens from each row's first bound to its last, end to end, under new numbers."""
    written = 0
    for row in range(len(bounds)):
        for index in range(bounds[row, 0], bounds[row, -1]):
            token = token_at(tokens, index)
            target[unsigned(written)] = (
                renumbered(token, new_numbers) if len(new_numbers) else token
            )
            written += 1


@inline
def token_at(tokens: Tokens, index: int) -> int:
    """One token, as `analysis/tokens.py` describes it."""
    code = signed(tokens.codes[unsigned(index)])
    if code < FIRST_RARE:
        return code
    first = signed(tokens.escape_starts[unsigned(index >> _STRETCH_BITS)])
    return signed(tokens.escaped[unsigned(first + (code & (_STRETCH - 1)))])


@inline
def takes_position(tokens: Tokens, index: int) -> bool:
    """Whether a token is anything but a joined form."""
    return signed(tokens.codes[unsigned(index)]) < FIRST_JOINED


@inline
def prefetch_codes(tokens: Tokens, start: int) -> None:
    """Begin to load the first codes of a document, and the way to its escaped tokens."""
    for line in range(_PREFETCHED_CACHE_LINES):
        prefetch(tokens.codes, start + _CODES_PER_CACHE_LINE * line)
    prefetch(tokens.escape_starts, start >> _STRETCH_BITS)


@inline
def prefetch_escaped(tokens: Tokens, start: int) -> None:
    """Begin to load a document's escaped tokens, some time after `prefetch_codes`."""
    first = signed(tokens.escape_starts[unsigned(start >> _STRETCH_BITS)])
    prefetch(tokens.escaped, first)
    prefetch(tokens.escaped, first + _USUAL_ESCAPES)
