"""Declaring a parameter once: its default, its allowed range and the values worth tuning over."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np

from ir_lm.errors import ParameterError

# Between these, no product of a parameter, a count and a probability leaves a double's range.
SMALLEST, LARGEST = 1e-100, 1e100


def number(
    default: float | None,
    *,
    low: float = SMALLEST,
    high: float = LARGEST,
    grid: Sequence[float] = (),
    whole: bool = False,
) -> Any:
    """A numeric field."""
    return field(default=default, metadata={"range": (low, high), "grid": grid, "whole": whole})


def choice(*options: str) -> Any:
    """A field with named values, the first being the default."""
    return field(default=options[0], kw_only=True, metadata={"choices": options})


@dataclass(frozen=True)
class Parameters:
    """A named set of parameters that refuses bad values as it is made."""

    name: ClassVar[str]
    optional: ClassVar[tuple[str, ...]] = ()
    """The numbers that may be None, to be estimated or done without."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, rules = getattr(self, declared.name), declared.metadata
            label = declared.name.rstrip("_")
            if "choices" in rules and value not in rules["choices"]:
                raise ParameterError.unknown(label, value, rules["choices"])
            if isinstance(declared.default, bool) and value not in (True, False):
                raise ParameterError(f"{label} must be true or false, not {value!r}")
            if "range" in rules and not (value is None and declared.name in self.optional):
                value = checked(label, value, *rules["range"], whole=rules["whole"])
                object.__setattr__(self, declared.name, value)

    def changed(self, **values: Any) -> Self:
        """A copy with other values for some parameters, checked as new ones are.

        Unlike `dataclasses.replace`, it keeps whatever a subclass's own `__init__` has set.
        """
        changed = copy.copy(self)
        for name, value in values.items():
            object.__setattr__(changed, name, value)
        changed.__post_init__()
        return changed

    @property
    def parameters(self) -> dict[str, Any]:
        return {each.name.rstrip("_"): getattr(self, each.name) for each in fields(self)}

    def __str__(self) -> str:
        values = [
            f"{name}={value:.12g}" if isinstance(value, float) else f"{name}={value!s:.60}"
            for name, value in self.parameters.items()
            if value is not None and value is not False
        ]
        return f"{self.name}({', '.join(values)})" if values else self.name


def checked(label: str, value: Any, low: float, high: float, *, whole: bool = False) -> Any:
    if isinstance(value, np.generic):
        # Beside a float32 the limits would round to 0 and infinity.
        value = value.item()
    # The built-in types come first, since the abstract ones are slow to test for.
    allowed: Any = (int, Integral) if whole else (float, int, Real)
    if isinstance(value, allowed) and not isinstance(value, bool) and low <= value <= high:
        return int(value) if whole else float(value)
    kind, style = ("a whole number", ",.0f") if whole else ("a number", "g")
    lower = f"above 0 (at least {low:g}) and" if low == SMALLEST else f"at least {low:{style}} and"
    raise ParameterError(f"{label} must be {kind} {lower} at most {high:{style}}, not {value!r}")
