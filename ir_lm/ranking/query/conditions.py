"""Conditions on metadata, as users write them in Python or as text."""

import operator
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from ir_lm.errors import ParameterError
from ir_lm.storage.segment.metadata import folded, spelling

Where = Mapping[str, object] | str | Iterable[str]
"""`{"lang": "en", "tag": ["a", "b"], "year": {">=": 2000}}`, or texts such as `"year>=2000"`."""

Scalar = str | int | float

# What may follow a key and a colon, to say how its values are read: `published:dmy`.
AS_TEXT = "text"
DATE_ORDERS = ("dmy", "mdy")
DECIMAL_MARKS = ("point", "comma")
_READINGS = (AS_TEXT, *DATE_ORDERS, *DECIMAL_MARKS)

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
"""Each compares two values, or an array with a value."""

_CONDITION = re.compile(r"\s*([^<>=!]+?)\s*(>=|<=|>|<|==?)\s*(.*?)\s*", re.DOTALL)
_MAX_CONDITION_CHARACTERS = 4096
"""Keeps the pattern above quick, however the text is made."""


class Condition(NamedTuple):
    """One value of the key must be among `values`, or else pass every one of `bounds`."""

    key: str
    values: tuple[Scalar, ...] = ()
    bounds: tuple[tuple[str, Scalar], ...] = ()
    """Pairs such as `(">=", 2000)`."""
    has_types: bool = False
    """Whether it came in a dict, where a string could have been given as a number."""
    reading: str | None = None
    """How the values are to be read, if the user has said."""

    def has_key_in(self, keys: Iterable[str]) -> bool:
        """Whether its key is one of these, whatever its case."""
        return folded(self.key) in map(folded, keys)

    def among(self, keys: Iterable[str]) -> "Condition":
        """The condition with any reading parted from its key, unless the whole is such a key."""
        key, colon, reading = self.key.rpartition(":")
        if colon and folded(reading) in _READINGS and not self.has_key_in(keys):
            return self._replace(key=key, reading=folded(reading))
        return self


def parse_conditions(where: Where) -> tuple[Condition, ...]:
    """The conditions, all of which a document must meet."""
    if isinstance(where, Mapping):
        return tuple(_from_value(str(key), wanted) for key, wanted in where.items())
    return _from_texts(where if _is_several(where) else [where])


def _from_texts(texts: Iterable[object]) -> tuple[Condition, ...]:
    """Several values of one key are alternatives, and several bounds on it make one range."""
    values: dict[str, list[Scalar]] = {}
    bounds: dict[str, list[tuple[str, Scalar]]] = {}
    first_spellings: dict[str, str] = {}
    for text in texts:
        key, sign, value = _split(text)
        key = first_spellings.setdefault(folded(key), key)
        if sign in COMPARISONS:
            bounds.setdefault(key, []).append((sign, value))
        else:
            values.setdefault(key, []).append(value)
    equalities = [Condition(key, values=tuple(values[key])) for key in values]
    ranges = [Condition(key, bounds=tuple(bounds[key])) for key in bounds]
    return (*equalities, *ranges)


def _split(text: object) -> tuple[str, ...]:
    """The key, the sign and the value of a condition such as `year>=2000`."""
    if isinstance(text, str) and len(text) <= _MAX_CONDITION_CHARACTERS:
        match = _CONDITION.fullmatch(text)
        if match:
            return match.groups()
    raise ParameterError(
        f"the condition {text!r:.80} should be like key=value, key>=value or key<value"
    )


def _from_value(key: str, wanted: object) -> Condition:
    """The condition that a dict has under a key: a value, several, or a dict of bounds."""
    if not (isinstance(wanted, Mapping) and wanted):
        values = wanted if _is_several(wanted) else [wanted]
        return Condition(key, values=tuple(map(_scalar, values)), has_types=True)
    bounds = []
    for sign, bound in wanted.items():
        if sign not in COMPARISONS:
            raise ParameterError.unknown("comparison", sign, COMPARISONS)
        bounds.append((sign, _scalar(bound)))
    return Condition(key, bounds=tuple(bounds))


def _is_several(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _scalar(value: object) -> Scalar:
    """A value as metadata stores it."""
    if isinstance(value, np.datetime64):
        value = str(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise ParameterError("a filter's number must be within the range of a double")
    if isinstance(value, date):
        value = value.isoformat().replace("+00:00", "Z")
    if not isinstance(value, str | int | float):
        raise ParameterError(f"a filter compares text, numbers, booleans or dates, not {value!r}")
    # True equals 1, and so would be taken for it where conditions are remembered.
    return spelling(value) if isinstance(value, bool) else value
