"""Fetching the ids of results, as one buffer that Python can decode in one call."""

import numpy as np

from ir_lm.arrays import Int64Array, UInt8Array
from ir_lm.jit import Bundle, allocating, borrow, inline, kernel, signed, subroutine
from ir_lm.storage.addresses import document_of, segment_of
from ir_lm.strings.packed import PADDING, StringArrays, copy_string, span


@inline
def locate_id(ids: Bundle[StringArrays], address: int) -> tuple[UInt8Array, int, int]:
    """The bytes that hold a document's id, where it starts in them, and its length."""
    strings = borrow(ids, segment_of(address), StringArrays)
    start, length = span(strings.starts, document_of(address))
    return strings.blob, start, length


@kernel
def pack_ids(ids: Bundle[StringArrays], addresses: Int64Array) -> UInt8Array:
    """The ids of the documents, each ended by NUL."""
    packed, end = append_ids(ids, addresses, np.empty(0, np.uint8), signed(0))
    return packed[:end]


@allocating
def append_ids(
    ids: Bundle[StringArrays], addresses: Int64Array, packed: UInt8Array, end: int
) -> tuple[UInt8Array, int]:
    """Write the ids from `end` on. Returns the buffer, which may be a new one, and its new end."""
    needed = end + _packed_size(ids, addresses) + PADDING
    if needed > len(packed):
        larger = np.empty(2 * needed, np.uint8)
        # A loop compiles far sooner than an assignment to a slice.
        for position in range(end):
            larger[position] = packed[position]
        packed = larger
    return packed, _copy_ids(ids, addresses, packed, end)


@subroutine
def _packed_size(ids: Bundle[StringArrays], addresses: Int64Array) -> int:
    """How many bytes the ids take, with their NULs."""
    size = 0
    for address in addresses:
        _, _, length = locate_id(ids, address)
        size += length + 1
    return size


@subroutine
def _copy_ids(
    ids: Bundle[StringArrays], addresses: Int64Array, packed: UInt8Array, end: int
) -> int:
    """Write the ids into a buffer that has room. Returns its new end."""
    for address in addresses:
        text, start, length = locate_id(ids, address)
        end = copy_string(text, start, length, packed, end)
    return end
