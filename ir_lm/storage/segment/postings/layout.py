"""The layout of a segment's postings, and how kernels read it.

Documents are numbered by length and cut into windows of 2^place_bits. A posting is 16 bits: the
document's place in its window, above its count. A count too large for the bits left is stored as
all ones, and is found among the escapes. The first `dense_terms` terms are frequent enough to keep
a cell for each window, with its first posting and its largest count; the rest keep a window number
for each posting.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import (
    Array,
    UInt8Array,
    UInt16Array,
    UInt32Array,
)
from ir_lm.jit import borrow, inline, kernel, subroutine
from ir_lm.jit.intrinsics import VECTOR_LENGTH, least_xor

MAX_BLOCKS = 256
MIN_OFFSET_BITS, MAX_OFFSET_BITS = 8, 13
MAX_DOCUMENTS = MAX_BLOCKS << MAX_OFFSET_BITS
MAX_PEAK = 0xFFFF
"""A cell's largest count is clipped to this, which then stands for any count."""


class Postings(NamedTuple):
    """One segment's postings, as kernels borrow them."""

    offset_bits: int
    count_bits: int
    escape: int
    blocks: int
    dense_terms: int
    term_starts: UInt32Array
    postings: UInt16Array
    posting_blocks: UInt8Array
    block_starts: UInt32Array
    block_max_counts: UInt16Array
    escape_postings: UInt32Array
    escape_counts: UInt32Array


def postings_of(arrays: Mapping[str, Array]) -> Postings:
    """The postings among a segment's stored arrays."""
    offset_bits, blocks, dense_terms = arrays["layout"].tolist()
    count_bits = 16 - offset_bits
    return Postings(
        offset_bits,
        count_bits,
        (1 << count_bits) - 1,
        blocks,
        dense_terms,
        arrays["term_starts"],
        arrays["postings"],
        arrays["posting_windows"],
        arrays["cell_starts"],
        arrays["cell_peaks"],
        arrays["escape_postings"],
        arrays["escape_counts"],
    )


@inline
def first_at_least(values: Array, start: Any, stop: Any, wanted: Any) -> Any:
    """A binary search without branches on the values, which would be mispredicted."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (values[np.uint64(start + half - 1)] < wanted)
        size -= half
    return start + (size == 1 and values[np.uint64(start)] < wanted)


@inline
def count_at(index: Postings, posting: Any) -> Any:
    code = index.postings[np.uint64(posting)] & index.escape
    if code < index.escape:
        return code
    escapes = index.escape_postings
    return np.int64(index.escape_counts[first_at_least(escapes, 0, len(escapes), posting)])


@inline
def term_span(index: Postings, term: Any) -> tuple[Any, Any]:
    return np.int64(index.term_starts[term]), np.int64(index.term_starts[term + 1])


@inline
def first_sparse_posting(index: Postings) -> Any:
    return np.int64(index.term_starts[index.dense_terms])


@inline
def block_span(index: Postings, term: Any, block: Any) -> tuple[Any, Any]:
    """Where a term's postings in one window start and stop."""
    if term < index.dense_terms:
        cell = term * index.blocks + block
        return np.int64(index.block_starts[cell]), np.int64(index.block_starts[cell + 1])
    first_sparse = first_sparse_posting(index)
    start, stop = term_span(index, term)
    start = first_at_least(index.posting_blocks, start - first_sparse, stop - first_sparse, block)
    stop = first_at_least(index.posting_blocks, start, stop - first_sparse, block + 1)
    return start + first_sparse, stop + first_sparse


@inline
def seek_code(index: Postings, start: Any, stop: Any, offset: Any) -> Any:
    """The count code at a place among one window's postings, or 0.

    Places are spread evenly, so the first block tried is nearly always the right one, where a
    binary search would miss the cache and mispredict at every step.
    """
    postings, key, last = index.postings, offset << index.count_bits, stop - VECTOR_LENGTH
    if last < start:
        code = 0xFFFF
        for posting in range(start, stop):
            code = min(code, postings[np.uint64(posting)] ^ key)
    else:
        guess = start + (offset * (stop - start) >> index.offset_bits) - VECTOR_LENGTH // 2
        vector_start = min(max(guess, start), last)
        while vector_start > start and postings[np.uint64(vector_start)] > key + index.escape:
            vector_start = max(vector_start - VECTOR_LENGTH, start)
        while vector_start < last and postings[np.uint64(vector_start + VECTOR_LENGTH - 1)] < key:
            vector_start = min(vector_start + VECTOR_LENGTH, last)
        code = least_xor(postings, vector_start, key)
    return code if code <= index.escape else 0


@inline
def count_in_span(index: Postings, start: Any, stop: Any, offset: Any) -> Any:
    code = seek_code(index, start, stop, offset)
    if code < index.escape:
        return code
    return count_at(index, first_at_least(index.postings, start, stop, offset << index.count_bits))


@subroutine
def decode(index: Postings, term: Any, documents: Array, counts: Array) -> Any:
    """Write out a term's documents in order, and its counts. Returns how many."""
    start, stop = term_span(index, term)
    if term < index.dense_terms:
        for block in range(index.blocks):
            first, last = block_span(index, term, block)
            for posting in range(first, last):
                documents[np.uint64(posting - start)] = block
    else:
        first_sparse = start - first_sparse_posting(index)
        for at in range(stop - start):
            documents[at] = index.posting_blocks[first_sparse + at]
    for at in range(stop - start):
        offset = index.postings[np.uint64(start + at)] >> index.count_bits
        documents[at] = documents[at] << index.offset_bits | offset
        counts[at] = count_at(index, start + at)
    return stop - start


@kernel
def decode_term(bundle: Array, term: int, documents: Array, counts: Array) -> None:
    decode(borrow(bundle, 0, Postings), term, documents, counts)


@kernel
def count_in_documents(bundle: Array, numbers: Array, addresses: Array, counts: Array) -> None:
    """Fill a row of counts for each term. `numbers` has its number in each segment, or -1."""
    first = 0
    while first < len(addresses):
        segment, stop = addresses[first] >> 32, first + 1
        index = borrow(bundle, segment, Postings)
        block = (addresses[first] & 0xFFFFFFFF) >> index.offset_bits
        while stop < len(addresses) and addresses[stop] ^ addresses[first] < 1 << index.offset_bits:
            stop += 1
        for term in range(len(numbers)):
            start = end = 0
            if numbers[term, segment] >= 0:
                start, end = block_span(index, numbers[term, segment], block)
            for at in range(first, stop):
                offset = addresses[at] & (1 << index.offset_bits) - 1
                counts[term, at] = count_in_span(index, start, end, offset)
        first = stop
