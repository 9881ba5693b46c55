"""Numbering distinct strings in order of first appearance.

Indexing looks up every word of the text here, so the hash table is laid out for speed and not for
size. A slot is two 64-bit words, which hold a short string whole:

    head   the string's first eight bytes
    tail   high half: its next three bytes, or a flag and a hash if it is longer than eleven
           low half:  its number plus one, or 0 in a free slot

For "information", the head is "informat" and the tail starts with "ion". So most look-ups touch one
cache line and compare no text.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int64Array, UInt8Array, UInt32Array, UInt64Array, frozen
from ir_lm.jit import inline, kernel, prefetch, signed, subroutine, unsigned
from ir_lm.strings.packed import (
    PADDING,
    WORD_BYTES,
    Strings,
    capped_size,
    check_size,
    compare,
    copy_string,
    hash_bytes,
    mix,
    span,
    word_at,
)

GROUP = 64
"""Strings are looked up this many at a time, so that their cache misses overlap."""

_LONGEST_IN_SLOT = 11
_IS_LONG = unsigned(1 << 63)
_NUMBER_BITS = unsigned(32)
_NUMBER_MASK = unsigned(0xFFFFFFFF)

_SLOT_WORDS = 2
# Twice as many slots as strings keep probes short, at 32 bytes a string.
_SLOTS_PER_STRING = 2
_LEAST_CAPACITY = 256
_USUAL_STRING_BYTES = 16

# What the first pass over a group leaves for the second: each string's head, tail and first slot.
_KEY_WORDS = 3


class InternTable(NamedTuple):
    """An `Interner`'s arrays, as kernels take them."""

    slots: UInt64Array
    blob: UInt8Array
    starts: UInt32Array
    """With `blob`, the strings so far, as in `Strings`. Both have room for more."""
    size: Int64Array
    """One element: how many strings there are."""
    keys: UInt64Array
    """Working space for one group."""


class Interner:
    """Gives each distinct string a number, from 0. `expected` saves growing up to that many."""

    def __init__(self, expected: int = 0) -> None:
        capacity = max(expected, _LEAST_CAPACITY)
        self.table = _empty_table(capacity, _USUAL_STRING_BYTES * capacity)

    def __len__(self) -> int:
        return int(self.table.size[0])

    @property
    def nbytes(self) -> int:
        """The memory that the table takes."""
        return sum(array.nbytes for array in self.table)

    def add(self, strings: Strings) -> UInt32Array:
        """The number of each string. New ones are numbered as they come."""
        numbers = np.empty(len(strings), np.uint32)
        edges = np.empty(2 * GROUP, np.int64)
        done = 0
        while True:
            done = _intern_packed(self.table, strings.blob, strings.starts, done, edges, numbers)
            if done == len(strings):
                return numbers
            self.grow()

    def strings(self) -> Strings:
        """The strings so far, in the order of their numbers. Nothing is copied."""
        starts = self.table.starts[: len(self) + 1]
        blob = self.table.blob[: int(starts[-1]) + PADDING]
        return Strings(frozen(blob), frozen(starts))

    def grow(self) -> None:
        """Make room, after a kernel has stopped for the lack of it."""
        known = self.strings()
        capacity = len(self.table.starts) - 1
        if len(known) + GROUP > capacity:
            self.table = _empty_table(2 * capacity, len(self.table.blob))
            self.add(known)
            return
        # It was the text that did not fit. A kernel writes only what fits the blob, so the blob's
        # size is what keeps a start within 32 bits.
        room = len(self.table.blob) - PADDING
        check_size(room + 1)
        blob = np.zeros(capped_size(2 * room) + PADDING, np.uint8)
        blob[: len(known.blob)] = known.blob
        self.table = self.table._replace(blob=blob)


def _empty_table(capacity: int, text_bytes: int) -> InternTable:
    # A power of two, so that a mask turns a hash into a slot.
    capacity = 1 << (capacity - 1).bit_length()
    return InternTable(
        slots=np.zeros(_SLOT_WORDS * _SLOTS_PER_STRING * capacity, np.uint64),
        blob=np.zeros(capped_size(text_bytes) + PADDING, np.uint8),
        starts=np.zeros(capacity + 1, np.uint32),
        size=np.zeros(1, np.int64),
        keys=np.empty(_KEY_WORDS * GROUP, np.uint64),
    )


