"""The types of NumPy arrays, by dtype. Importing them loads no Numba.

A kernel is compiled for the types that its annotations name, so these must be exact there.
"""

from typing import Annotated, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

BoolArray = NDArray[np.bool_]
UInt8Array = NDArray[np.uint8]
UInt16Array = NDArray[np.uint16]
UInt32Array = NDArray[np.uint32]
UInt64Array = NDArray[np.uint64]
Int16Array = NDArray[np.int16]
Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
Float32Array = NDArray[np.float32]
Float64Array = NDArray[np.float64]

GenericArray = NDArray[np.generic]
"""For code that only stores or moves an array, and does no arithmetic with it."""

Element = TypeVar("Element", bound=np.generic)
"""For a function that returns the dtype which it is given, as in `NDArray[Element]`."""

_Array = TypeVar("_Array")

Matrix = Annotated[_Array, 2]
"""An array with two dimensions, as in `Matrix[Int64Array]`. Only a kernel needs to be told."""

Cube = Annotated[_Array, 3]
"""An array with three dimensions."""


def dtypes_of(annotation: object) -> list[np.dtype[np.generic]]:
    """The dtypes that an annotation such as `NDArray[np.uint8 | np.uint16]` allows."""
    # `NDArray[T]` is `ndarray[shape, dtype[T]]`, or in later versions of NumPy an alias of it.
    *_, element = get_args(annotation)
    if get_origin(element) is np.dtype:
        (element,) = get_args(element)
    return [np.dtype(scalar) for scalar in get_args(element) or [element]]


def frozen(array: NDArray[Element]) -> NDArray[Element]:
    """A read-only view of the array, like those from an index's files."""
    view = array.view()
    view.flags.writeable = False
    return view


def stretches(starts: Int64Array, sizes: Int64Array) -> Int64Array:
    """The indices of stretches with these starts and sizes, end to end.

    >>> stretches(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    shifts = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    shifts += np.arange(len(shifts))
    return shifts
