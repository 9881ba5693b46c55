"""Arithmetic that writes itself out: in symbols, in numbers, and as its exact value.

>>> c, n = symbol("c", 1), symbol("|d|", 7)
>>> half = (1 - symbol("lambda", 0.5)) * c.over(n)
>>> print(half.symbols, "=", half.worked)
(1 - lambda) * c/|d| = (1 - 0.5) * 1/7 = 1/14

It is all ASCII, so that any terminal shows it and the numbers can be pasted into Python.
"""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from fractions import Fraction
from typing import Any

_LARGEST_DENOMINATOR = 10**4
"""A longer fraction tells a reader less than its decimal does."""


class _Binding(IntEnum):
    """How tightly an expression holds together, which decides where it needs brackets."""

    SUM = 0
    PRODUCT = 1
    FRACTION = 2
    WHOLE = 3


@dataclass(frozen=True)
class Expression:
    """A formula with numbers for its symbols. Operators make larger ones of it."""

    symbols: str
    numbers: str
    value: Fraction | float
    """A fraction for as long as it is exact."""
    quantities: Mapping[str, float] = field(default_factory=dict)
    """What each symbol stands for."""
    binding: _Binding = _Binding.WHOLE

    @property
    def fraction(self) -> str | None:
        """The value in lowest terms, if it is exact and short enough to read."""
        value = self.value
        if isinstance(value, Fraction) and value.denominator <= _LARGEST_DENOMINATOR:
            return str(value)
        return None

    @property
    def worked(self) -> str:
        """The numbers, and their value as that fraction or else as a decimal."""
        result = self.fraction or f"{float(self.value):.4g}"
        return result if result == self.numbers else f"{self.numbers} = {result}"

    def over(self, other: "Expression") -> "Expression":
        """The quotient written as a fraction, such as `1/7`."""
        return self._join("/", operator.truediv, other, _Binding.FRACTION, _Binding.WHOLE)

    def __add__(self, other: "Expression | float") -> "Expression":
        return self._join(" + ", operator.add, other, _Binding.SUM, _Binding.SUM)

    def __sub__(self, other: "Expression | float") -> "Expression":
        return self._join(" - ", operator.sub, other, _Binding.SUM, _Binding.PRODUCT)

    def __mul__(self, other: "Expression | float") -> "Expression":
        return self._join(" * ", operator.mul, other, _Binding.PRODUCT, _Binding.PRODUCT)

    def __truediv__(self, other: "Expression | float") -> "Expression":
        return self._join(" / ", operator.truediv, other, _Binding.PRODUCT, _Binding.WHOLE)

    def __radd__(self, other: float) -> "Expression":
        return constant(other) + self

    def __rsub__(self, other: float) -> "Expression":
        return constant(other) - self

    def _join(
        self,
        sign: str,
        compute: Callable[[Any, Any], Fraction | float],
        other: "Expression | float",
        binding: _Binding,
        right_binding: _Binding,
    ) -> "Expression":
        left = self._binding_at_least(binding)
        right = other if isinstance(other, Expression) else constant(other)
        right = right._binding_at_least(right_binding)
        return Expression(
            symbols=left.symbols + sign + right.symbols,
            numbers=left.numbers + sign + right.numbers,
            value=compute(left.value, right.value),
            quantities={**left.quantities, **right.quantities},
            binding=binding,
        )

    def _binding_at_least(self, binding: _Binding) -> "Expression":
        """The expression, in brackets if it would otherwise fall apart."""
        return self if self.binding >= binding else _call("", self.value, self)


def constant(value: float) -> Expression:
    """A number. It is exact if it is written in full, as 0.7 is and 1/3 is not."""
    written = str(int(value)) if value < 10**15 and value == int(value) else f"{value:.6g}"
    exact = Fraction(written) if float(written) == value else float(value)
    return Expression(written, written, exact)


def symbol(name: str, value: float) -> Expression:
    """A quantity that a formula calls by this name."""
    number = constant(value)
    return replace(number, symbols=name, quantities={name: float(number.numbers)})


def ln(argument: Expression) -> Expression:
    """The natural logarithm."""
    return _call("ln", math.log(argument.value), argument)


def maximum(*arguments: Expression) -> Expression:
    """The greatest of them."""
    if len(arguments) == 1:
        return arguments[0]
    return _call("max", max(argument.value for argument in arguments), *arguments)


def _call(name: str, value: Fraction | float, *arguments: Expression) -> Expression:
    symbols = ", ".join(argument.symbols for argument in arguments)
    numbers = ", ".join(argument.numbers for argument in arguments)
    quantities = {key: each for one in arguments for key, each in one.quantities.items()}
    return Expression(f"{name}({symbols})", f"{name}({numbers})", value, quantities)
