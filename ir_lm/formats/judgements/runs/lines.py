"""Formatting the lines of a run, which in Python would take longer than the search.

Each `_write_` function writes into `output` from `end`, and returns the new end.
"""

import math

import numpy as np

from ir_lm.arrays import Float64Array, UInt8Array
from ir_lm.jit import inline, kernel, unsigned

# A score's fraction is held as a multiple of 2^-59, which leaves room to multiply it by ten.
# That is exact, with a bit to spare, for scores between the two limits.
_FRACTION_BITS = 59
_ONE = 1 << _FRACTION_BITS
_SMALLEST_SCORE = 2.0**-6
_LARGEST_SCORE = 2.0**40

_NUMBER_BYTES = 48
"""Room for a line's rank and score, and the spaces before them."""
_DECLINED = -1
_SPACE, _MINUS, _POINT, _ZERO = b" -.0"


def run_lines(
    prefix: bytes, packed_ids: bytes, scores: Float64Array, suffix: bytes
) -> memoryview | None:
    """Lines of `prefix id rank score suffix`, or None if an id or a score needs more care."""
    size = len(packed_ids) + len(scores) * (len(prefix) + _NUMBER_BYTES + len(suffix))
    output = np.empty(size, np.uint8)
    # A read-only or strided array would compile the kernel again.
    scores = np.require(scores, requirements=["C_CONTIGUOUS", "WRITEABLE"])
    end = _write_lines(prefix, packed_ids, scores, suffix, output)
    return None if end == _DECLINED else output.data[:end]


@kernel
def _write_lines(
    prefix: bytes, ids: bytes, scores: Float64Array, suffix: bytes, output: UInt8Array
) -> int:
    """Write every line, or decline if a score is out of range or an id is empty or has a blank."""
    end = 0
    read = 0
    for row in range(len(scores)):
        size = abs(scores[row])
        if not (_SMALLEST_SCORE <= size < _LARGEST_SCORE or size == 0):
            return _DECLINED
        end = _write_bytes(prefix, output, end)

        id_start = read
        while read < len(ids) and ids[unsigned(read)] > _SPACE:
            end = _write_byte(ids[unsigned(read)], output, end)
            read += 1
        # What stopped the copying must be the NUL that ends the id.
        if read == id_start or read == len(ids) or ids[read] != 0:
            return _DECLINED
        read += 1

        end = _write_byte(_SPACE, output, end)
        end = _write_integer(row + 1, output, end)
        end = _write_byte(_SPACE, output, end)
        end = _write_score(scores[row], output, end)
        end = _write_bytes(suffix, output, end)
    return end if read == len(ids) else _DECLINED


@inline
def _write_byte(byte: int, output: UInt8Array, end: int) -> int:
    """Write one byte."""
    output[unsigned(end)] = byte
    return end + 1


@inline
def _write_bytes(text: bytes, output: UInt8Array, end: int) -> int:
    """Write the bytes as they are."""
    for position in range(len(text)):
        end = _write_byte(text[unsigned(position)], output, end)
    return end


@inline
def _write_integer(number: int, output: UInt8Array, end: int) -> int:
    """Write a number that is not negative, from its last digit back to its first."""
    digits = 1
    bound = 10
    while number >= bound:
        digits += 1
        bound *= 10
    # Unsigned division needs no correction for the sign.
    rest = unsigned(number)
    ten = unsigned(10)
    for position in range(end + digits - 1, end - 1, -1):
        _write_byte(_ZERO + int(rest % ten), output, position)
        rest //= ten
    return end + digits


@inline
def _write_score(score: float, output: UInt8Array, end: int) -> int:
    """Write the fewest digits that read back as this very number (Steele and White, 1990)."""
    if math.copysign(1.0, score) < 0:
        end = _write_byte(_MINUS, output, end)
    size = abs(score)
    whole = int(size)
    end = _write_integer(whole, output, end)
    end = _write_byte(_POINT, output, end)

    # Half the distance to the next double: anything nearer than this reads back rightly.
    # It is one unit for the smallest scores, and doubles with each power of two.
    margin = 1
    bound = 2 * _SMALLEST_SCORE
    while size >= bound:
        margin *= 2
        bound *= 2

    fraction = int((size - whole) * _ONE)
    while True:
        fraction *= 10
        margin *= 10
        digit = fraction >> _FRACTION_BITS
        fraction &= _ONE - 1
        if fraction < margin or _ONE - fraction < margin:
            # This digit is the last. Exactly half rounds to the even one.
            rounds_up = 2 * fraction + (digit & 1) > _ONE
            return _write_byte(_ZERO + digit + rounds_up, output, end)
        end = _write_byte(_ZERO + digit, output, end)
