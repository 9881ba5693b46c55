"""Text as the models see it: word numbers, each sentence between a start and an end marker."""

from ir_lm.errors import InputError

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)
ABSENT = -1
"""In place of a word outside the vocabulary, or of a string that was never seen."""

MAX_BAG_WORDS = 1000
MAX_CELLS = 1 << 22
"""Bounds a table of the strings that a bag can make, times its distinct words."""


def check_bag_size(words: int, limit: int = MAX_BAG_WORDS) -> None:
    if words > limit:
        raise InputError(
            f"a bag of {words:,} words is over the limit of {limit:,}; give one sentence at a time"
        )
