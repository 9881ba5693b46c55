"""Handing many arrays to a kernel as one argument."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class _Owner(np.ndarray[Any, np.dtype[np.int64]]):
    """Keeps arrays alive as long as their addresses: a racing thread may replace the bundle."""

    arrays: list[Array]


class ArrayBundle:
    """The addresses and lengths of some arrays, which a kernel reads with `borrow`.

    Numba takes about a microsecond to unpack each array argument, and has no cheap list of them.
    A bundle is unpacked once however many segments it spans. It keeps its arrays alive.
    """

    def __init__(self, arrays: Iterable[Array]) -> None:
        kept = [np.ascontiguousarray(array) for array in arrays]
        owner = _Owner(2 * len(kept), np.int64)
        owner[:] = [value for array in kept for value in (array.ctypes.data, array.size)]
        owner.arrays = kept
        self.addresses = owner.view(np.ndarray)


def frozen(array: Array) -> Array:
    """A read-only view. Numba would compile a kernel once more for a writable array."""
    view = array.view()
    view.flags.writeable = False
    return view
