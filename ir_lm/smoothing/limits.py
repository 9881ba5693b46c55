"""What the engine needs of a model's factors. The built-in models meet it by their ranges."""

from typing import Any, TypeVar

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.smoothing.base import DocumentFactors, Model, TermFactors

Factors = TypeVar("Factors", TermFactors, DocumentFactors)

LARGEST_LOGARITHM = 750
"""Beyond the logarithm of any positive double, in either direction."""

# Pruning needs gains that never fall as a count grows, and count · rarity · boost must be finite.
_RANGES = {
    "weight": (0, 1e5),
    "term_boost": (0, 1e140),
    "constant": (-1e100, 1e100),
    "boost": (0, 1e140),
    "baseline": (-LARGEST_LOGARITHM, LARGEST_LOGARITHM),
    "discount": (0, 1e100),
    "probability": (0, 1e100),
}
_SOURCES = {
    "term_boost": " (1 / background_probability)",
    "constant": " (the logarithm of background_probability)",
    "baseline": " (the logarithm of unseen_share)",
}


def checked_factors(model: Model, factors: Factors, size: int) -> Factors:
    """The factors as kernels read them: `size` doubles of each, all within their ranges."""
    pairs = zip(factors._fields, factors, strict=True)
    return type(factors)(*(checked_values(model, name, values, size) for name, values in pairs))


def checked_values(model: Model, name: str, values: Any, size: int) -> Array:
    """One of a model's quantities as `size` doubles. A single number stands for them all."""
    subject = f"the model {type(model).__name__} gives a {name}{_SOURCES.get(name, '')}"
    try:
        doubles = np.full(size, values, np.float64)
    except (TypeError, ValueError):
        raise ParameterError(f"{subject} that is not one number or an array of {size:,}") from None
    low, high = _RANGES[name]
    outside = doubles[~((low <= doubles) & (doubles <= high))]
    if len(outside):
        raise ParameterError(f"{subject} of {outside[0]:g}; it must be from {low:g} to {high:g}")
    return doubles
