"""What a matching word adds to a score, in fixed point.

Integer sums do not depend on their order, so every path through the engine gives the same score
to the last bit, and equal scores are real ties. Every value is even: the kernel uses the lowest
bit to tell a match with no gain from no match.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ir_lm.jit import Array, inline, kernel

UNIT = 2.0**33
"""The fixed-point value of 1."""

_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_LOG_2 = math.log(2)
_MARGIN = 1 + 1e-9


class Curve(NamedTuple):
    """How a model's gain grows with the count."""

    discount: float
    saturates: bool


def to_fixed(values: Array) -> Array:
    """`fixed`, for arrays."""
    return np.floor(values * (UNIT / 2) + 0.5).astype(np.int64) * 2


@inline
def fixed(value: float) -> Any:
    return np.int64(np.floor(value * (UNIT / 2) + 0.5)) * 2


@inline
def gain(curve: Curve, count: Any, weight: float, rarity: float, boost: float) -> Any:
    """The count must be 1 or more."""
    odds = (count - curve.discount) * rarity * boost
    return fixed(weight * (odds / (1 + odds) if curve.saturates else math.log(1 + odds)))


@inline
def gain_bound(curve: Curve, count: Any, weight: float, rarity: float, boost: float) -> Any:
    """Above the gain of any count and boost up to these, with no logarithm to call."""
    odds = (count - curve.discount) * rarity * boost
    value = odds / (1 + odds) if curve.saturates else _log_bound(1 + odds)
    return fixed(weight * value * _MARGIN) + 2


@inline
def _log_bound(value: float) -> Any:
    """With value = 2^e (1 + t) and 1 + t in [√½, √2): log(1 + t) ≤ t − t²/2 + t³/3, within 0.006."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    t = np.int64(bits - (exponent << 52)).view(np.float64) - 1
    return exponent * _LOG_2 + t * (1 + t * (t * (1 / 3) - 0.5))


@kernel
def add_gains(
    totals: Array,
    counts: Array,
    boosts: Array,
    weights: Array,
    rarities: Array,
    discount: float,
    saturates: bool,
) -> None:
    """`counts` has a row for each term and a column for each document."""
    curve = Curve(discount, saturates)
    for term in range(len(counts)):
        for at in range(len(totals)):
            if counts[term, at]:
                totals[at] += gain(
                    curve, counts[term, at], weights[term], rarities[term], boosts[at]
                )
