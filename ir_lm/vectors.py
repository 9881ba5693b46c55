"""What a valid vector is, and the form in which an index keeps it.

Vectors are compared by their cosine, so only a vector's direction is kept. It is scaled to the
length 32,767 and rounded, which makes [3, 4] into [19660, 26214]. The product of two such vectors
is a sum of integers, and so is the same to the last bit on every machine and in every order.
"""

import math
from collections.abc import Sequence
from numbers import Number

import msgspec
import numpy as np

from ir_lm.arrays import Float64Array, Int16Array
from ir_lm.errors import InputError
from ir_lm.messages import shown

LENGTH = 2**15 - 1
"""The length of a stored vector. Rounding changes a cosine by about 0.00001."""

MAX_DIMENSIONS = 8192
"""The quick scan sums a small integer for each value in 16 bits."""


def as_vector(
    value: object, what: str, dimensions: int | None = None, *, may_be_zeros: bool = False
) -> Float64Array:
    """Check one vector. `what` starts the message, as in "the query's vector".

    An encoder's may be zeros, which is what some give for a text without one word that they know.
    """
    if value is None or (isinstance(value, float) and math.isnan(value)):
        raise InputError(f"{what} is missing")
    vector = _numbers(value)
    if vector is None:
        raise InputError(f"{what} must be a list of numbers, not {shown(value)}")
    if not 0 < len(vector) <= MAX_DIMENSIONS:
        raise InputError(f"{what} has {len(vector):,} values, and needs 1 to {MAX_DIMENSIONS:,}")
    if dimensions is not None and len(vector) != dimensions:
        raise wrong_size(what, len(vector), dimensions)
    largest = np.abs(vector).max()
    if not math.isfinite(largest):
        raise InputError(f"{what} has a value that is not finite")
    if largest == 0 and not may_be_zeros:
        raise InputError(f"{what} is all zeros, and so has no direction")
    return vector


def wrong_size(what: str, found: int, expected: int) -> InputError:
    """The error for a vector whose size is not that of the index's others."""
    values = "1 value" if found == 1 else f"{found:,} values"
    return InputError(f"{what} has {values}, but the index's vectors have {expected:,}")


def in_fixed_point(vectors: Float64Array | Sequence[Float64Array]) -> Int16Array:
    """One vector, or a row for each of several, as an index keeps them. Zeros stay zeros."""
    scaled = np.array(vectors, np.float64, order="C")
    # First to at most 1, so that no square overflows or vanishes.
    largest = np.abs(scaled).max(axis=-1, keepdims=True)
    scaled /= np.where(largest, largest, 1)
    lengths = np.sqrt(np.square(scaled).sum(axis=-1, keepdims=True))
    scaled *= LENGTH / np.maximum(lengths, 1)
    return np.rint(scaled).astype(np.int16)


def _numbers(value: object) -> Float64Array | None:
    """The numbers of a list or an array, or of a list in JSON as a table's cell holds it."""
    try:
        array = np.asarray(msgspec.json.decode(value) if isinstance(value, str) else value)
        if array.dtype == object:  # JSON writes NaN as null, which NumPy turns back.
            is_numeric = all(item is None or isinstance(item, Number) for item in array.flat)
        else:
            is_numeric = array.dtype.kind in "fiu"
        return array.astype(np.float64) if is_numeric and array.ndim == 1 else None
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError):
        return None
