"""The suffix array of a token stream: building it, and finding a phrase in it.

A *suffix* is the text from some position to the end marker of its sentence. The suffix array lists
all positions in the order of their suffixes, so the occurrences of any phrase fill adjacent *rows*.
Words are ordered by number, and equal suffixes by position.

    position   0    1    2     3     4    5     6     7     8
    token     <s>  red  fish  </s>  <s>  blue  fish  swim  </s>

    row  position  suffix                    tokens shared with the row before
     0      0      <s> red fish </s>         0
     1      4      <s> blue fish swim </s>   1
     2      3      </s>                      0
     3      8      </s>                      1
     4      1      red fish </s>             0
     5      2      fish </s>                 0
     6      6      fish swim </s>            1
     7      5      blue fish swim </s>       0
     8      7      swim </s>                 0

`fish` has the rows from 5 up to 7, so it occurs twice. A binary search of their second tokens
narrows them to row 6 for `fish swim`. The last column is the LCP (longest common prefix) array.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int32Array, Int64Array, frozen
from ir_lm.jit import inline, kernel, signed, subroutine
from ir_lm.language.text.tokens import ABSENT, END

_KEY_BITS = 63
"""The bits of a sort key, which is a signed 64-bit integer that is never negative."""


class SuffixArray(NamedTuple):
    """A corpus and its sorted suffixes. The fields' names are part of the saved format."""

    tokens: Int32Array
    positions: Int32Array
    """For each row, where its suffix starts in `tokens`."""
    word_rows: Int64Array
    """The first row of each word, and then the number of rows."""


def build_suffix_array(tokens: Int32Array, vocabulary_size: int) -> SuffixArray:
    """Sort the suffixes of a corpus, and note where each word's rows begin."""
    occurrences = np.bincount(tokens, minlength=vocabulary_size)
    word_rows = np.append(0, np.cumsum(occurrences))
    return SuffixArray(tokens, sort_suffixes(tokens), frozen(word_rows))


def sort_suffixes(tokens: Int32Array) -> Int32Array:
    """The positions in the order of their suffixes, by prefix doubling (Manber and Myers, 1993).

    Once suffixes are ranked by their first `depth` tokens, the rank at a position and the rank
    `depth` tokens on rank it by twice as many. Each round sorts only the suffixes that still tie.
    """
    positions = np.empty(len(tokens), np.int32)
    rank = np.empty(len(tokens), np.int32)
    keys, depth = _opening_keys(tokens)
    tied_rows = np.arange(len(tokens), dtype=np.int32)
    tied_positions = tied_rows
    while len(tied_rows):
        tied_rows, tied_positions = _settle(
            keys, np.argsort(keys), tied_rows, tied_positions, positions, rank
        )
        # A tied suffix has no end marker among its first `depth` tokens, so it goes on.
        keys = pair_keys(rank[tied_positions], rank[tied_positions + depth])
        depth *= 2
    return frozen(positions)


def pair_keys(major: Int32Array | Int64Array, minor: Int32Array | Int64Array) -> Int64Array:
    """Integers that sort as the pairs (major, minor) do. Both must be from 0 up to 2³¹."""
    return (major.astype(np.int64) << 32) | minor


def _opening_keys(tokens: Int32Array) -> tuple[Int64Array, int]:
    """As many opening tokens of each suffix as fit a sort key, and how many that is."""
    # Each end marker gets a number of its own, and the words move up to make room. So no comparison
    # goes past a sentence's end, and equal suffixes sort by position.
    ends = np.flatnonzero(tokens == END)
    symbols = tokens + (tokens > END) * np.int32(len(ends))
    symbols[ends] += np.arange(len(ends), dtype=np.int32)

    symbol_bits = int(symbols.max()).bit_length()
    depth = _KEY_BITS // symbol_bits
    keys = symbols.astype(np.int64)
    for distance in range(1, depth):
        keys <<= symbol_bits
        keys[:-distance] |= symbols[distance:]
    return keys, depth


