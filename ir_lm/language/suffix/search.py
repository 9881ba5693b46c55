"""Kernels that read a suffix array: following a phrase, listing repeats, and walking a bag."""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import inline, kernel, subroutine
from ir_lm.language.text.tokens import ABSENT, END, START


class Suffixes(NamedTuple):
    tokens: Array
    positions: Array
    """The suffix array. The rows that begin with a phrase are next to each other."""
    word_rows: Array
    """The first row of each word, and then the number of rows."""


@inline
def _first_not_before(suffixes: Suffixes, low: int, high: int, depth: int, word: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if suffixes.tokens[suffixes.positions[middle] + depth] < word:
            low = middle + 1
        else:
            high = middle
    return low


@subroutine
def narrow(suffixes: Suffixes, low: Any, high: Any, depth: Any, word: Any) -> tuple[Any, Any]:
    """Of the rows that share `depth` words, none an end marker, those with this word next."""
    if depth == 0:
        return suffixes.word_rows[word], suffixes.word_rows[word + 1]
    low = _first_not_before(suffixes, low, high, depth, word)
    if low == high or suffixes.tokens[suffixes.positions[low] + depth] != word:
        return low, low
    return low, _first_not_before(suffixes, low + 1, high, depth, word + 1)


@kernel
def rows_of(suffixes: Suffixes, phrase: Array) -> tuple[Any, Any]:
    low, high = np.int64(0), np.int64(len(suffixes.positions))
    for depth, word in enumerate(phrase):
        if word == ABSENT or (depth and phrase[depth - 1] == END):
            return 0, 0
        low, high = narrow(suffixes, low, high, depth, word)
    return low, high


@kernel
def distinct_followers(suffixes: Suffixes, low: int, high: int, depth: int) -> int:
    found = 0
    while low < high:
        word = suffixes.tokens[suffixes.positions[low] + depth]
        low, found = _first_not_before(suffixes, low + 1, high, depth, word + 1), found + 1
    return found


@kernel
def count_pairs(suffixes: Suffixes, firsts: Array, seconds: Array) -> Array:
    """How often each of the first words is followed by each of the second."""
    counts = np.empty((len(firsts), len(seconds)), np.int64)
    for row, first in enumerate(firsts):
        low, high = np.int64(suffixes.word_rows[first]), np.int64(suffixes.word_rows[first + 1])
        for column, second in enumerate(seconds):
            start, stop = narrow(suffixes, low, high, np.int64(1), second)
            counts[row, column] = stop - start
    return counts


@kernel
def maximal_repeats(suffixes: Suffixes, shared: Array, min_length: int, min_count: int) -> Array:
    """Rows of (first row, count, length) for the phrases that no word on either side always joins.

    Each interval of the LCP array is a phrase whose occurrences differ in what follows them.
    """
    tokens, positions, rows = suffixes.tokens, suffixes.positions, len(shared)
    repeats, found = np.empty((rows, 3), np.int64), 0
    open_rows, open_lengths = np.zeros(rows + 1, np.int32), np.zeros(rows + 1, np.int32)
    top = last_change = 0
    for row in range(1, rows + 1):
        length, first = 0, row - 1
        if row < rows and shared[row] and tokens[positions[row]] != START:
            length = shared[row] - (tokens[positions[row] + shared[row] - 1] == END)
        while length < open_lengths[top]:
            first = open_rows[top]
            if last_change > first and open_lengths[top] >= min_length and row - first >= min_count:
                repeats[found, 0], repeats[found, 1] = first, row - first
                repeats[found, 2] = open_lengths[top]
                found += 1
            top -= 1
        if length > open_lengths[top]:
            top += 1
            open_rows[top], open_lengths[top] = first, length
        if length:
            before = tokens[positions[row] - 1]
            if before == START or before != tokens[positions[row - 1] - 1]:
                last_change = row
    return repeats[:found]


class Attested(NamedTuple):
    """The corpus strings that a bag can make, shortest first.

    String 0 is empty and string 1 is the start marker. Columns are the bag's distinct words and
    then the end marker.
    """

    child: Array
    """For each string and column, the string one word longer, or 0."""
    parent: Array
    """The string without its last word."""
    shortened: Array
    """The string without its first word."""
    last: Array
    """The column of the last word."""
    length: Array
    low: Array
    occurrences: Array
    whole: bool
    """False if longer strings were left out for lack of room."""


@inline
def count_used(string: int, parent: Array, last: Array, used: Array, sign: int) -> None:
    """Add the words of a string to the tally, or take them off it."""
    while string and last[string] != ABSENT:
        used[last[string]] += sign
        string = parent[string]


@kernel
def walk_bag(suffixes: Suffixes, words: Array, counts: Array, room: int) -> Attested:
    """Go down the suffix tree while the bag has the words for it."""
    child, used = np.empty((room, len(words)), np.int32), np.zeros(len(words), np.int64)
    facts = np.empty((6, room), np.int64)
    parent, shortened, last = facts[0], facts[1], facts[2]
    length, low, occurrences = facts[3], facts[4], facts[5]
    for string in range(2):
        parent[string], shortened[string], last[string], length[string] = 0, 0, ABSENT, string
        low[string] = suffixes.word_rows[START]
        occurrences[string] = suffixes.word_rows[START + 1] - low[string]
    string, found, whole = 0, 2, True
    while string < found:
        count_used(string, parent, last, used, 1)
        for column, word in enumerate(words):
            child[string, column] = 0
            tail = child[shortened[string], column]
            ended = last[string] == len(words) - 1
            if ended or word == ABSENT or used[column] >= counts[column] or (string and not tail):
                continue
            high = low[string] + occurrences[string]
            start, stop = narrow(suffixes, low[string], high, length[string], word)
            if start < stop and found == room:
                whole = False
            elif start < stop:
                parent[found], shortened[found], last[found] = string, tail, column
                length[found], low[found] = length[string] + 1, start
                occurrences[found], child[string, column] = stop - start, found
                found += 1
        count_used(string, parent, last, used, -1)
        string += 1
    return Attested(
        child[:found],
        parent[:found],
        shortened[:found],
        last[:found],
        length[:found],
        low[:found],
        occurrences[:found],
        whole,
    )


@kernel
def count_holders(postings: Array, groups: Array) -> Array:
    """For each group of rows of a table of bit sets, the size of their intersection."""
    counts, common = np.zeros(len(groups), np.int64), np.empty(postings.shape[1], np.uint64)
    for number, group in enumerate(groups):
        first, final = postings[group[0]], postings[group[-1]]
        for place in range(len(common)):
            common[place] = first[place] & final[place]
        for member in group[1:-1]:
            if member != group[-1]:
                for place in range(len(common)):
                    common[place] &= postings[member, place]
        total = 0
        for place in range(len(common)):
            total += _set_bits(common[place])
        counts[number] = total
    return counts


@inline
def _set_bits(bits: np.uint64) -> Any:
    """The usual way to count bits in parallel, which the compiler turns into one instruction."""
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))
