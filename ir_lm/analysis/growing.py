"""An array of 32-bit numbers that grows at its end."""

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import UInt32Array

_FEW_NUMBERS = 2**22
"""Up to this size, copying the array to make room costs little time or memory."""


class GrowingArray:
    """Starts with these numbers. Once it is large, it takes room for all that are `expected`.

    Room takes no memory until it is written to, and taking it early spares a large array its
    copies. NumPy also asks for huge pages, which are quicker to fill and to read at random.
    """

    def __init__(self, *numbers: int, expected: int = 0) -> None:
        self._room = np.array(numbers, np.uint32)
        self._size = len(numbers)
        self._expected = expected

    def __len__(self) -> int:
        return self._size

    def view(self) -> UInt32Array:
        """The numbers, without a copy."""
        return self._room[: self._size]

    def extend(self, numbers: NDArray[np.integer]) -> None:
        """Append some numbers."""
        self.spare(numbers.size)[:] = numbers.ravel()
        self.keep(numbers.size)

    def spare(self, count: int) -> UInt32Array:
        """Room for so many numbers after the last. What is written there counts once it is kept."""
        needed = self._size + count
        if needed > len(self._room):
            capacity = 2 * needed
            if needed > _FEW_NUMBERS:
                capacity = max(capacity, self._expected)
            room = np.empty(capacity, np.uint32)
            room[: self._size] = self.view()
            self._room = room
        return self._room[self._size : needed]

    def keep(self, count: int) -> None:
        """Append the first numbers of the spare room."""
        self._size += count
