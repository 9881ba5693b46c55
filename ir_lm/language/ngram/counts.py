"""Reading the n-grams of a corpus off its suffix array, one length at a time."""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import kernel
from ir_lm.language.suffix.array import common_prefixes
from ir_lm.language.text.tokens import ABSENT, END, START


class Level(NamedTuple):
    """The distinct n-grams of one length, in the order of their words."""

    word: Array
    """The last word."""
    occurrences: Array
    context: Array
    """Where the n-gram without its last word is, in the level before."""
    shortened: Array
    """Where the n-gram without its first word is, in the level before."""


def count_ngrams(tokens: Array, suffixes: Array, words: int, order: int) -> list[Level]:
    shared = common_prefixes(tokens, suffixes)
    row_of = np.zeros(len(tokens) + 1, np.int32)
    row_of[suffixes] = np.arange(len(tokens), dtype=np.int32)
    next_row = row_of[1:][suffixes]
    del row_of

    every_word, root = np.arange(words, dtype=np.int32), np.zeros(words, np.int32)
    occurrences = np.bincount(tokens, minlength=words).astype(np.int32)
    ngram_at = np.repeat(every_word, occurrences)
    occurrences[START] = 0
    levels = [Level(every_word, occurrences, root, root)]
    for length in range(2, order + 1):
        longer_at = np.empty(len(tokens), np.int32)
        columns = [np.empty(len(tokens) + 1, np.int32) for _ in range(3)]
        found = _lengthen(shared, length, levels[-1].word, ngram_at, longer_at, *columns)
        occurrences, context, first_row = (column[:found] for column in columns)
        shortened = ngram_at[next_row[first_row]]
        levels.append(Level(levels[-1].word[shortened], occurrences, context, shortened))
        ngram_at = longer_at
    return levels


@kernel
def tally(values: Array, size: int) -> Array:
    """As `np.bincount`, without its two conversions to 64 bits."""
    counts = np.zeros(size, np.int32)
    for value in values:
        counts[np.uint32(value)] += 1
    return counts


@kernel
def _lengthen(
    shared: Array,
    length: int,
    last_word: Array,
    ngram_at: Array,
    longer_at: Array,
    occurrences: Array,
    context: Array,
    first_row: Array,
) -> int:
    """Number the n-grams of this length that the rows begin with, and return how many."""
    found = 0
    for row in range(len(shared)):
        shorter = ngram_at[row]
        if shorter == ABSENT or last_word[shorter] == END:
            longer_at[row] = ABSENT
            continue
        # The next entry is written in any case, and kept only if the row starts a new n-gram.
        occurrences[found], context[found], first_row[found] = 0, shorter, row
        found += shared[row] < length
        occurrences[found - 1] += 1
        longer_at[row] = found - 1
    return found
