"""Choosing among weighted things: the heaviest of them, or some at random."""

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import InputError


def largest(values: Float64Array | Int64Array, n: int) -> Int64Array:
    """The indices of the `n` largest values above 0, best first. Ties go to the earlier."""
    floor = np.partition(values, -n)[-n] if n < len(values) else 0
    candidates = np.flatnonzero((values >= floor) & (values > 0))
    best_first = np.argsort(-values[candidates], kind="stable")
    return candidates[best_first[:n]]


def draw(weights: Float64Array, random: np.random.Generator, n: int) -> Int64Array:
    """`n` indices, each chosen in proportion to its weight."""
    running_sums = np.cumsum(weights)
    total = running_sums[-1]
    if not total > 0:
        raise InputError("the model gives no word any probability")
    drawn: Int64Array = running_sums.searchsorted(random.random(n) * total, side="right")
    return drawn
