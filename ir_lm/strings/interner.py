"""Numbering distinct strings in order of first appearance."""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array, frozen
from ir_lm.jit import inline, kernel, prefetch, subroutine
from ir_lm.strings.packed import (
    PADDING,
    Strings,
    capped_size,
    check_size,
    compare,
    copy_string,
    hash_bytes,
    mix,
    word_at,
)

GROUP = 64
"""Strings are looked up this many at a time, so that their cache misses overlap."""

_INLINE_BYTES = 11
_LONG = np.uint64(1 << 63)
_NUMBER_BITS = np.uint64(0xFFFFFFFF)


class Table(NamedTuple):
    """An open-addressing hash table, as kernels see it.

    A slot is two words: a string's first eight bytes; then its next three (or a hash, if it is
    longer) above its number plus one. So most look-ups touch one cache line and no text.
    """

    slots: Array
    blob: Array
    starts: Array
    size: Array
    keys: Array


class Interner:
    def __init__(self, expected: int = 0) -> None:
        self.table = _empty_table(max(expected, 256), 16 * max(expected, 256))

    def __len__(self) -> int:
        return int(self.table.size[0])

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.table)

    def add(self, strings: Strings) -> Array:
        """The number of each string, new ones being numbered as they come."""
        numbers = np.empty(len(strings), np.uint32)
        done, edges = 0, np.empty(2 * GROUP, np.int64)
        while True:
            done = _intern_packed(self.table, strings.blob, strings.starts, done, edges, numbers)
            if done == len(strings):
                return numbers
            self.grow()

    def strings(self) -> Strings:
        starts = self.table.starts[: len(self) + 1]
        return Strings(frozen(self.table.blob[: int(starts[-1]) + PADDING]), frozen(starts))

    def grow(self) -> None:
        """Make room, after a kernel has stopped for the lack of it."""
        known, capacity = self.strings(), len(self.table.starts) - 1
        if len(known) + GROUP <= capacity:
            # A kernel writes only what fits the blob, so the blob's size is what bounds a start.
            room = len(self.table.blob) - PADDING
            check_size(room + 1)
            blob = np.zeros(capped_size(2 * room) + PADDING, np.uint8)
            blob[: len(known.blob)] = known.blob
            self.table = self.table._replace(blob=blob)
        else:
            self.table = _empty_table(2 * capacity, len(self.table.blob))
            self.add(known)


def _empty_table(capacity: int, size: int) -> Table:
    capacity = 1 << (capacity - 1).bit_length()
    return Table(
        slots=np.zeros(4 * capacity, np.uint64),
        blob=np.zeros(capped_size(size) + PADDING, np.uint8),
        starts=np.zeros(capacity + 1, np.uint32),
        size=np.zeros(1, np.int64),
        keys=np.empty(3 * GROUP, np.uint64),
    )


@inline
def _key(data: Array, start: int, length: int) -> tuple[Any, Any]:
    if length > _INLINE_BYTES:
        tail = hash_bytes(data, start, length) & ~_NUMBER_BITS | _LONG
    else:
        tail = word_at(data, start + 8, max(length - 8, 0)) << np.uint64(32)
    return word_at(data, start, length), tail


@inline
def _holds(table: Table, number: Any, data: Array, start: int, length: int) -> bool:
    known = np.int64(table.starts[number])
    size = np.int64(table.starts[number + 1]) - known - 1
    return compare(table.blob, known, size, data, start, length) == 0  # type: ignore[arg-type]


@subroutine
def intern_group(table: Table, data: Array, edges: Array, count: int, numbers: Array) -> bool:
    """Number up to GROUP strings, `data[edges[2i]:edges[2i + 1]]`. False if the table is full."""
    slots, keys, one = table.slots, table.keys, np.uint64(1)
    mask = np.uint64(len(slots) - 2)
    needed = PADDING
    for index in range(count):
        length = edges[2 * index + 1] - edges[2 * index]
        head, tail = _key(data, edges[2 * index], length)
        slot = mix(mix(one, head), tail >> np.uint64(32)) & mask
        prefetch(slots, slot)
        keys[3 * index], keys[3 * index + 1], keys[3 * index + 2] = head, tail, slot
        needed += length + 1
    known = table.size[0]
    if known + count >= len(table.starts) or table.starts[known] + needed > len(table.blob):
        return False
    for index in range(count):
        head, tail, slot = keys[3 * index], keys[3 * index + 1], keys[3 * index + 2]
        start, length = edges[2 * index], edges[2 * index + 1] - edges[2 * index]
        while True:
            entry = slots[slot + one]
            number = np.int64(entry & _NUMBER_BITS) - 1
            if entry == 0:
                end = copy_string(data, start, length, table.blob, np.int64(table.starts[known]))
                number, known = known, known + 1
                table.starts[known] = end
                slots[slot], slots[slot + one] = head, tail | np.uint64(known)
                break
            alike = (slots[slot] == head) & (entry & ~_NUMBER_BITS == tail)
            if alike and (tail < _LONG or _holds(table, number, data, start, length)):
                break
            slot = (slot + np.uint64(2)) & mask
        numbers[index] = number
    table.size[0] = known
    return True


@kernel
def _intern_packed(
    table: Table, blob: Array, starts: Array, first: int, edges: Array, numbers: Array
) -> int:
    for done in range(first, len(numbers), GROUP):
        count = min(GROUP, len(numbers) - done)
        for index in range(count):
            edges[2 * index] = starts[done + index]
            edges[2 * index + 1] = starts[done + index + 1] - 1
        if not intern_group(table, blob, edges, count, numbers[done:]):
            return done
    return len(numbers)
