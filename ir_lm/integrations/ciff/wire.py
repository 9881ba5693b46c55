"""Protocol Buffers' encoding, and the keys of CIFF's fields."""

from typing import Any

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import inline, subroutine

VARINT, FIXED64, SIZED, FIXED32 = 0, 1, 2, 5

VERSION, LISTS, RECORDS, ALL_LISTS, ALL_DOCUMENTS, ALL_TOKENS = (n << 3 for n in range(1, 7))
MEAN_LENGTH, DESCRIPTION = 7 << 3 | FIXED64, 8 << 3 | SIZED
TERM, DF, CF, POSTING = 1 << 3 | SIZED, 2 << 3, 3 << 3, 4 << 3 | SIZED
DOCUMENT_GAP, COUNT = 1 << 3, 2 << 3
NUMBER, ID, LENGTH = 1 << 3, 2 << 3 | SIZED, 3 << 3

BROKEN = 2**62
"""The position after something that cannot be read. It is past every end."""


@inline
def read_varint(data: Array, at: Any, end: Any) -> tuple[Any, Any]:
    """The value, and the position after it."""
    value = shift = 0
    while at < end and shift < 70:
        byte: Any = np.int64(data[np.uint64(at)])
        value, shift, at = value | (byte & 0x7F) << shift, shift + 7, at + 1
        if byte < 0x80:
            return value, at
    return 0, BROKEN


@inline
def read_field(data: Array, at: Any, end: Any) -> tuple[Any, Any, Any]:
    """The key, the number or else the size of the content, and the position after the field."""
    key, at = read_varint(data, at, end)
    kind = key & 7
    if kind == VARINT and key > 7:
        value, at = read_varint(data, at, end)
        return key, value, at
    size = 8 if kind == FIXED64 else 4 if kind == FIXED32 else -1
    if kind == SIZED:
        size, at = read_varint(data, at, end)
    return key, size, at + size if key > 7 and 0 <= size <= end - at else BROKEN


@inline
def varint_size(value: Any) -> Any:
    size = 1
    while value >= 0x80:
        value, size = value >> 7, size + 1
    return size


@inline
def write_varint(data: Array, at: Any, value: Any) -> Any:
    while value >= 0x80:
        data[np.uint64(at)], value, at = value & 0x7F | 0x80, value >> 7, at + 1
    data[np.uint64(at)] = value
    return at + 1


@inline
def number_size(value: Any) -> Any:
    return 1 + varint_size(value) if value else 0


@inline
def write_number(data: Array, at: Any, key: Any, value: Any) -> Any:
    """A field that is zero is left out, as Protocol Buffers' own writers do."""
    return write_varint(data, write_varint(data, at, key), value) if value else at


@inline
def text_size(length: Any) -> Any:
    return 1 + varint_size(length) + length


@subroutine
def write_text(data: Array, at: Any, key: Any, text: Array, start: Any, length: Any) -> Any:
    at = write_varint(data, write_varint(data, at, key), length)
    for offset in range(length):
        data[at + offset] = text[start + offset]
    return at + length
