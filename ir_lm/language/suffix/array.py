"""Sorting the suffixes of a token stream. A suffix stops at the end marker of its sentence."""

import numpy as np

from ir_lm.arrays import Array, frozen
from ir_lm.jit import kernel
from ir_lm.language.text.tokens import END


def sort_suffixes(tokens: Array) -> Array:
    """The positions in the order of their suffixes, by prefix doubling on the ties left."""
    keys, depth = _opening_keys(tokens)
    suffixes = np.empty(len(tokens), np.int32)
    rank = np.empty(len(tokens), np.int32)
    rows = positions = np.arange(len(tokens), dtype=np.int32)
    while len(rows):
        rows, positions = _settle(keys, np.argsort(keys), rows, positions, suffixes, rank)
        # A tied suffix has no end marker among its first `depth` tokens, so it goes on.
        keys = rank[positions].astype(np.int64) << 32 | rank[positions + depth]
        depth *= 2
    return frozen(suffixes)


def _opening_keys(tokens: Array) -> tuple[Array, int]:
    """As many opening tokens of each suffix as fit an integer, and how many that is."""
    # Numbering the end markers makes equal suffixes sort by position.
    ends = np.flatnonzero(tokens == END)
    symbols = tokens + (tokens > END) * np.int32(len(ends))
    symbols[ends] += np.arange(len(ends), dtype=np.int32)
    bits = int(symbols.max()).bit_length()
    keys = symbols.astype(np.int64)
    for offset in range(1, 63 // bits):
        keys <<= bits
        keys[:-offset] |= symbols[offset:]
    return keys, 63 // bits


@kernel
def _settle(
    keys: Array,
    order: Array,
    rows: Array,
    positions: Array,
    suffixes: Array,
    rank: Array,
) -> tuple[Array, Array]:
    """Put the positions into their rows in key order, and return those that still tie."""
    size = len(order)
    tied_rows, tied_positions = np.empty(size, np.int32), np.empty(size, np.int32)
    # Scattered reads and writes get loops of their own, where they overlap in time.
    same_as_previous = np.zeros(size + 1, np.bool_)
    for place in range(1, size):
        same_as_previous[place] = keys[order[place]] == keys[order[place - 1]]
    for place in range(size):
        suffixes[rows[place]] = positions[order[place]]
    tied, first = 0, 0
    for place in range(size):
        row = rows[place]
        first += (place - first) * (not same_as_previous[place])
        rank[suffixes[row]] = rows[first]
        tied_rows[tied], tied_positions[tied] = row, suffixes[row]
        tied += same_as_previous[place] | same_as_previous[place + 1]
    return tied_rows[:tied], tied_positions[:tied]


def common_prefixes(tokens: Array, suffixes: Array) -> Array:
    """The LCP array: the tokens that each row shares with the one before, end marker included."""
    previous = np.empty(len(tokens), np.int32)
    previous[suffixes[1:]] = suffixes[:-1]
    previous[suffixes[0]] = -1
    _replace_by_shared_length(tokens, previous)
    return previous[suffixes]


@kernel
def _replace_by_shared_length(tokens: Array, previous: Array) -> None:
    """Kasai's method: dropping a suffix's first token shortens its match by at most one."""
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
