"""How likely it is that one word was typed for another.

A *cost* is minus the natural logarithm of a probability. About one letter in 250 goes wrong, and
is as often left out, swapped, replaced or added. A letter can be left out or swapped in only one
way, but replaced or added in about 25, so each of those slips is rarer. Half of them are put down
to the keyboard or to the ear: a neighbouring key, a letter of like sound, or a letter twice.
"""

import math
from functools import cache
from itertools import permutations, product

import numpy as np

from ir_lm.analysis.accents import aligned_without_accents
from ir_lm.arrays import BoolArray, Float64Array, Int64Array, frozen
from ir_lm.jit import inline, subroutine
from ir_lm.storage.reader.words import FOLDED_CODE_POINTS

_EACH_KIND = 1e-3

OMISSION = -math.log(_EACH_KIND)
SWAP = -math.log(_EACH_KIND)
_HALF_OF_A_PAIR = -math.log(3 * _EACH_KIND)
"""Leaving out one of a double letter, which is a mistake of spelling as well as of typing."""
_DOUBLING = -math.log(_EACH_KIND / 3)
_LIKE_LETTER = -math.log(_EACH_KIND / 10)
ANY_LETTER = -math.log(_EACH_KIND / 50)
_ACCENT = -math.log(0.05)
_AT_FIRST_LETTER = math.log(2)
"""People are more careful with the start of a word."""

DEAREST_SLIP = ANY_LETTER + _AT_FIRST_LETTER

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_ALIKE_IN_SOUND = ("aeiouy", "cks", "sz", "dt", "bp", "gj", "mn", "fv")
_ASCII = 128


@cache
def like_letters() -> BoolArray:
    """For two ASCII codes, whether their keys touch or their letters sound alike."""
    pairs = [pair for letters in _ALIKE_IN_SOUND for pair in permutations(letters, 2)]
    # Each row of keys lies half a key to the right of the one above.
    places = {
        letter: (row, column + row / 2)
        for row, letters in enumerate(_KEYBOARD)
        for column, letter in enumerate(letters)
    }
    for first, second in product(places, repeat=2):
        if math.dist(places[first], places[second]) < math.sqrt(2):
            pairs.append((first, second))
    table = np.zeros((_ASCII, _ASCII), np.bool_)
    for first, second in pairs:
        table[ord(first), ord(second)] = True
    return frozen(table)


@cache
def plain_letters() -> Int64Array:
    """For each code point that may have an accent, that of its letter without one."""
    letters = "".join(map(chr, range(FOLDED_CODE_POINTS)))
    return frozen(code_points(aligned_without_accents(letters, language="")))


def code_points(text: str) -> Int64Array:
    """A text as kernels take it."""
    return np.frombuffer(text.encode("utf-32-le"), np.uint32).astype(np.int64)


@inline
def plain_letter(letter: int, plain: Int64Array) -> int:
    """A letter without its accent, given the table of `plain_letters`."""
    return int(plain[letter]) if letter < len(plain) else letter


@inline
def _are_alike(first: int, second: int, alike: BoolArray) -> bool:
    """Whether one letter is easily typed for another."""
    return first < _ASCII and second < _ASCII and bool(alike[first, second])


@subroutine
def slip_cost(
    meant: Int64Array, typed: Int64Array, alike: BoolArray, plain: Int64Array, costs: Float64Array
) -> float:
    """The cost of the likeliest slips that turn one word into another.

    It is the Damerau-Levenshtein distance with weights. `costs` is room for its table, which has
    the cost for each beginning of the one word and each of the other.
    """
    for row in range(len(meant) + 1):
        letter = meant[row - 1] if row else 0
        is_double = row > 1 and meant[row - 2] == letter
        omission = _HALF_OF_A_PAIR if is_double else OMISSION + _AT_FIRST_LETTER * (row == 1)
        for column in range(len(typed) + 1):
            cost = costs[row - 1, column] + omission if row else math.inf
            if not column:
                costs[row, column] = cost if row else 0.0
                continue
            key = typed[column - 1]
            following = meant[row] if row < len(meant) else 0
            if key == letter:
                addition = _DOUBLING
            elif _are_alike(key, letter, alike) or _are_alike(key, following, alike):
                addition = _LIKE_LETTER + math.log(2)
            else:
                addition = ANY_LETTER
            cost = min(cost, costs[row, column - 1] + addition + _AT_FIRST_LETTER * (row == 0))
            if row:
                if key == letter:
                    change = 0.0
                elif plain_letter(key, plain) == plain_letter(letter, plain):
                    change = _ACCENT
                else:
                    change = _LIKE_LETTER if _are_alike(key, letter, alike) else ANY_LETTER
                    change += _AT_FIRST_LETTER * (row == 1)
                cost = min(cost, costs[row - 1, column - 1] + change)
            if row > 1 and column > 1 and key == meant[row - 2] and letter == typed[column - 2]:
                cost = min(cost, costs[row - 2, column - 2] + SWAP)
            costs[row, column] = cost
    return float(costs[len(meant), len(typed)])
