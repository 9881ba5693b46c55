"""What the engine needs of a model's factors. The built-in models meet it by their ranges."""

from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ir_lm.arrays import Float64Array
from ir_lm.errors import ParameterError
from ir_lm.smoothing.base import CurveKind, DocumentFactors, FactoredModel, TermFactors

Factors = TypeVar("Factors", TermFactors, DocumentFactors)

LARGEST_LOGARITHM = 750
"""Beyond the logarithm of any positive double, in either direction."""

# Pruning needs gains that never fall as a count grows, and count · term_boost · boost
# must be finite.
_RANGES = {
    "weight": (0, 1e5),
    "term_boost": (0, 1e140),
    "constant": (-1e100, 1e100),
    "boost": (0, 1e140),
    "baseline": (-LARGEST_LOGARITHM, LARGEST_LOGARITHM),
    "discount": (0, 1e100),
    "probability": (0, 1e100),
}

# Where a factor of a `Smoothing` comes from, so that a message names what the user wrote.
_SOURCES = {
    "term_boost": " (1 / background_probability)",
    "constant": " (the logarithm of background_probability)",
    "baseline": " (the logarithm of unseen_share)",
}


def checked_factors(model: FactoredModel, factors: Factors, size: int) -> Factors:
    """The factors as kernels read them: `size` doubles of each, all within their ranges."""
    checked = [
        checked_values(model, name, values, size) for name, values in factors._asdict().items()
    ]
    return type(factors)(*checked)


def checked_values(model: FactoredModel, name: str, values: ArrayLike, size: int) -> Float64Array:
    """One of a model's quantities as `size` doubles. A single number stands for them all."""
    subject = f"the model {type(model).__name__} gives a {name}{_SOURCES.get(name, '')}"
    try:
        doubles = np.full(size, values, np.float64)
    except (TypeError, ValueError):
        raise ParameterError(f"{subject} that is not one number or an array of {size:,}") from None
    low, high = _RANGES[name]
    if model.curve is CurveKind.LOG_COUNT and name in ("term_boost", "boost"):
        # These multiply a gain itself under this curve, with no logarithm to keep it small.
        high = 1
    # Written so that NaN, which fails every comparison, is outside too.
    outside = doubles[~((low <= doubles) & (doubles <= high))]
    if len(outside):
        raise ParameterError(f"{subject} of {outside[0]:g}; it must be from {low:g} to {high:g}")
    return doubles
