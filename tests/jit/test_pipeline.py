"""Our way of compiling gives what Numba's own gives, and leaves Numba's as it is."""

import numba
import numpy as np
import pytest

from ir_lm.arrays import Float64Array, Int16Array
from ir_lm.jit import inline, is_worth_loading, kernel
from ir_lm.jit.dispatcher import Kernel


def mixed(small: Int16Array, real: Float64Array, place: int) -> Float64Array:
    """Indexes from the end and by unsigned numbers, stores that narrow, and mixed arithmetic."""
    results = np.zeros(6)
    small[place] = small[np.uint64(1)] * 1000
    real[-1] = small[place] // 7
    real[0] = real[place] ** 2
    results[0] = max(small[place] % -5, place)
    results[1] = (np.uint64(place) >> 60) + small[np.uint8(0)]
    results[2] = real[0] / small[2]
    results[3] = (small[1] < real[1]) + (place << 3)
    results[-1] += real[-1]
    return results


def answers(function):
    small = np.array([3, 77, 0], np.int16)
    real = np.array([0.5, -2.25, 9.0])
    return [[*function(small, real, place), *small, *real] for place in (0, -2, 1)]


@inline
def larger(left, right):
    return max(left, right)


def test_a_kernel_agrees_with_numbas_own_code_compiled_before_and_after_it():
    before = answers(numba.njit(mixed, error_model="numpy"))
    # Without its cache, so that it is compiled here.
    ours = Kernel(mixed, error_model="numpy")
    ours._cache = numba.core.caching.NullCache()
    np.testing.assert_array_equal(answers(ours), before)
    np.testing.assert_array_equal(answers(numba.njit(mixed, error_model="numpy")), before)


def test_a_part_has_no_machine_code_of_its_own_and_others_can_still_call_it():
    assert numba.njit(lambda left: larger(left, 3))(1) == 3
    assert [it.library._compiled_object for it in larger.overloads.values()] == [None]
    with pytest.raises(TypeError):
        larger(1, 2)


def test_a_kernel_is_worth_loading_once_there_has_been_enough_work_for_it():
    unused = kernel(mixed)
    assert [is_worth_loading(unused, 9000) for _ in range(4)] == [False, False, True, True]
