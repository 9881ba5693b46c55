"""The *attested* strings of a bag of words: those that it can make and that the corpus has.

They are numbered shortest first, and form a tree. A *column* stands for one of the bag's distinct
words, and the last column for the end marker. With the corpus `red fish`, the bag {red, fish} has:

    string  words               parent  shortened   child by:  red  fish  </s>
      0     (empty)               0        0                    2    3     4
      1     <s>                   0        0                    5    -     -
      2     red                   0        0                    -    6     -
      3     fish                  0        0                    -    -     7
      4     </s>                  0        0                    -    -     -
      5     <s> red               1        2                    -    8     -
      6     red fish              2        3                    -    -     9
      7     fish </s>             3        4                    -    -     -
      8     <s> red fish          5        6                    -    -    10
      9     red fish </s>         6        7                    -    -     -
     10     <s> red fish </s>     8        9                    -    -     -
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int32Array, Int64Array
from ir_lm.jit import inline, kernel
from ir_lm.language.suffix.array import SuffixArray, narrow
from ir_lm.language.text.tokens import ABSENT, START

EMPTY_STRING = 0
START_STRING = 1


class AttestedStrings(NamedTuple):
    """The tree of a bag's attested strings. Each array has an entry for each string."""

    child: Int32Array
    """For each column too, the string that is one word longer, or EMPTY_STRING if none is."""
    parent: Int64Array
    """The string without its last word."""
    shortened: Int64Array
    """The string without its first word."""
    last_column: Int64Array
    """The column of the last word. It is ABSENT for EMPTY_STRING and START_STRING."""
    length: Int64Array
    first_row: Int64Array
    """Where its occurrences begin in the suffix array."""
    occurrences: Int64Array
    complete: bool
    """False if longer strings were left out for lack of room."""


@inline
def tally_columns(
    string: int,
    parent: Int32Array | Int64Array,
    last_column: Int32Array | Int64Array,
    used: Int64Array,
    sign: int,
) -> None:
    """Add the words of a string to the tally `used`, or with a sign of -1 take them off it."""
    while string != EMPTY_STRING and last_column[string] != ABSENT:
        used[last_column[string]] += sign
        string = parent[string]


@kernel
def find_attested(
    suffixes: SuffixArray, words: Int64Array, counts: Int64Array, room: int
) -> AttestedStrings:
    """Extend each string in turn by each word that the bag has left, up to `room` strings.

    `words` and `counts` give each column's word and how often the bag has it.
    """
    end_column = len(words) - 1
    child = np.empty((room, len(words)), np.int32)
    # One allocation serves the six arrays.
    table = np.empty((6, room), np.int64)
    parent = table[0]
    shortened = table[1]
    last_column = table[2]
    length = table[3]
    first_row = table[4]
    occurrences = table[5]
    for string in range(START_STRING + 1):
        parent[string] = EMPTY_STRING
        shortened[string] = EMPTY_STRING
        last_column[string] = ABSENT
        length[string] = string
        # The empty string's rows are never searched. It is counted once for each sentence too.
        first_row[string] = suffixes.word_rows[START]
        occurrences[string] = suffixes.word_rows[START + 1] - first_row[string]

    used = np.zeros(len(words), np.int64)
    found = START_STRING + 1
    complete = True
    string = EMPTY_STRING
    while string < found:
        low = first_row[string]
        high = low + occurrences[string]
        tally_columns(string, parent, last_column, used, 1)
        for column, word in enumerate(words):
            child[string, column] = EMPTY_STRING
            if (
                last_column[string] == end_column
                or word == ABSENT
                or used[column] >= counts[column]
            ):
                continue
            # A string is attested only if it is without its first word, which saves most searches.
            tail = child[shortened[string], column]
            if string != EMPTY_STRING and tail == EMPTY_STRING:
                continue
            start, stop = narrow(suffixes, low, high, length[string], word)
            if start == stop:
                continue
            if found == room:
                complete = False
                continue
            child[string, column] = found
            parent[found] = string
            shortened[found] = tail
            last_column[found] = column
            length[found] = length[string] + 1
            first_row[found] = start
            occurrences[found] = stop - start
            found += 1
        tally_columns(string, parent, last_column, used, -1)
        string += 1
    return AttestedStrings(
        child[:found],
        parent[:found],
        shortened[:found],
        last_column[:found],
        length[:found],
        first_row[:found],
        occurrences[:found],
        complete,
    )
