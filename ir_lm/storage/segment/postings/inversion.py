"""From each document's terms to each term's documents, by a counting sort."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import inline, kernel, prefetch
from ir_lm.jit.workers import Workers
from ir_lm.storage.segment.postings.layout import (
    MAX_BLOCKS,
    MAX_OFFSET_BITS,
    MAX_PEAK,
    MIN_OFFSET_BITS,
)

_TOKENS_PER_BLOCK = 2**18
_DENSE_POSTINGS_PER_BLOCK = 4
_FEWEST_BLOCKS = 8
_MOST_SHARES = 4
_LOOK_AHEAD = 4


class Inverted(NamedTuple):
    arrays: dict[str, Array]
    term_order: Array
    """The old number of each term. Terms in no document are left out."""
    distinct: Array


class _Share(NamedTuple):
    """A run of whole windows, which one thread counts and then writes."""

    first: int
    stop: int
    tallies: Array
    """For each term, its count in the current document, then its df or its next posting."""
    seen: Array


class _Output(NamedTuple):
    offset_bits: int
    first_sparse: int
    cell_columns: Array
    """A dense term's new number. The others have that of the gap, whose cells are then emptied."""
    postings: Array
    posting_blocks: Array
    cell_sizes: Array
    block_max_counts: Array


def invert(tokens: Array, spans: Array, lengths: Array, terms: int, workers: Workers) -> Inverted:
    """`spans` has a row for each document, shortest first: where its tokens start and stop."""
    offset_bits = _offset_bits(lengths)
    blocks = -(-len(lengths) >> offset_bits)
    shares = _divide(lengths, offset_bits, terms, min(workers.threads, _MOST_SHARES))
    distinct, escape = np.empty(len(lengths), np.uint32), (1 << 16 - offset_bits) - 1
    escapes = list(workers.map(lambda it: _count(tokens, spans, it, escape, distinct), shares))

    df: Any = np.sum([share.tallies[1::2] for share in shares], axis=0, dtype=np.int64)
    dense = df >= _DENSE_POSTINGS_PER_BLOCK * blocks
    dense[0] = True
    dense_terms = int(dense.sum())
    term_order = np.concatenate([np.flatnonzero(dense), np.flatnonzero(~dense & (df > 0))])
    term_starts = _starts(df[term_order])
    new_numbers = renumbering(term_order, terms)
    cursors = term_starts[new_numbers]
    for share in shares:
        share.tallies[1::2], cursors = cursors, cursors + share.tallies[1::2]

    first_sparse, total = int(term_starts[dense_terms]), int(term_starts[-1])
    output = _Output(
        offset_bits,
        first_sparse,
        np.where(dense, new_numbers, 0).astype(np.uint32),
        postings=np.empty(total, np.uint16),
        posting_blocks=np.empty(total - first_sparse + 1, np.uint8),
        cell_sizes=np.zeros((blocks, dense_terms), np.uint32),
        block_max_counts=np.zeros((blocks, dense_terms), np.uint16),
    )
    escaped = [np.empty(count, np.int64) for count in escapes]
    pairs = zip(shares, escaped, strict=True)
    list(workers.map(lambda pair: _scatter(tokens, spans, pair[0], output, pair[1]), pairs))
    output.cell_sizes[:, 0] = output.block_max_counts[:, 0] = 0
    large = np.sort(np.concatenate(escaped).view(np.uint64))
    arrays = {
        "layout": np.array([offset_bits, blocks, dense_terms], np.int64),
        "term_starts": term_starts,
        "postings": output.postings,
        "posting_windows": output.posting_blocks[1:],
        "cell_starts": _starts(output.cell_sizes.T.ravel()),
        "cell_peaks": output.block_max_counts.T.ravel(),
        "escape_postings": (large >> np.uint64(32)).astype(np.uint32),
        "escape_counts": large.astype(np.uint32),
    }
    return Inverted(arrays, term_order, distinct)


