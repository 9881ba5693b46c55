"""What a matching word adds to a score, in fixed point.

Integer sums do not depend on their order, so every path through the engine gives the same score
to the last bit, and equal scores are real ties.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.jit import inline, kernel

UNIT = 2.0**32
"""The fixed-point value of 1."""

LARGEST_PART = 2.0**27
"""The limit on each of a score's parts: its gains, its baseline and its prior.

In fixed point that is 2⁵⁹, which leaves room in 64 bits for the kernel's sums and differences.
"""

_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_LOG_2 = math.log(2)


class GainCurve(NamedTuple):
    """How a model's gain grows with the count."""

    discount: float
    saturates: bool


def check_part(size: float) -> None:
    """Refuse a part of a score that may be too large for fixed point, or is not a number."""
    if not abs(size) <= LARGEST_PART:
        raise ParameterError(
            f"a part of a score could be {size:g}, and must be a number within "
            f"±{LARGEST_PART:,.0f}; check the priors, and any model or stage of your own"
        )


def to_fixed(values: Array) -> Array:
    """`fixed`, for arrays, within the limit."""
    totals = np.zeros(len(values), np.int64)
    add_fixed(totals, values[None])
    return totals


def add_fixed(totals: Array, rows: Array) -> None:
    """Add each row of values to fixed-point totals, within the limit."""
    check_part(_add_fixed(totals, np.ascontiguousarray(rows, np.float64)))


@kernel
def _add_fixed(totals: Array, rows: Array) -> float:
    """Returns the first sum that is past the limit, or else 0."""
    for row in rows:
        for at in range(len(totals)):
            total: float = totals[at] / UNIT + row[at]
            if not abs(total) <= LARGEST_PART:
                return total
            totals[at] += fixed(row[at])
    return 0.0


@inline
def fixed(value: float) -> Any:
    return np.int64(np.floor(value * UNIT + 0.5))


@inline
def gain(curve: GainCurve, count: Any, weight: float, term_boost: float, boost: float) -> Any:
    odds = max(count - curve.discount, 0.0) * term_boost * boost
    return fixed(weight * (odds / (1 + odds) if curve.saturates else _log(1 + odds)))


@inline
def as_bound(largest: Any) -> Any:
    """From the gain of the largest count and boost: above every other, however it is rounded."""
    return largest + (largest >> 32) + 1


@inline
def _log(value: float) -> Any:
    """The logarithm to 13 digits. Unlike the C library's, it runs on vectors.

    With value = 2^e m and m in [√½, √2), log m = 2 artanh s for s = (m − 1) / (m + 1).
    """
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    z = s * s
    high = (1 / 9 + z * (1 / 11)) + z * z * (1 / 13 + z * (1 / 15))
    series = (1 + z * (1 / 3)) + z * z * ((1 / 5 + z * (1 / 7)) + z * z * high)
    return exponent * _LOG_2 + 2 * s * series


@kernel
def add_gains(
    totals: Array,
    counts: Array,
    boosts: Array,
    weights: Array,
    term_boosts: Array,
    discount: float,
    saturates: bool,
) -> None:
    """`counts` has a row for each term and a column for each document."""
    curve = GainCurve(discount, saturates)
    for term in range(len(counts)):
        for at in range(len(totals)):
            if counts[term, at]:
                totals[at] += gain(
                    curve, counts[term, at], weights[term], term_boosts[term], boosts[at]
                )
