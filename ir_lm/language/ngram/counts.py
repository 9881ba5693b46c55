"""Reading the n-grams of a corpus off its suffix array, one length at a time.

The rows that begin with an n-gram are adjacent and in order. So one pass down the rows numbers and
counts all the n-grams of a length: a new one begins wherever a row shares fewer tokens than that
with the row before.

Training needs little more memory than the model does, because the counts are kept in the model's
own trie. Each n-gram has two numbers there, and estimation replaces both:

    array          while counting   in the model
    trie.word      `counts`         its last word
    trie.logprob   `shortened`      its log probability
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int32Array, UInt8Array
from ir_lm.jit import kernel, prefetch
from ir_lm.language.ngram.trie import Trie, empty_trie, nodes_of_length
from ir_lm.language.text.tokens import END, START

LOOK_AHEAD = 32
"""How many steps early a loop asks for memory that it will read out of order."""


class NgramLevel(NamedTuple):
    """The distinct n-grams of one length, in the order of their words."""

    context_starts: Int32Array
    """For each n-gram of the level before, the first node that extends it, and then the end."""
    counts: Int32Array
    """The occurrences, until an estimator adjusts them."""
    shortened: Int32Array
    """The index of the n-gram without its first word, in the level before."""


class _Rows(NamedTuple):
    """What counting needs of each row. Tokens past the order are not looked at."""

    tokens: UInt8Array
    """How many tokens its suffix has, the end marker included."""
    shared: UInt8Array
    """How many of them it shares with the row before."""
    next_row: Int32Array
    """The row of the suffix without its first token."""


def count_ngrams(
    tokens: Int32Array, positions: Int32Array, vocabulary_size: int, order: int
) -> tuple[Trie, list[NgramLevel]]:
    """A trie that `estimate` is to finish, and its levels from length 1 up."""
    rows = _Rows(*_compare_rows(tokens, positions, order), _rows_one_token_on(positions))
    occurrences = np.bincount(tokens, minlength=vocabulary_size)
    sizes = [
        int(np.count_nonzero((rows.shared < length) & (length <= rows.tokens)))
        for length in range(2, order + 1)
    ]
    trie = empty_trie([vocabulary_size, *sizes])
    levels = [_level_within(trie, length) for length in range(1, order + 1)]

    levels[0].counts[:] = occurrences
    levels[0].counts[START] = 0  # It is never predicted.
    ngram_of_row = np.repeat(np.arange(vocabulary_size, dtype=np.int32), occurrences)
    for length, level in enumerate(levels[1:], start=2):
        _fill_level(rows, length, ngram_of_row, level)
    return trie, levels


def _level_within(trie: Trie, length: int) -> NgramLevel:
    """A level whose arrays are parts of the trie's."""
    nodes = nodes_of_length(trie, length)
    contexts = nodes_of_length(trie, length - 1)
    return NgramLevel(
        context_starts=trie.first_child[contexts.start : contexts.stop + 1],
        counts=trie.word[nodes],
        shortened=trie.logprob[nodes].view(np.int32),
    )


def _rows_one_token_on(positions: Int32Array) -> Int32Array:
    """For each row, the row of its suffix without the first token."""
    row_at = np.zeros(len(positions) + 1, np.int32)
    row_at[positions] = np.arange(len(positions), dtype=np.int32)
    return row_at[1:][positions]


@kernel
def _compare_rows(
    tokens: Int32Array, positions: Int32Array, order: int
) -> tuple[UInt8Array, UInt8Array]:
    """The fields `tokens` and `shared` of `_Rows`."""
    lengths = np.empty(len(positions), np.uint8)
    shared = np.empty(len(positions), np.uint8)
    for row, position in enumerate(positions):
        prefetch(tokens, positions[min(row + LOOK_AHEAD, len(positions) - 1)])
        length = 1
        while length < order and tokens[position + length - 1] != END:
            length += 1
        same = 0
        if row > 0:
            above = positions[row - 1]
            while same < length and tokens[position + same] == tokens[above + same]:
                same += 1
        lengths[row] = length
        shared[row] = same
    return lengths, shared


@kernel
def _fill_level(rows: _Rows, length: int, ngram_of_row: Int32Array, level: NgramLevel) -> None:
    """Fill in the level of this length, and move `ngram_of_row` on to it from the level before.

    A row that is too short for the level is left with a number that nothing reads.
    """
    last_row = len(ngram_of_row) - 1
    ngram = -1
    for row, context in enumerate(ngram_of_row):
        prefetch(ngram_of_row, rows.next_row[min(row + LOOK_AHEAD, last_row)])
        if length <= rows.tokens[row]:
            if rows.shared[row] < length:
                ngram += 1
                level.shortened[ngram] = ngram_of_row[rows.next_row[row]]
                level.context_starts[context + 1] += 1
            level.counts[ngram] += 1

    # Each context has its number of children so far, and they begin where the last one's end.
    for context in range(len(level.context_starts) - 1):
        level.context_starts[context + 1] += level.context_starts[context]
    ngram = -1
    for row in range(len(ngram_of_row)):
        ngram += (rows.shared[row] < length) & (length <= rows.tokens[row])
        ngram_of_row[row] = ngram
