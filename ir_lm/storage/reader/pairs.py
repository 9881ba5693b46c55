"""How often two terms stand in one document, and side by side, at a cost that has a bound.

The documents of the rarer term are read. If it has too many, an even sample of them is.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import BoolArray, Int64Array, frozen
from ir_lm.jit import Bundle, borrow, kernel, part, signed, subroutine
from ir_lm.storage.addresses import address_of
from ir_lm.storage.reader.phrases import count_phrase_in, keep_holders
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.positions import ForwardIndex
from ir_lm.storage.segment.postings.layout import (
    Postings,
    block_span,
    first_sparse_posting,
    offset_of,
    term_span,
)
from ir_lm.strings.lookup import ABSENT


class PairCounts(NamedTuple):
    """What the sample of each pair of terms holds."""

    sampled: Int64Array
    """How many live documents of the rarer term were looked at."""
    together: Int64Array
    """How many of those have the other term too."""
    in_a_row: Int64Array
    """How often those have the second term at the given distance after the first."""


def count_pairs(
    snapshot: Snapshot, terms: Terms, pairs: Int64Array, most_documents: int
) -> PairCounts:
    """Count pairs, each a row of two places among the terms and a distance, or 0 for none."""
    counts = np.zeros((len(PairCounts._fields), len(pairs)), np.int64)
    first_df, second_df = terms.df[pairs[:, :2].T]
    rarer = (second_df < first_df).astype(np.int64)
    strides = np.minimum(first_df, second_df) // most_documents + 1
    for number, segment in enumerate(snapshot.segments):
        _count_pairs(
            snapshot.postings,
            snapshot.forward_index,
            number,
            frozen(segment.dead),
            terms.numbers[pairs[:, :2], number],
            np.ascontiguousarray(pairs[:, 2]),
            rarer,
            strides,
            counts,
        )
    return PairCounts(*counts)


@subroutine
def _sample(
    postings: Postings, term: int, stride: int, dead: BoolArray, documents: Int64Array
) -> int:
    """Write out the live documents among every so many of a term's. Returns how many."""
    position, stop = term_span(postings, term)
    block = 0
    count = 0
    while position < stop:
        if term < postings.dense_terms:
            while block_span(postings, term, block)[1] <= position:
                block += 1
        else:
            block = signed(postings.posting_blocks[position - first_sparse_posting(postings)])
        offset = signed(offset_of(postings, postings.postings[position]))
        documents[count] = (block << postings.offset_bits) | offset
        count += not dead[documents[count]]
        position += stride
    return count


@kernel
def _count_pairs(
    all_postings: Bundle[Postings],
    forward: Bundle[ForwardIndex],
    segment: int,
    dead: BoolArray,
    numbers: Int64Array,
    distances: Int64Array,
    rarer: Int64Array,
    strides: Int64Array,
    counts: Int64Array,
) -> None:
    """Add one segment's part to the rows of `PairCounts`. `numbers` has each pair's terms there."""
    postings = borrow(all_postings, segment, Postings)
    offsets = np.empty(2, np.int64)
    offsets[0] = 0
    for pair in range(len(numbers)):
        term = numbers[pair, rarer[pair]]
        other = numbers[pair, 1 - rarer[pair]]
        if term == ABSENT:
            continue
        start, stop = term_span(postings, term)
        documents = np.empty((stop - start) // strides[pair] + 1, np.int64)
        count = _sample(postings, term, strides[pair], dead, documents)
        counts[0, pair] += count
        if other == ABSENT:
            continue
        count = keep_holders(postings, other, documents, count)
        counts[1, pair] += count
        if distances[pair]:
            offsets[1] = distances[pair]
            for index in range(count):
                documents[index] = address_of(segment, documents[index])
            in_each = np.empty(count, np.int64)
            holders = part(documents, 0, count)
            for index in range(count_phrase_in(forward, numbers[pair], offsets, holders, in_each)):
                counts[2, pair] += in_each[index]