@inline
def _tail_of(data: UInt8Array, start: int, length: int) -> int:
    """The second word of a string's slot, without its number."""
    if length > _LONGEST_IN_SLOT:
        return (hash_bytes(data, start, length) & ~_NUMBER_MASK) | _IS_LONG
    return word_at(data, start + WORD_BYTES, max(length - WORD_BYTES, 0)) << _NUMBER_BITS


@inline
def _slot_mask(table: InternTable) -> int:
    """Keeps a position inside the table, and at the head of a slot."""
    return unsigned(len(table.slots) - _SLOT_WORDS)


@inline
def _has_text(table: InternTable, number: int, data: UInt8Array, start: int, length: int) -> bool:
    """Whether the string with this number is the given one."""
    known_start, known_length = span(table.starts, number)
    return compare(table.blob, known_start, known_length, data, start, length) == 0


@inline
def _prepare_group(table: InternTable, data: UInt8Array, edges: Int64Array, count: int) -> int:
    """Note each string's key and prefetch its slot. Returns the bytes that they could add."""
    most_bytes = PADDING
    for index in range(count):
        start = edges[2 * index]
        length = edges[2 * index + 1] - start
        head = word_at(data, start, length)
        tail = _tail_of(data, start, length)
        slot = mix(mix(unsigned(1), head), tail >> _NUMBER_BITS) & _slot_mask(table)
        prefetch(table.slots, slot)
        table.keys[_KEY_WORDS * index] = head
        table.keys[_KEY_WORDS * index + 1] = tail
        table.keys[_KEY_WORDS * index + 2] = slot
        most_bytes += length + 1
    return most_bytes


@subroutine
def intern_group(
    table: InternTable, data: UInt8Array, edges: Int64Array, count: int, numbers: UInt32Array
) -> bool:
    """Number up to GROUP strings, of which the i-th is `data[edges[2i] : edges[2i + 1]]`.

    Returns False, with nothing changed, if the table might not have room for them all.
    """
    most_bytes = _prepare_group(table, data, edges, count)
    size = table.size[0]
    if size + count >= len(table.starts) or table.starts[size] + most_bytes > len(table.blob):
        return False
    slots = table.slots
    for index in range(count):
        start = edges[2 * index]
        length = edges[2 * index + 1] - start
        head = table.keys[_KEY_WORDS * index]
        tail = table.keys[_KEY_WORDS * index + 1]
        slot = table.keys[_KEY_WORDS * index + 2]
        while True:
            entry = slots[slot + unsigned(1)]
            number = signed(entry & _NUMBER_MASK) - 1
            if entry == 0:
                # A free slot, so the string is new.
                number = size
                size += 1
                end = signed(table.starts[number])
                table.starts[size] = copy_string(data, start, length, table.blob, end)
                slots[slot] = head
                slots[slot + unsigned(1)] = tail | unsigned(number + 1)
                break
            has_key = (slots[slot] == head) & ((entry & ~_NUMBER_MASK) == tail)
            # The key is all of a short string. A long one's text must be compared too.
            if has_key and (tail < _IS_LONG or _has_text(table, number, data, start, length)):
                break
            slot = (slot + unsigned(_SLOT_WORDS)) & _slot_mask(table)
        numbers[index] = number
    table.size[0] = size
    return True


@kernel
def _intern_packed(
    table: InternTable,
    blob: UInt8Array,
    starts: UInt32Array,
    first: int,
    edges: Int64Array,
    numbers: UInt32Array,
) -> int:
    """Number packed strings from `first` until the table is full. Returns where it stopped."""
    for done in range(first, len(numbers), GROUP):
        count = min(GROUP, len(numbers) - done)
        for index in range(count):
            edges[2 * index] = starts[done + index]
            edges[2 * index + 1] = starts[done + index + 1] - 1
        if not intern_group(table, blob, edges, count, numbers[done:]):
            return done
    return len(numbers)
