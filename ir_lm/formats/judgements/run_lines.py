"""Formatting the lines of a run, which in Python would take longer than the search."""

import math

import numpy as np
from numpy.typing import NDArray

from ir_lm.jit import inline, kernel

Bytes = NDArray[np.uint8]

# A score's fraction is held as a multiple of 2^-59, which leaves room to multiply it by ten.
# That is exact, with a bit to spare, for scores in this range.
_FRACTION_BITS = 59
_ONE = 1 << _FRACTION_BITS
_SMALLEST, _LARGEST = 2.0**-6, 2.0**40
_NUMBER_BYTES = 48
_SPACE, _MINUS, _POINT, _ZERO = b" -.0"


def run_lines(
    prefix: bytes, packed_ids: bytes, scores: NDArray[np.float64], suffix: bytes
) -> memoryview | None:
    """Lines of `prefix id rank score suffix`, or None if an id or a score needs more care."""
    size = len(packed_ids) + len(scores) * (len(prefix) + _NUMBER_BYTES + len(suffix))
    output = np.empty(size, np.uint8)
    end = _write_lines(prefix, packed_ids, np.require(scores, None, ["C", "W"]), suffix, output)
    return output.data[:end] if end >= 0 else None


@kernel
def _write_lines(
    prefix: bytes, ids: bytes, scores: NDArray[np.float64], suffix: bytes, output: Bytes
) -> int:
    end, read = 0, 0
    for place in range(len(scores)):
        size = abs(scores[place])
        if not (_SMALLEST <= size < _LARGEST or size == 0):
            return -1
        end = _write_bytes(prefix, output, end)
        start = read
        while read < len(ids) and ids[np.uint64(read)] > _SPACE:
            end = _write_byte(ids[np.uint64(read)], output, end)
            read += 1
        if read == start or read == len(ids) or ids[read] != 0:
            return -1
        read += 1
        end = _write_byte(_SPACE, output, end)
        end = _write_integer(place + 1, output, end)
        end = _write_byte(_SPACE, output, end)
        end = _write_score(scores[place], output, end)
        end = _write_bytes(suffix, output, end)
    return end if read == len(ids) else -1


@inline
def _write_byte(byte: int, output: Bytes, end: int) -> int:
    output[np.uint64(end)] = byte  # An unsigned index spares the check for a negative one.
    return end + 1


@inline
def _write_bytes(text: bytes, output: Bytes, end: int) -> int:
    for place in range(len(text)):
        end = _write_byte(text[np.uint64(place)], output, end)
    return end


@inline
def _write_integer(number: int, output: Bytes, end: int) -> int:
    digits, bound = 1, 10
    while number >= bound:
        digits, bound = digits + 1, bound * 10
    rest, ten = np.uint64(number), np.uint64(10)
    for place in range(end + digits - 1, end - 1, -1):
        _write_byte(_ZERO + int(rest % ten), output, place)
        rest //= ten
    return end + digits


@inline
def _write_score(score: float, output: Bytes, end: int) -> int:
    """The fewest digits that read back as this very number (Steele and White, 1990)."""
    if math.copysign(1.0, score) < 0:
        end = _write_byte(_MINUS, output, end)
    size = abs(score)
    whole = int(size)
    end = _write_byte(_POINT, output, _write_integer(whole, output, end))
    rest = int((size - whole) * _ONE)
    # Half the distance to the next double: anything nearer than this reads back rightly.
    margin, bound = 1, 2 * _SMALLEST
    while size >= bound:
        margin, bound = margin * 2, bound * 2
    while True:
        rest, margin = rest * 10, margin * 10
        digit, rest = rest >> _FRACTION_BITS, rest & (_ONE - 1)
        if rest < margin or _ONE - rest < margin:
            rounds_up = 2 * rest + (digit & 1) > _ONE
            return _write_byte(_ZERO + digit + rounds_up, output, end)
        end = _write_byte(_ZERO + digit, output, end)
