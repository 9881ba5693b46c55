"""Finding a string among packed ones, through a hash table small enough to store."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ir_lm.arrays import Array, frozen
from ir_lm.jit import inline, kernel, prefetch, subroutine
from ir_lm.strings.packed import Strings, compare, hash_bytes, span

ABSENT = -1
GROUP = 32


@dataclass(frozen=True)
class Lookup:
    """Distinct strings and their slots. A slot holds a number plus one, below bits of its hash."""

    strings: Strings
    slots: Array

    @classmethod
    def of(cls, strings: Strings) -> "Lookup":
        slots = np.zeros(len(strings) * 4 // 3 + 1, np.uint32)
        _fill(strings.hashes(), slots)
        return cls(strings, frozen(slots))

    @classmethod
    def stored(cls, arrays: Mapping[str, Array], name: str) -> "Lookup":
        strings = Strings(arrays[f"{name}_text"], arrays[f"{name}_starts"])
        return cls(strings, arrays[f"{name}_slots"])

    def arrays(self, name: str) -> dict[str, Array]:
        """What `stored` reads back."""
        return {
            f"{name}_text": self.strings.blob,
            f"{name}_starts": self.strings.starts,
            f"{name}_slots": self.slots,
        }

    def find(self, wanted: Strings) -> Array:
        """The number of each wanted string, or ABSENT."""
        numbers = np.empty(len(wanted), np.int64)
        blob, starts = self.strings.blob, self.strings.starts
        _find_all(blob, starts, self.slots, wanted.blob, wanted.starts, numbers)
        return numbers


@inline
def _home(slots: Array, hashed: Any) -> tuple[Any, Any, Any]:
    """The first slot to try, the bits of a slot that hold the number, and the rest of it."""
    number_bits = len(slots)
    for shift in (1, 2, 4, 8, 16):
        number_bits |= number_bits >> shift
    slot = (hashed >> np.uint64(32)) * np.uint64(len(slots)) >> np.uint64(32)
    return np.int64(slot), number_bits, np.int64(hashed & np.uint64(0xFFFFFFFF)) & ~number_bits


@inline
def _next(slots: Array, slot: int) -> int:
    return slot + 1 if slot + 1 < len(slots) else 0


@kernel
def _fill(hashes: Array, slots: Array) -> None:
    for number in range(len(hashes)):
        slot, _, tag = _home(slots, hashes[number])
        while slots[slot]:
            slot = _next(slots, slot)
        slots[slot] = tag | (number + 1)


@subroutine
def warm(
    blob: Array, starts: Array, slots: Array, wanted: Array, wanted_starts: Array, first: int
) -> None:
    """Fetch what finding the GROUP of strings from `first` will read, so the misses overlap."""
    stop = min(first + GROUP, len(wanted_starts) - 1)
    for stage in range(3):
        for index in range(first, stop):
            start, length = span(wanted_starts, index)
            slot, number_bits, _ = _home(slots, hash_bytes(wanted, start, length))
            if stage == 0:
                prefetch(slots, slot)
            elif stage == 1:
                prefetch(starts, slots[slot] & number_bits)
            else:
                prefetch(blob, starts[max((slots[slot] & number_bits) - 1, 0)])


@subroutine
def find(blob: Array, starts: Array, slots: Array, data: Array, start: int, length: int) -> Any:
    slot, number_bits, tag = _home(slots, hash_bytes(data, start, length))
    while slots[slot]:
        if slots[slot] & ~number_bits == tag:
            number = (slots[slot] & number_bits) - 1
            known, size = span(starts, number)
            if compare(blob, known, size, data, start, length) == 0:
                return number
        slot = _next(slots, slot)
    return ABSENT


@kernel
def _find_all(
    blob: Array, starts: Array, slots: Array, wanted: Array, wanted_starts: Array, numbers: Array
) -> None:
    for index in range(len(numbers)):
        start, length = span(wanted_starts, index)
        numbers[index] = find(blob, starts, slots, wanted, start, length)
