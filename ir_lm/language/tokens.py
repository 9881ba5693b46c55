"""Text as the models see it: word numbers, each sentence between a start and an end marker."""

import numpy as np

from ir_lm.jit import Array

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)
ABSENT = -1
"""In place of a word outside the vocabulary, or of a string that was never seen."""


def ranges(starts: Array, lengths: Array) -> Array:
    """The runs start, start + 1, ... of the given lengths, one after another."""
    ends = np.cumsum(lengths, dtype=np.int64)
    positions: Array = np.repeat(starts - (ends - lengths), lengths)
    positions += np.arange(len(positions))
    return positions
