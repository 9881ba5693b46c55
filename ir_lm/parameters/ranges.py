"""Checking that a number lies in its allowed range."""

from numbers import Integral, Real
from typing import Any, Literal, overload

import numpy as np

from ir_lm.errors import ParameterError

# Between these, no product of a parameter, a count and a probability leaves a double's range.
SMALLEST = 1e-100
LARGEST = 1e100

# The built-in types come first, since the abstract ones are slow to test for.
_WHOLE_TYPES = (int, Integral)
_NUMBER_TYPES = (float, int, Real)


@overload
def checked(label: str, value: object, low: float, high: float, *, whole: Literal[True]) -> int: ...


@overload
def checked(
    label: str, value: object, low: float, high: float, *, whole: bool = ...
) -> int | float: ...


def checked(label: str, value: Any, low: float, high: float, *, whole: bool = False) -> float:
    """The value as a float, or as an int if it must be whole.

    Anything but a number from `low` to `high` raises a `ParameterError` that calls it `label`.
    """
    if isinstance(value, np.generic):
        # Beside a float32 the limits would round to 0 and infinity.
        value = value.item()
    types: tuple[type, ...] = _WHOLE_TYPES if whole else _NUMBER_TYPES
    is_number = isinstance(value, types) and not isinstance(value, bool)
    if is_number and low <= value <= high:
        return int(value) if whole else float(value)
    raise ParameterError(f"{label} must be {_describe(low, high, whole)}, not {value!r}")


def _describe(low: float, high: float, whole: bool) -> str:
    kind = "a whole number" if whole else "a number"
    style = ",.0f" if whole else "g"
    lower = f"above 0 (at least {low:g})" if low == SMALLEST else f"at least {low:{style}}"
    return f"{kind} {lower} and at most {high:{style}}"
