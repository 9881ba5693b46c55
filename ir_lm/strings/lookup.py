"""Finding a string among packed ones, through a hash table small enough to store.

The table is open-addressed, with a third more slots than strings. A slot is 32 bits, and 0 if it
is free. Its low bits hold a string's number plus one, and the bits left over hold a *tag* from the
string's hash. With 100 strings there are 134 slots, so the number takes 8 bits:

    bits 31 to 8   the tag: the same bits of the hash
    bits 7 to 0    the number plus one

A search compares text only where the tag agrees, which is nearly always the string that it wants.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ir_lm.arrays import GenericArray, Int64Array, UInt8Array, UInt32Array, UInt64Array, frozen
from ir_lm.jit import inline, kernel, prefetch, signed, subroutine, unsigned
from ir_lm.strings.packed import Strings, compare, hash_bytes, span

ABSENT = -1
"""The number of a string that is not there."""

GROUP = 32
"""How many strings `warm` prepares: enough to overlap their cache misses, and no more."""

_HALF_BITS = unsigned(32)
_LOW_HALF = unsigned(0xFFFFFFFF)


@dataclass(frozen=True)
class Lookup:
    """Distinct strings, with the hash table that finds their numbers."""

    strings: Strings
    slots: UInt32Array

    @classmethod
    def of(cls, strings: Strings) -> "Lookup":
        """Make the table for strings that are all different."""
        slots = np.zeros(len(strings) * 4 // 3 + 1, np.uint32)
        _fill(strings.hashes(), slots)
        return cls(strings, frozen(slots))

    @classmethod
    def stored(cls, arrays: Mapping[str, GenericArray], name: str) -> "Lookup":
        """The lookup that `arrays` saved under this name."""
        blob = arrays[f"{name}_text"].view(np.uint8)
        starts = arrays[f"{name}_starts"].view(np.uint32)
        slots = arrays[f"{name}_slots"].view(np.uint32)
        return cls(Strings(blob, starts), slots)

    def arrays(self, name: str) -> dict[str, GenericArray]:
        """The arrays to save, under names that start with this one."""
        return {
            f"{name}_text": self.strings.blob,
            f"{name}_starts": self.strings.starts,
            f"{name}_slots": self.slots,
        }

    def find(self, wanted: Strings) -> Int64Array:
        """The number of each wanted string, or ABSENT."""
        numbers = np.empty(len(wanted), np.int64)
        known = self.strings
        _find_all(known.blob, known.starts, self.slots, wanted.blob, wanted.starts, numbers)
        return numbers


@inline
def _number_mask(slots: UInt32Array) -> int:
    """The bits of a slot that hold a number: the table's size with all its lower bits set."""
    mask = len(slots)
    for shift in (1, 2, 4, 8, 16):
        mask |= mask >> shift
    return mask


@inline
def _first_slot(slots: UInt32Array, hashed: int) -> int:
    """The high half of the hash scaled to the table's size, which spares a division."""
    return signed(((hashed >> _HALF_BITS) * unsigned(len(slots))) >> _HALF_BITS)


@inline
def _tag(hashed: int, number_mask: int) -> int:
    """The bits of the hash that a slot has room for."""
    return signed(hashed & _LOW_HALF) & ~number_mask


@inline
def _next_slot(slots: UInt32Array, slot: int) -> int:
    """The slot to try when this one holds another string."""
    return slot + 1 if slot + 1 < len(slots) else 0


@kernel
def _fill(hashes: UInt64Array, slots: UInt32Array) -> None:
    """Enter each string, given by its hash, in the first free slot from its own."""
    number_mask = _number_mask(slots)
    for number in range(len(hashes)):
        slot = _first_slot(slots, hashes[number])
        while slots[slot]:
            slot = _next_slot(slots, slot)
        slots[slot] = _tag(hashes[number], number_mask) | (number + 1)


@subroutine
def warm(
    blob: UInt8Array,
    starts: UInt32Array,
    slots: UInt32Array,
    wanted: UInt8Array,
    wanted_starts: UInt32Array,
    first: int,
) -> None:
    """Prefetch what `find` will read for the GROUP of wanted strings from `first`.

    Finding a string reads its slot, then its start, then its text, and each read needs the one
    before. So there are three passes, and in each the group's cache misses overlap.
    """
    number_mask = _number_mask(slots)
    stop = min(first + GROUP, len(wanted_starts) - 1)
    for depth in range(3):
        for index in range(first, stop):
            start, length = span(wanted_starts, index)
            slot = _first_slot(slots, hash_bytes(wanted, start, length))
            if depth == 0:
                prefetch(slots, slot)
            elif depth == 1:
                prefetch(starts, slots[slot] & number_mask)
            else:
                number = (slots[slot] & number_mask) - 1
                prefetch(blob, starts[max(number, 0)])


@subroutine
def find(
    blob: UInt8Array,
    starts: UInt32Array,
    slots: UInt32Array,
    wanted: UInt8Array,
    start: int,
    length: int,
) -> int:
    """The number of the string at `wanted[start : start + length]`, or ABSENT."""
    number_mask = _number_mask(slots)
    hashed = hash_bytes(wanted, start, length)
    tag = _tag(hashed, number_mask)
    slot = _first_slot(slots, hashed)
    while slots[slot]:
        if (slots[slot] & ~number_mask) == tag:
            number: int = (slots[slot] & number_mask) - 1
            known_start, known_length = span(starts, number)
            if compare(blob, known_start, known_length, wanted, start, length) == 0:
                return number
        slot = _next_slot(slots, slot)
    return ABSENT


@kernel
def _find_all(
    blob: UInt8Array,
    starts: UInt32Array,
    slots: UInt32Array,
    wanted: UInt8Array,
    wanted_starts: UInt32Array,
    numbers: Int64Array,
) -> None:
    """Fill `numbers` with the number of each wanted string."""
    for index in range(len(numbers)):
        start, length = span(wanted_starts, index)
        numbers[index] = find(blob, starts, slots, wanted, start, length)
