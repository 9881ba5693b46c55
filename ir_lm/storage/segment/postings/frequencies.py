"""Counting a segment's live postings. It runs when the segment is written, and to delete many.

If term 7 has the counts 1, 3, 2 and 3 in four documents, then its row of `frequencies` is (4, 9):
its df and its cf. Its rows of `repeats` are (7, 3, 2) and (7, 2, 1): the count 3 twice, and the
count 2 once. From the repeats, smoothing parameters are estimated without reading any postings.
"""

from bisect import bisect_left
from functools import partial

import numpy as np

from ir_lm.arrays import BoolArray, GenericArray, Int64Array, Matrix, UInt32Array, frozen, stretches
from ir_lm.jit import Bundle, borrow, kernel, pack, unsigned
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.segment.postings.layout import Postings, decode

_COPIED_PER_SEARCH = 1000
"""One binary search in Python takes about as long as copying so many numbers."""


def tally(postings: Postings, lengths: Int64Array, dead: BoolArray) -> dict[str, GenericArray]:
    """The stored arrays of frequencies and repeats, among the documents that are not dead."""
    frequencies = np.zeros((len(postings.term_starts) - 1, 2), np.uint32)
    # Each row stands for two tokens or more. Only the rows that are written take memory.
    repeats = np.empty((int(lengths.sum()) // 2, 3), np.uint32)
    documents, counts = np.empty((2, len(lengths)), np.int64)
    histogram = np.zeros(int(lengths.max()) + 1, np.uint32)
    bundle = pack(Postings, [postings])
    rows = _tally(bundle, frozen(dead), documents, counts, histogram, frequencies, repeats)
    return {"frequencies": frequencies, "repeats": repeats[:rows]}


def read_frequencies(file: ArrayFile) -> UInt32Array:
    """Each term's df and cf, from a segment's file."""
    return file.read("frequencies", np.uint32)


def read_repeats(file: ArrayFile) -> UInt32Array:
    """The rows of repeats in a segment's file, in the order of their terms."""
    return file.read("repeats", np.uint32)


def repeats_among(repeats: UInt32Array, terms: Int64Array | None) -> Int64Array:
    """All the rows, or those of some terms, each of which is replaced by its place among them."""
    if terms is None:
        return repeats.astype(np.int64)
    # NumPy's `searchsorted` would first copy the whole column, which pays only for many terms.
    column = repeats[:, 0]
    edges = np.concatenate([terms, terms + 1])
    if len(edges) * _COPIED_PER_SEARCH < len(column):
        found = np.fromiter(map(partial(bisect_left, column.data), edges.tolist()), np.int64)
    else:
        found = column.searchsorted(edges)
    starts, stops = np.split(found, 2)
    rows = repeats.take(stretches(starts, stops - starts), axis=0).astype(np.int64)
    rows[:, 0] = np.arange(len(terms)).repeat(stops - starts)
    return rows


@kernel
def _tally(
    bundle: Bundle[Postings],
    dead: BoolArray,
    documents: Int64Array,
    counts: Int64Array,
    histogram: UInt32Array,
    frequencies: Matrix[UInt32Array],
    repeats: Matrix[UInt32Array],
) -> int:
    """Fill `frequencies` and `repeats`, and return how many rows the latter has.

    `documents` and `counts` are room for one term's postings. `histogram` holds zeros.
    """
    postings = borrow(bundle, 0, Postings)
    rows = 0
    for term in range(len(frequencies)):
        df = 0
        cf = 0
        repeated = 0
        # Without a branch, which would be mispredicted: a dead document counts for 0, and the
        # counts above 1 are gathered at the front of `counts`.
        for posting in range(decode(postings, term, documents, counts)):
            count = counts[posting] * (not dead[unsigned(documents[posting])])
            df += count > 0
            cf += count
            counts[unsigned(repeated)] = count
            repeated += count > 1
        frequencies[term, 0] = df
        frequencies[term, 1] = cf

        for posting in range(repeated):
            histogram[counts[posting]] += 1
        # Each count gets one row, since writing it clears its entry in the histogram.
        for posting in range(repeated):
            count = counts[posting]
            if histogram[count]:
                repeats[rows, 0] = term
                repeats[rows, 1] = count
                repeats[rows, 2] = histogram[count]
                histogram[count] = 0
                rows += 1
    return rows
