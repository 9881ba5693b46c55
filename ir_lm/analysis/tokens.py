"""A token: the 32-bit number that stands for one occurrence of a term in a text.

Most tokens are just a term's number, and take one position each. A *joined* form takes none. It
comes just before its parts, and its top three bits say how many of their positions it covers:

    text        free  Wi-Fi           here
    term        free  wifi  wi  fi    here
    covers      0     2     0   0     0
    position    0     1-2   1   2     3

So both "free wifi here" and "free wi fi here" are phrases of this text. Every token counts towards
the text's length, which keeps the text's model summing to 1.
"""

from typing import TypeVar

from ir_lm.arrays import Int64Array, UInt32Array
from ir_lm.jit import portable

TERM_BITS = 29
MAX_TERMS = 1 << TERM_BITS
"""How many terms one segment can number."""

MOST_COVERED = (1 << (32 - TERM_BITS)) - 1
"""The most parts that a joined form can cover."""

Numbers = TypeVar("Numbers", int, Int64Array)


@portable
def token_of(term: Numbers, covers: Numbers) -> Numbers:
    """The token of a term that covers so many parts, or 0 if it has a position of its own."""
    return term | (covers << TERM_BITS)


@portable
def term_of(token: Numbers) -> Numbers:
    """The number of a token's term."""
    return token & (MAX_TERMS - 1)


@portable
def parts_covered(token: Numbers) -> Numbers:
    """How many positions a joined form covers, or 0 for any other token."""
    return token >> TERM_BITS


@portable
def renumbered(token: int, new_numbers: UInt32Array) -> int:
    """The same token under its term's new number."""
    new_term: int = new_numbers[term_of(token)]
    return token_of(new_term, parts_covered(token))
