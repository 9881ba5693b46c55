"""Text as the models see it: word numbers, each sentence between a start and an end marker.

The markers take the first numbers, and words follow in their order of first appearance. A *token*
is one occurrence of a word or a marker.

    text     <s>  red  fish  </s>  <s>  blue  fish  </s>
    tokens    1    3    4     2     1    5     4     2
"""

from ir_lm.errors import InputError

MARKERS = ("<unk>", "<s>", "</s>")
"""The spellings of UNKNOWN, START and END."""

UNKNOWN = 0
START = 1
END = 2

ABSENT = -1
"""In place of a word outside the vocabulary, or of a string that was never seen."""

MAX_BAG_WORDS = 1000

MAX_CELLS = 1 << 22
"""Bounds the memory for one bag: the strings that it can make, times its distinct words."""


def check_bag_size(words: int, limit: int = MAX_BAG_WORDS) -> None:
    """Refuse a bag of more words than the limit."""
    if words > limit:
        raise InputError(
            f"a bag of {words:,} words is over the limit of {limit:,}; give one sentence at a time"
        )
