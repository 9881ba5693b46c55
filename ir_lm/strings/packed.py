"""A list of strings as two arrays, and how kernels hash, compare and copy its members."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import (
    Array,
    UInt8Array,
    UInt32Array,
    frozen,
)
from ir_lm.errors import InputError
from ir_lm.jit import inline, kernel, subroutine
from ir_lm.jit.intrinsics import load_word, store_word, swap_bytes

PADDING = 16
"""Kernels read eight bytes at a time, so every buffer of text has this many to spare."""

MAX_BYTES = 2**32 - 1 - PADDING

_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class StringArrays(NamedTuple):
    """`Strings`, as kernels borrow them."""

    blob: UInt8Array
    starts: UInt32Array


@dataclass(frozen=True)
class Strings:
    """UTF-8 strings, each ended by NUL; string `i` starts at `starts[i]`. None may hold NUL."""

    blob: Array
    starts: Array

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Strings":
        try:
            packed = cls.from_bytes(("\0".join(strings) + "\0").encode() if strings else b"")
        except UnicodeEncodeError:
            raise InputError("an id, token or value is not valid Unicode") from None
        if len(packed) != len(strings):
            raise InputError("an id, token or value holds a NUL character; remove it")
        return packed

    @classmethod
    def from_bytes(cls, terminated: bytes) -> "Strings":
        check_size(len(terminated))
        blob = np.frombuffer(terminated + bytes(PADDING), np.uint8)
        starts = np.empty(terminated.count(0) + 1, np.uint32)
        _find_starts(blob, starts)
        starts.flags.writeable = False
        return cls(blob, starts)

    @classmethod
    def joined(cls, parts: Sequence["Strings"]) -> "Strings":
        return cls.from_bytes(b"".join(part.to_bytes() for part in parts))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, number: int) -> str:
        return self.blob[self.starts[number] : self.starts[number + 1] - 1].tobytes().decode()

    @property
    def nbytes(self) -> int:
        return self.blob.nbytes + self.starts.nbytes

    def to_bytes(self) -> bytes:
        return self.blob[: self.starts[-1]].tobytes()

    def tolist(self) -> list[str]:
        return unpack(self.to_bytes())

    def take(self, numbers: Array) -> "Strings":
        numbers = np.array(numbers, np.int64)
        starts = np.zeros(len(numbers) + 1, np.int64)
        np.cumsum(self.starts[numbers + 1] - self.starts[numbers], out=starts[1:])
        check_size(starts[-1])
        blob = np.zeros(starts[-1] + PADDING, np.uint8)
        _gather(self.blob, self.starts, numbers, blob)
        return Strings(frozen(blob), frozen(starts.astype(np.uint32)))

    def hashes(self) -> Array:
        hashes = np.empty(len(self), np.uint64)
        _hash_all(self.blob, self.starts, hashes)
        return hashes


def unpack(terminated: bytes) -> list[str]:
    strings = terminated.decode().split("\0")
    strings.pop()
    return strings


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError("over 4 GB of ids or distinct words at once; use a smaller --memory")


def capped_size(size: int) -> int:
    """So many bytes of text, or as many as 32-bit starts can reach."""
    return min(size, MAX_BYTES)


@inline
def word_at(data: Array, start: int, remaining: int) -> Any:
    """The next eight bytes of a string, with zeros past its end."""
    return load_word(data, start) & _LOW_BYTES[np.uint64(min(remaining, 8))]


@inline
def mix(state: Any, word: Any) -> Any:
    product = (state ^ word) * _MULTIPLIER
    return product ^ (product >> np.uint64(32))


@inline
def hash_bytes(data: Array, start: int, length: int) -> Any:
    """Part of the index format: stored lookup tables depend on it."""
    state = np.uint64(length)
    for offset in range(0, length, 8):
        state = mix(state * _MULTIPLIER, word_at(data, start + offset, length - offset))
    return state * _MULTIPLIER


@inline
def span(starts: Array, number: int) -> tuple[Any, Any]:
    """Where a string starts, and its length."""
    start = np.int64(starts[np.uint64(number)])
    return start, np.int64(starts[np.uint64(number + 1)]) - start - 1


@subroutine
def compare(
    left: Array, left_at: int, left_size: int, right: Array, right_at: int, right_size: int
) -> int:
    """Negative, zero or positive, as the left string sorts before, with or after the right."""
    for offset in range(0, min(left_size, right_size), 8):
        left_word = swap_bytes(word_at(left, left_at + offset, left_size - offset))
        right_word = swap_bytes(word_at(right, right_at + offset, right_size - offset))
        if left_word != right_word:
            return 1 if left_word > right_word else -1
    return left_size - right_size


@inline
def copy_string(source: Array, start: int, length: int, target: Array, at: Any) -> Any:
    """Append a string and its NUL; returns the new end. May spill into the padding."""
    for offset in range(0, length, 8):
        store_word(target, at + offset, word_at(source, start + offset, length - offset))
    target[np.uint64(at + length)] = 0
    return at + length + 1


@kernel
def _find_starts(blob: Array, starts: Array) -> None:
    starts[0] = at = found = 0
    while found + 1 < len(starts):
        starts[np.uint64(found + 1)] = at + 1
        found, at = found + (blob[np.uint64(at)] == 0), at + 1


@kernel
def _gather(blob: Array, starts: Array, numbers: Array, target: Array) -> None:
    end = 0
    for index in range(len(numbers)):
        start, length = span(starts, numbers[index])
        end = copy_string(blob, start, length, target, end)


@kernel
def _hash_all(blob: Array, starts: Array, hashes: Array) -> None:
    for number in range(len(hashes)):
        start, length = span(starts, number)
        hashes[number] = hash_bytes(blob, start, length)
