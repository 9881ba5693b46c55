"""What a matching word adds to a score, in fixed point.

Integer sums do not depend on their order, so every path through the engine gives the same score
to the last bit, and equal scores are real ties.
"""

import math
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array, Matrix
from ir_lm.errors import ParameterError
from ir_lm.jit import inline, kernel, signed, unsigned
from ir_lm.smoothing.base import CurveKind

UNIT = 2.0**32
"""The fixed-point value of 1."""

LARGEST_PART = 2.0**27
"""The limit on each of a score's parts: its gains, its baseline and its prior.

In fixed point that is 2⁵⁹, which leaves room in 64 bits for the kernel's sums and differences.
"""

LOWEST = -(2**62)
"""Below every fixed-point score, yet far enough from the end of 64 bits to subtract from."""

CurveCode = bool | None
"""A `CurveKind` as kernels take it: whether it saturates, or None for a cosine's.

None is a type of its own to Numba, which compiles a second kernel for it. So the other models pay
nothing for a third curve, which would otherwise cost each of their searches a few per cent.
"""

CURVE_CODES: dict[CurveKind, CurveCode] = {
    CurveKind.LOG_ODDS: False,
    CurveKind.SATURATING: True,
    CurveKind.LOG_COUNT: None,
}

_MANTISSA_BITS = 52
_BITS_OF_SQRT_HALF = 0x3FE6A09E667F3BCD
_LOG_2 = math.log(2)

_STEP_BITS = 8
_STEPS = 2**_STEP_BITS
_LOG_CEILINGS = np.log1p(np.arange(1, _STEPS + 1) / _STEPS) + 1e-9
"""For each equal step from 1 to 2, a little more than the logarithm of its end."""
_EXPONENT_OF_ONE = 1023


class GainCurve(NamedTuple):
    """How a model's gain grows with the count."""

    discount: float
    saturates: CurveCode


@inline
def fixed(value: float) -> int:
    """The nearest fixed-point number."""
    return signed(np.floor(value * UNIT + 0.5))


@inline
def gain(curve: GainCurve, count: float, weight: float, term_boost: float, boost: float) -> int:
    """What a term adds to the score of a document that has it `count` times."""
    discounted = max(count - curve.discount, 0.0)
    if curve.saturates is None:
        log_count = min(discounted, 1.0) + _log(max(discounted, 1.0))
        return fixed(weight * (log_count * term_boost * boost))
    odds = discounted * term_boost * boost
    return fixed(weight * (odds / (1 + odds) if curve.saturates else _log(1 + odds)))


@inline
def gain_ceiling(
    curve: GainCurve, count: float, weight: float, term_boost: float, boost: float
) -> int:
    """An upper bound on the gain with this boost or a smaller one. It is quicker than `gain`."""
    if curve.saturates is None or curve.saturates:
        return as_upper_bound(gain(curve, count, weight, term_boost, boost))
    odds = max(count - curve.discount, 0.0) * term_boost * boost
    # The leading bits of a float are its exponent, and then its step between two powers of 2.
    leading = np.float64(1 + odds).view(np.int64) >> (_MANTISSA_BITS - _STEP_BITS)
    exponent = (leading >> _STEP_BITS) - _EXPONENT_OF_ONE
    logarithm = exponent * _LOG_2 + _LOG_CEILINGS[unsigned(leading & (_STEPS - 1))]
    return signed(weight * UNIT * logarithm) + 1


@inline
def as_upper_bound(largest_gain: int) -> int:
    """From the gain of the largest count and boost: above every other, however it is rounded.

    It is never 0, so a match that gains nothing is still found.
    """
    return largest_gain + (largest_gain >> 32) + 1


@inline
def _log(value: float) -> float:
    """The logarithm to 13 digits. Unlike the C library's, it runs on vectors.

    With value = 2^e · m and m in [√½, √2), log m = 2 artanh s for s = (m − 1) / (m + 1), and
    artanh s = s (1 + z/3 + z²/5 + ...) for z = s².
    """
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _BITS_OF_SQRT_HALF) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    z = s * s
    # In pairs of terms, which the processor works out side by side.
    tail = (1 / 9 + z * (1 / 11)) + z * z * (1 / 13 + z * (1 / 15))
    series = (1 + z * (1 / 3)) + z * z * ((1 / 5 + z * (1 / 7)) + z * z * tail)
    return float(exponent * _LOG_2 + 2 * s * series)


@kernel
def add_gains(
    totals: Int64Array,
    counts: Matrix[Int64Array | Float64Array],
    boosts: Float64Array,
    weights: Float64Array,
    term_boosts: Float64Array,
    discount: float,
    curve_code: CurveCode,
) -> None:
    """Add the gains of `counts`, which has a row for each term and a column for each document."""
    curve = GainCurve(discount, curve_code)
    for term in range(len(counts)):
        for document in range(len(totals)):
            count = counts[term, document]
            if count:
                boost = boosts[document]
                totals[document] += gain(curve, count, weights[term], term_boosts[term], boost)


def gains_of_probabilities(
    probabilities: Float64Array,
    weights: Float64Array,
    constants: Float64Array,
    baselines: Float64Array,
) -> Int64Array:
    """Each document's sum of gains, from a row of p(w|d) for each term.

    A gain is what is left of log p(w|d) without the term's constant and the document's baseline.
    """
    if probabilities.size:
        with np.errstate(divide="ignore", invalid="ignore"):
            largest = np.abs(np.log([probabilities.min(), probabilities.max()])).max()
        check_part(largest * weights.sum())
    totals = np.zeros(len(baselines), np.int64)
    _add_logarithms(totals, np.ascontiguousarray(probabilities), weights, constants, baselines)
    return totals


@kernel
def _add_logarithms(
    totals: Int64Array,
    probabilities: Matrix[Float64Array],
    weights: Float64Array,
    constants: Float64Array,
    baselines: Float64Array,
) -> None:
    """Add the gains that `gains_of_probabilities` describes."""
    for term in range(len(probabilities)):
        weight = weights[term]
        constant = constants[term]
        for document in range(len(totals)):
            logarithm = _log(probabilities[term, document])
            totals[document] += fixed(weight * (logarithm - (constant + baselines[document])))


def check_part(size: float) -> None:
    """Refuse a part of a score that may be too large for fixed point, or is not a number."""
    if not abs(size) <= LARGEST_PART:
        raise ParameterError(
            f"a part of a score could be {size:g}, and must be a number within "
            f"±{LARGEST_PART:,.0f}; check the priors, and any model or stage of your own"
        )


def to_fixed(values: Float64Array) -> Int64Array:
    """The values in fixed point. Any that is past the limit is refused."""
    totals = np.zeros(len(values), np.int64)
    add_fixed(totals, values[None])
    return totals


def add_fixed(totals: Int64Array, rows: Float64Array) -> None:
    """Add each row of values to fixed-point totals. A sum that is past the limit is refused."""
    check_part(_add_fixed(totals, np.ascontiguousarray(rows, np.float64)))


@kernel
def _add_fixed(totals: Int64Array, rows: Matrix[Float64Array]) -> float:
    """Add the rows. Returns the first sum that is past the limit, or else 0."""
    for row in rows:
        for column in range(len(totals)):
            total: float = totals[column] / UNIT + row[column]
            if not abs(total) <= LARGEST_PART:
                return total
            totals[column] += fixed(row[column])
    return 0.0