@kernel
def _settle(
    keys: Int64Array,
    key_order: Int64Array,
    rows: Int32Array,
    unsorted: Int32Array,
    positions: Int32Array,
    rank: Int32Array,
) -> tuple[Int32Array, Int32Array]:
    """Deal the unsorted positions into their rows in key order, and rank them.

    A suffix's rank is the first row that has its key. Returns the rows that still tie, and their
    positions.
    """
    size = len(key_order)
    # Scattered reads and writes get loops of their own, where their waits for memory overlap.
    ties_with_previous = np.zeros(size + 1, np.bool_)
    for i in range(1, size):
        ties_with_previous[i] = keys[key_order[i]] == keys[key_order[i - 1]]
    for i in range(size):
        positions[rows[i]] = unsorted[key_order[i]]

    tied_rows = np.empty(size, np.int32)
    tied_positions = np.empty(size, np.int32)
    tied = 0
    first_with_key = 0
    for i in range(size):
        # Ties are unpredictable, so arithmetic stands in for both branches.
        first_with_key += (i - first_with_key) * (not ties_with_previous[i])
        row = rows[i]
        rank[positions[row]] = rows[first_with_key]
        tied_rows[tied] = row
        tied_positions[tied] = positions[row]
        tied += ties_with_previous[i] | ties_with_previous[i + 1]
    return tied_rows[:tied], tied_positions[:tied]


def common_prefixes(tokens: Int32Array, positions: Int32Array) -> Int32Array:
    """The LCP array: the tokens that each row shares with the one before, end marker included."""
    by_position = np.empty(len(tokens), np.int32)
    by_position[positions[1:]] = positions[:-1]
    by_position[positions[0]] = ABSENT
    _replace_by_shared_length(tokens, by_position)
    return by_position[positions]


@kernel
def _replace_by_shared_length(tokens: Int32Array, previous: Int32Array) -> None:
    """Replace the position of the suffix that sorts before each one by the tokens that they share.

    Dropping a suffix's first token shortens its match by at most one, so each comparison resumes
    where the last stopped, and the whole takes linear time (Kasai and others, 2001).
    """
    shared = 0
    for position in range(len(tokens)):
        other = previous[position]
        while (
            other >= 0
            and (shared == 0 or tokens[position + shared - 1] != END)
            and tokens[position + shared] == tokens[other + shared]
        ):
            shared += 1
        previous[position] = shared
        shared = max(shared - 1, 0)


# Searching. The rows from `low` up to `high` share their first `depth` tokens, none an end marker.


@inline
def token_at(suffixes: SuffixArray, row: int, depth: int) -> int:
    """The token of a row's suffix that follows its first `depth`."""
    token: int = suffixes.tokens[suffixes.positions[row] + depth]
    return token


@inline
def _first_row_from(suffixes: SuffixArray, low: int, high: int, depth: int, word: int) -> int:
    """The first of the rows whose next token is this word or a later one, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if token_at(suffixes, middle, depth) < word:
            low = middle + 1
        else:
            high = middle
    return low


@subroutine
def narrow(suffixes: SuffixArray, low: int, high: int, depth: int, word: int) -> tuple[int, int]:
    """The range of those rows that have this word next."""
    if depth == 0:
        return suffixes.word_rows[word], suffixes.word_rows[word + 1]
    low = _first_row_from(suffixes, low, high, depth, word)
    if low == high or token_at(suffixes, low, depth) != word:
        return low, low
    return low, _first_row_from(suffixes, low + 1, high, depth, word + 1)


@kernel
def distinct_followers(suffixes: SuffixArray, low: int, high: int, depth: int) -> int:
    """How many different words the rows have next."""
    followers = 0
    while low < high:
        word = token_at(suffixes, low, depth)
        low = _first_row_from(suffixes, low + 1, high, depth, word + 1)
        followers += 1
    return followers


@kernel
def count_phrase(suffixes: SuffixArray, phrase: Int64Array) -> int:
    """How often a phrase occurs. One that runs past an end marker never does."""
    low = signed(0)
    high = signed(len(suffixes.positions))
    for depth, word in enumerate(phrase):
        if word == ABSENT or (depth > 0 and phrase[depth - 1] == END):
            return 0
        low, high = narrow(suffixes, low, high, depth, word)
    return high - low


@kernel
def count_pairs(suffixes: SuffixArray, firsts: Int64Array, seconds: Int64Array) -> Int64Array:
    """How often each of the first words, by row, is followed by each of the second, by column."""
    counts = np.empty((len(firsts), len(seconds)), np.int64)
    for i, first in enumerate(firsts):
        low = suffixes.word_rows[first]
        high = suffixes.word_rows[first + 1]
        for j, second in enumerate(seconds):
            start, stop = narrow(suffixes, low, high, signed(1), second)
            counts[i, j] = stop - start
    return counts
