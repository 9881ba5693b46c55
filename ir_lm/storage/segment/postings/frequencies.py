"""Counting a segment's live postings. It runs when the segment is written and after deletes."""

from collections.abc import Mapping

import numpy as np

from ir_lm.arrays import Array, frozen
from ir_lm.jit import borrow, kernel, pack
from ir_lm.storage.segment.postings.layout import Postings, decode, postings_of


def tally(arrays: Mapping[str, Array], lengths: Array, dead: Array) -> dict[str, Array]:
    """Each term's (df, cf), and rows of (term, a count above 1, postings with that count)."""
    frequencies = np.zeros((len(arrays["term_starts"]) - 1, 2), np.uint32)
    # Each row stands for two tokens or more. Only the rows that are written take memory.
    repeats = np.empty((int(lengths.sum()) // 2, 3), np.uint32)
    documents, counts = np.empty((2, len(lengths)), np.int64)
    histogram = np.zeros(int(lengths.max()) + 1, np.uint32)
    bundle = pack(Postings, [postings_of(arrays)])
    rows = _tally(bundle, frozen(dead), documents, counts, histogram, frequencies, repeats)
    return {"frequencies": frequencies, "repeats": repeats[:rows]}


@kernel
def _tally(
    bundle: Array,
    dead: Array,
    documents: Array,
    counts: Array,
    histogram: Array,
    frequencies: Array,
    repeats: Array,
) -> int:
    index, rows = borrow(bundle, 0, Postings), 0
    for term in range(len(frequencies)):
        df = cf = repeated = 0
        for at in range(decode(index, term, documents, counts)):
            count = counts[at] * (not dead[np.uint64(documents[at])])
            df, cf = df + (count > 0), cf + count
            counts[np.uint64(repeated)] = count
            repeated += count > 1
        frequencies[term, 0], frequencies[term, 1] = df, cf
        for at in range(repeated):
            histogram[counts[at]] += 1
        for at in range(repeated):
            if histogram[counts[at]]:
                repeats[rows, 0], repeats[rows, 1] = term, counts[at]
                repeats[rows, 2], histogram[counts[at]] = histogram[counts[at]], 0
                rows += 1
    return rows
