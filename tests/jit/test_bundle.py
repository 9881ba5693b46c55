import weakref
from typing import NamedTuple

import numba
import numpy as np
import pytest

from ir_lm.arrays import Float64Array, UInt16Array
from ir_lm.jit import borrow, pack
from ir_lm.storage.addresses import address_of, document_of, segment_of


class Sample(NamedTuple):
    counts: UInt16Array
    offset: int
    weights: Float64Array


@numba.njit
def weighted_sum(bundle, index):
    sample = borrow(bundle, index, Sample)
    total = float(sample.offset)
    for at in range(len(sample.counts)):
        total += sample.counts[at] * sample.weights[at]
    return total


def test_a_kernel_reads_each_record_as_it_was_packed():
    first = Sample(np.array([1, 2], np.uint16), -7, np.array([0.5, 4.0]))
    every_other = Sample(np.arange(6, dtype=np.uint16)[::2], 2**40, np.ones(3))
    bundle = pack(Sample, [first, every_other])
    assert weighted_sum(bundle, 0) == 1.5
    assert weighted_sum(bundle, 1) == 2**40 + 6


@pytest.mark.parametrize("counts", [np.zeros(2, np.int64), np.zeros((2, 2), np.uint16)])
def test_an_array_that_the_schema_does_not_declare_is_refused(counts):
    with pytest.raises(TypeError, match=r"Sample\.counts must be a flat array of uint16"):
        pack(Sample, [Sample(counts, 0, np.ones(2))])


def test_the_bundle_alone_keeps_the_arrays_alive():
    counts = np.arange(9, dtype=np.uint16)
    alive = weakref.ref(counts)
    bundle = pack(Sample, [Sample(counts, 0, np.ones(9))])
    del counts
    assert weighted_sum(bundle, 0) == 36
    assert alive() is not None
    del bundle
    assert alive() is None


def test_addresses_are_the_same_in_python_and_in_kernels():
    def round_trip(segment, document):
        address = address_of(segment, document)
        return address, segment_of(address), document_of(address)

    expected = (3 * 2**32 + 2**32 - 1, 3, 2**32 - 1)
    assert round_trip(3, 2**32 - 1) == expected
    assert numba.njit(round_trip)(3, 2**32 - 1) == expected
    assert segment_of(address_of(2, np.arange(3))).tolist() == [2, 2, 2]
