"""A list of strings as two arrays, and how kernels hash, compare and copy its members.

The list `["ox", "", "yak"]` is held as

    blob     o x NUL NUL y a k NUL, and then PADDING spare bytes
    starts   0, 3, 4, 8

so string `i` lies between `starts[i]` and the NUL before `starts[i + 1]`. Kernels read text a
*word* of eight bytes at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Int64Array, UInt8Array, UInt32Array, UInt64Array, frozen
from ir_lm.errors import InputError
from ir_lm.jit import inline, kernel, signed, subroutine, unsigned
from ir_lm.jit.intrinsics import load_word, store_word, swap_bytes
from ir_lm.options import option

WORD_BYTES = 8

PADDING = 2 * WORD_BYTES
"""Every buffer of text has this many bytes to spare, since kernels read words past its end."""

MAX_BYTES = 2**32 - 1 - PADDING
"""The most text that 32-bit starts can reach."""

HASH_MULTIPLIER = unsigned(0x9E3779B97F4A7C15)
"""2⁶⁴ over the golden ratio. Multiplying by it spreads nearby numbers over the high bits."""

# For each count from 0 to 8, the mask that keeps so many of a word's bytes.
_FIRST_BYTES = np.array([(1 << (8 * count)) - 1 for count in range(WORD_BYTES + 1)], np.uint64)


class StringArrays(NamedTuple):
    """`Strings`, as kernels borrow them from a bundle."""

    blob: UInt8Array
    starts: UInt32Array


@dataclass(frozen=True)
class Strings:
    """UTF-8 strings end to end, each followed by NUL. None of them may hold a NUL itself."""

    blob: UInt8Array
    starts: UInt32Array

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        """Pack Python's strings. Raises `InputError` for one that cannot be packed."""
        text = "\0".join(strings) + "\0" if strings else ""
        try:
            packed = cls.from_bytes(text.encode())
        except UnicodeEncodeError:
            raise InputError("an id, token or value is not valid Unicode") from None
        if len(packed) != len(strings):
            raise InputError("an id, token or value holds a NUL character; remove it")
        return packed

    @classmethod
    def from_bytes(cls, terminated: bytes) -> "Strings":
        """Pack strings that are encoded already, each with its NUL."""
        check_size(len(terminated))
        blob = np.frombuffer(terminated + bytes(PADDING), np.uint8)
        starts = np.empty(terminated.count(0) + 1, np.uint32)
        find_starts(blob, starts)
        starts.flags.writeable = False
        return cls(blob, starts)

    @classmethod
    def joined(cls, parts: Sequence["Strings"]) -> "Strings":
        """The strings of all the parts, in order."""
        return cls.from_bytes(b"".join(part.to_bytes() for part in parts))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, number: int) -> str:
        start = self.starts.item(number)
        stop = self.starts.item(number + 1) - 1
        return self.blob[start:stop].tobytes().decode()

    @property
    def nbytes(self) -> int:
        """The memory that the arrays take."""
        return self.blob.nbytes + self.starts.nbytes

    def to_bytes(self) -> bytes:
        """The reverse of `from_bytes`."""
        return self.blob[: self.starts[-1]].tobytes()

    def tolist(self) -> list[str]:
        """The reverse of `of`."""
        return unpack(self.to_bytes())

    def take(self, numbers: NDArray[np.integer]) -> "Strings":
        """The strings with these numbers, in that order."""
        # One dtype, so that the kernel is compiled once.
        chosen = np.array(numbers, np.int64)
        sizes = self.starts[chosen + 1] - self.starts[chosen]
        starts = np.zeros(len(chosen) + 1, np.int64)
        np.cumsum(sizes, out=starts[1:])
        check_size(starts[-1])
        blob = np.zeros(starts[-1] + PADDING, np.uint8)
        _gather(self.blob, self.starts, chosen, blob)
        return Strings(frozen(blob), frozen(starts.astype(np.uint32)))

    def hashes(self) -> UInt64Array:
        """Each string's `hash_bytes`."""
        hashes = np.empty(len(self), np.uint64)
        _hash_all(self.blob, self.starts, hashes)
        return hashes


