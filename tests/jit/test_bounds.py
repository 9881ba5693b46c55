"""With `NUMBA_BOUNDSCHECK=1`, our own machine operations check their bounds as indexing does."""

import numba
import numpy as np
import pytest

from ir_lm.jit import borrow, pack, part
from ir_lm.jit.decorators import subroutine
from ir_lm.jit.intrinsics import VECTOR_LENGTH, least_xor, load_word, store_word
from ir_lm.strings.packed import StringArrays

pytestmark = pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")

BYTES = np.zeros(20, np.uint8)
VALUES = np.zeros(VECTOR_LENGTH + 3, np.uint16)
BUNDLE = pack(StringArrays, [StringArrays(BYTES, np.zeros(3, np.uint32))] * 2)


@subroutine
def element(array, at):
    return array[at]


@pytest.mark.parametrize(
    ("operation", "array", "allowed", "refused"),
    [
        (lambda array, at: element(array, at), BYTES, [0, 19], [20]),
        (lambda array, at: load_word(array, at), BYTES, [0, 12], [-1, 13]),
        (lambda array, at: store_word(array, at, np.uint64(0)), BYTES, [0, 12], [-1, 13]),
        (lambda array, at: least_xor(array, at, 0), VALUES, [0, 3], [-1, 4]),
        (lambda array, at: len(part(array, at, 5)), BYTES, [0, 5], [-1, 6]),
        (lambda array, at: len(part(array, 5, at)), BYTES, [5, 20], [4, 21]),
        (lambda array, at: part(array, 5, 8)[at], BYTES, [0, 2], [3]),
        (lambda array, at: len(borrow(array, at, StringArrays).blob), BUNDLE, [0, 1], [-1, 2]),
        (lambda array, at: borrow(array, 1, StringArrays).blob[at], BUNDLE, [0, 19], [20]),
    ],
)
def test_reading_or_writing_outside_an_array_raises(operation, array, allowed, refused):
    compiled = numba.njit(operation)
    for at in allowed:
        compiled(array, at)
    for at in refused:
        with pytest.raises(IndexError):
            compiled(array, at)
