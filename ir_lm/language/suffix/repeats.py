"""Maximal repeats: the phrases that lose an occurrence when they are extended on either side.

A run of rows that share a phrase, and do not all share the word after it, is an *LCP interval*
(Abouelhoda, Kurtz and Ohlebusch, 2004). Its phrase cannot be extended to the right. It cannot be
extended to the left either if the word before it differs anywhere in the run.
"""

import numpy as np

from ir_lm.arrays import Int32Array, Int64Array
from ir_lm.jit import inline, kernel
from ir_lm.language.suffix.array import SuffixArray, token_at
from ir_lm.language.text.tokens import END, START


@kernel
def maximal_repeats(
    suffixes: SuffixArray, lcp: Int32Array, min_length: int, min_count: int
) -> Int64Array:
    """A table with the first row, the count and the length of each maximal repeat."""
    rows = len(lcp)
    repeats = np.empty((rows, 3), np.int64)
    found = 0
    # Intervals nest, so those that are still open form a stack. The empty phrase is at its bottom.
    open_first_rows = np.zeros(rows + 1, np.int32)
    open_lengths = np.zeros(rows + 1, np.int32)
    top = 0
    last_left_change = 0
    # One step past the last row closes whatever is still open.
    for row in range(1, rows + 1):
        length = _shared_words(suffixes, lcp, row) if row < rows else 0
        first_row = row - 1
        while length < open_lengths[top]:
            first_row = open_first_rows[top]
            count = row - first_row
            is_maximal = last_left_change > first_row
            if is_maximal and open_lengths[top] >= min_length and count >= min_count:
                repeats[found, 0] = first_row
                repeats[found, 1] = count
                repeats[found, 2] = open_lengths[top]
                found += 1
            top -= 1
        if length > open_lengths[top]:
            top += 1
            open_first_rows[top] = first_row
            open_lengths[top] = length
        if length > 0 and _differs_on_the_left(suffixes, row):
            last_left_change = row
    return repeats[:found]


@inline
def _shared_words(suffixes: SuffixArray, lcp: Int32Array, row: int) -> int:
    """How many words a row shares with the one before. Markers are no part of a repeat."""
    shared: int = lcp[row]
    if shared == 0 or token_at(suffixes, row, 0) == START:
        return 0
    if token_at(suffixes, row, shared - 1) == END:
        return shared - 1
    return shared


@inline
def _differs_on_the_left(suffixes: SuffixArray, row: int) -> bool:
    """Whether no one word comes before both this row's suffix and the previous row's."""
    before = token_at(suffixes, row, -1)
    return before == START or before != token_at(suffixes, row - 1, -1)