def renumbering(term_order: Array, terms: int) -> Array:
    new_numbers = np.zeros(terms, np.uint32)
    new_numbers[term_order] = np.arange(len(term_order))
    return new_numbers


def _starts(sizes: Array) -> Array:
    starts = np.zeros(len(sizes) + 1, np.uint32)
    starts[1:] = np.cumsum(sizes)
    return starts


def _offset_bits(lengths: Array) -> int:
    """Long documents get small windows, which leaves more bits for their larger counts.

    A small segment still gets several, since nothing is pruned until the first is done.
    """
    preferred = round(math.log2(_TOKENS_PER_BLOCK / max(lengths.mean(), 1)))
    several = max((len(lengths) // _FEWEST_BLOCKS).bit_length(), MIN_OFFSET_BITS + 1)
    least = ((len(lengths) - 1) // MAX_BLOCKS).bit_length()
    return max(min(preferred, several, MAX_OFFSET_BITS), least, MIN_OFFSET_BITS)


def _divide(lengths: Array, offset_bits: int, terms: int, count: int) -> list[_Share]:
    work = np.cumsum(lengths)
    cuts = np.searchsorted(work, work[-1] * np.arange(1, count) // count) >> offset_bits
    edges = sorted({0, *(cuts << offset_bits).tolist(), len(lengths)})
    return [
        _Share(first, stop, np.zeros(2 * terms, np.uint32), np.empty(terms + 1, np.uint32))
        for first, stop in pairwise(edges)
    ]


@inline
def _count_document(tokens: Array, spans: Array, document: int, share: _Share) -> Any:
    """Tally a document's terms and list them in `seen`. The caller clears the tallies."""
    ahead = spans[min(document + _LOOK_AHEAD, share.stop - 1), 0]
    for line in range(4):
        prefetch(tokens, ahead + 16 * line)
    distinct = 0
    for position in range(spans[document, 0], spans[document, 1]):
        term = tokens[np.uint64(position)]
        count = share.tallies[2 * term]
        share.seen[np.uint64(distinct)] = term
        distinct += (count == 0) & (term != 0)
        share.tallies[2 * term] = count + 1
    return distinct


@kernel
def _count(tokens: Array, spans: Array, share: _Share, escape: int, distinct: Array) -> int:
    escapes = 0
    for document in range(share.first, share.stop):
        distinct[document] = _count_document(tokens, spans, document, share)
        for at in range(distinct[document]):
            term = share.seen[at]
            escapes += share.tallies[2 * term] >= escape
            share.tallies[2 * term] = 0
            share.tallies[2 * term + 1] += 1
    return escapes


@kernel
def _scatter(tokens: Array, spans: Array, share: _Share, output: _Output, escaped: Array) -> None:
    count_bits = 16 - output.offset_bits
    escape, escapes = (1 << count_bits) - 1, 0
    for document in range(share.first, share.stop):
        block = np.uint64(document >> output.offset_bits)
        distinct = _count_document(tokens, spans, document, share)
        for at in range(distinct):
            prefetch(output.postings, share.tallies[2 * share.seen[at] + 1])
        for at in range(distinct):
            term = share.seen[at]
            count: Any = np.int64(share.tallies[2 * term])
            posting = share.tallies[2 * term + 1]
            share.tallies[2 * term], share.tallies[2 * term + 1] = 0, posting + 1
            # Sixteen bits keep the place and drop the window.
            output.postings[posting] = document << count_bits | min(count, escape)
            if count >= escape:
                escaped[escapes] = np.int64(posting) << 32 | count
                escapes += 1
            # Both kinds of entry are written, one to a spare place, as a branch would mispredict.
            sparse_posting = max(posting - output.first_sparse, -1)
            output.posting_blocks[np.uint64(sparse_posting + 1)] = block
            cell = block, output.cell_columns[term]
            output.cell_sizes[cell] += 1
            output.block_max_counts[cell] = max(output.block_max_counts[cell], min(count, MAX_PEAK))
