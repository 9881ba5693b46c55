"""Reading the n-grams of a corpus off its suffix array, one length at a time.

The rows that begin with an n-gram are adjacent and in order. So one pass down the rows numbers and
counts all the n-grams of a length: a new one begins wherever a row shares fewer tokens than that
with the row before.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int32Array
from ir_lm.jit import kernel
from ir_lm.language.suffix.array import common_prefixes
from ir_lm.language.text.tokens import ABSENT, END, START


class NgramLevel(NamedTuple):
    """The distinct n-grams of one length, in the order of their words."""

    word: Int32Array
    """The last word."""
    occurrences: Int32Array
    context: Int32Array
    """The index of the n-gram without its last word, in the level before."""
    shortened: Int32Array
    """The index of the n-gram without its first word, in the level before."""


def count_ngrams(
    tokens: Int32Array, positions: Int32Array, vocabulary_size: int, order: int
) -> list[NgramLevel]:
    """The levels from length 1 to the order, given the sorted positions of the suffixes."""
    lcp = common_prefixes(tokens, positions)
    next_row = _rows_one_token_on(positions)

    words = np.arange(vocabulary_size, dtype=np.int32)
    occurrences = np.bincount(tokens, minlength=vocabulary_size).astype(np.int32)
    ngram_of_row = np.repeat(words, occurrences)
    occurrences[START] = 0  # It is never predicted.
    empty_ngram = np.zeros(vocabulary_size, np.int32)
    levels = [NgramLevel(words, occurrences, context=empty_ngram, shortened=empty_ngram)]

    for length in range(2, order + 1):
        last_words = levels[-1].word
        longer_of_row = np.empty(len(tokens), np.int32)
        columns = [np.empty(len(tokens) + 1, np.int32) for _ in range(3)]
        found = _number_longer(lcp, length, last_words, ngram_of_row, longer_of_row, *columns)
        occurrences, context, first_row = (column[:found] for column in columns)
        shortened = ngram_of_row[next_row[first_row]]
        levels.append(NgramLevel(last_words[shortened], occurrences, context, shortened))
        ngram_of_row = longer_of_row
    return levels


def _rows_one_token_on(positions: Int32Array) -> Int32Array:
    """For each row, the row of its suffix without the first token."""
    row_at = np.zeros(len(positions) + 1, np.int32)
    row_at[positions] = np.arange(len(positions), dtype=np.int32)
    return row_at[1:][positions]


@kernel
def _number_longer(
    lcp: Int32Array,
    length: int,
    last_words: Int32Array,
    shorter_of_row: Int32Array,
    longer_of_row: Int32Array,
    occurrences: Int32Array,
    context: Int32Array,
    first_row: Int32Array,
) -> int:
    """Number the n-grams of this length that the rows begin with, and return how many there are.

    `last_words` and `shorter_of_row` describe the length before. The other four are filled in.
    """
    found = 0
    for row in range(len(lcp)):
        shorter = shorter_of_row[row]
        if shorter == ABSENT or last_words[shorter] == END:
            longer_of_row[row] = ABSENT
            continue
        # To save a branch, the next entry is always written, and kept if the row starts an n-gram.
        occurrences[found] = 0
        context[found] = shorter
        first_row[found] = row
        found += lcp[row] < length
        occurrences[found - 1] += 1
        longer_of_row[row] = found - 1
    return found


@kernel
def tally(values: Int32Array, size: int) -> Int32Array:
    """As `np.bincount`, without its two conversions to 64 bits."""
    counts = np.zeros(size, np.int32)
    for value in values:
        counts[np.uint32(value)] += 1
    return counts
