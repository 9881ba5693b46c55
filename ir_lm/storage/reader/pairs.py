"""How often two terms stand in one document, and side by side.

The documents of the rarer term are read. If it has too many, only those with the lowest lots are.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import BoolArray, Float64Array, Int64Array, Matrix, frozen
from ir_lm.jit import Bundle, borrow, kernel, part, signed, subroutine, unsigned
from ir_lm.storage.addresses import address_of
from ir_lm.storage.reader.phrases import count_phrase_in, keep_holders
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.positions import ForwardIndex
from ir_lm.storage.segment.postings.layout import (
    MAX_BLOCK_SIZE,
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
    shares = most_documents / np.maximum(np.minimum(first_df, second_df), 1)
    for number, segment in enumerate(snapshot.segments):
        _count_pairs(
            snapshot.postings,
            snapshot.forward_index,
            number,
            frozen(segment.dead),
            segment.lots,
            terms.numbers[pairs[:, :2], number],
            np.ascontiguousarray(pairs[:, 2]),
            rarer,
            shares,
            # Pairs with the same rarer term then come together, and can share its sample.
            shares.argsort(),
            counts,
        )
    return PairCounts(*counts)


@subroutine
def _sample(
    postings: Postings,
    term: int,
    share: float,
    lots: Float64Array,
    dead: BoolArray,
    documents: Int64Array,
) -> int:
    """Write out about this share of a term's live documents. Returns how many."""
    # Decoding all of a common term's postings into an array would take several times as long.
    start, stop = term_span(postings, term)
    block = -1
    block_stop = start
    count = 0
    for position in range(start, stop):
        if term >= postings.dense_terms:
            block = signed(postings.posting_blocks[position - first_sparse_posting(postings)])
        else:
            while block_stop <= position:
                block += 1
                _, block_stop = block_span(postings, term, block)
        offset = signed(offset_of(postings, postings.postings[unsigned(position)]))
        document = (block << postings.offset_bits) | offset
        if lots[unsigned(document)] < share and not dead[document]:
            documents[count] = document
            count += 1
    return count


@kernel
def _count_pairs(
    all_postings: Bundle[Postings],
    forward: Bundle[ForwardIndex],
    segment: int,
    dead: BoolArray,
    lots: Float64Array,
    numbers: Matrix[Int64Array],
    distances: Int64Array,
    rarer: Int64Array,
    shares: Float64Array,
    order: Int64Array,
    counts: Matrix[Int64Array],
) -> None:
    """Add one segment's part to the rows of `PairCounts`. `numbers` has each pair's terms there."""
    postings = borrow(all_postings, segment, Postings)
    offsets = np.empty(2, np.int64)
    offsets[0] = 0
    codes = np.empty(MAX_BLOCK_SIZE, np.uint8)
    sampled_term = ABSENT
    sample = np.empty(0, np.int64)
    for pair in order:
        term = numbers[pair, rarer[pair]]
        other = numbers[pair, 1 - rarer[pair]]
        if term == ABSENT:
            continue
        if term != sampled_term:
            start, stop = term_span(postings, term)
            room = np.empty(stop - start, np.int64)
            sample = room[: _sample(postings, term, shares[pair], lots, dead, room)]
            sampled_term = term
        counts[0, pair] += len(sample)
        if other == ABSENT:
            continue
        documents = sample.copy()
        count = keep_holders(postings, other, documents, len(documents), codes)
        counts[1, pair] += count
        if distances[pair]:
            offsets[1] = distances[pair]
            for index in range(count):
                documents[index] = address_of(segment, documents[index])
            in_each = np.empty(count, np.int64)
            both = part(documents, 0, count)
            for index in range(count_phrase_in(forward, numbers[pair], offsets, both, in_each)):
                counts[2, pair] += in_each[index]