def unpack(terminated: bytes) -> list[str]:
    """Python's strings from encoded ones that each end in NUL."""
    strings = terminated.decode().split("\0")
    strings.pop()
    return strings


def check_size(size: int) -> None:
    """Refuse more bytes of text than one `Strings` can hold."""
    if size > MAX_BYTES:
        raise InputError(
            f"over 4 GB of ids or distinct words at once; use a smaller {option('memory')}"
        )


def capped_size(size: int) -> int:
    """The size, or the most that one `Strings` can hold if that is less."""
    return min(size, MAX_BYTES)


@inline
def word_at(data: UInt8Array, start: int, remaining: int) -> int:
    """The next eight bytes of a string that has `remaining` left, with zeros past its end."""
    mask: int = _FIRST_BYTES[unsigned(min(remaining, WORD_BYTES))]
    return load_word(data, start) & mask


@inline
def mix(state: int, word: int) -> int:
    """One round of the hash. Both arguments are unsigned."""
    product = (state ^ word) * HASH_MULTIPLIER
    return product ^ (product >> unsigned(32))


@inline
def hash_bytes(data: UInt8Array, start: int, length: int) -> int:
    """An unsigned 64-bit hash. It is part of the index format, as stored tables depend on it."""
    state = unsigned(length)
    for offset in range(0, length, WORD_BYTES):
        word = word_at(data, start + offset, length - offset)
        state = mix(state * HASH_MULTIPLIER, word)
    return state * HASH_MULTIPLIER


@inline
def span(starts: UInt32Array, number: int) -> tuple[int, int]:
    """Where a string starts, and its length without the NUL."""
    start = signed(starts[unsigned(number)])
    following = signed(starts[unsigned(number + 1)])
    return start, following - start - 1


@subroutine
def compare(
    left: UInt8Array,
    left_start: int,
    left_length: int,
    right: UInt8Array,
    right_start: int,
    right_length: int,
) -> int:
    """Negative, zero or positive, as the left string sorts before, with or after the right."""
    for offset in range(0, min(left_length, right_length), WORD_BYTES):
        left_word = swap_bytes(word_at(left, left_start + offset, left_length - offset))
        right_word = swap_bytes(word_at(right, right_start + offset, right_length - offset))
        if left_word != right_word:
            return 1 if left_word > right_word else -1
    return left_length - right_length


@inline
def copy_string(source: UInt8Array, start: int, length: int, target: UInt8Array, end: int) -> int:
    """Append a string and its NUL at `end`, and return the new end. It may fill the padding."""
    for offset in range(0, length, WORD_BYTES):
        word = word_at(source, start + offset, length - offset)
        store_word(target, end + offset, word)
    target[unsigned(end + length)] = 0
    return end + length + 1


@kernel
def find_starts(blob: UInt8Array, starts: UInt32Array) -> None:
    """Fill `starts` with 0, and then the position after each NUL."""
    starts[0] = 0
    found = 0
    position = 0
    while found + 1 < len(starts):
        # Written at every byte and kept only after a NUL, since a branch would be mispredicted.
        starts[unsigned(found + 1)] = position + 1
        found += blob[unsigned(position)] == 0
        position += 1


@kernel
def _gather(blob: UInt8Array, starts: UInt32Array, numbers: Int64Array, target: UInt8Array) -> None:
    """Copy the strings with these numbers to the target, end to end."""
    end = 0
    for index in range(len(numbers)):
        start, length = span(starts, numbers[index])
        end = copy_string(blob, start, length, target, end)


@kernel
def _hash_all(blob: UInt8Array, starts: UInt32Array, hashes: UInt64Array) -> None:
    """Fill `hashes` with each string's."""
    for number in range(len(hashes)):
        start, length = span(starts, number)
        hashes[number] = hash_bytes(blob, start, length)
