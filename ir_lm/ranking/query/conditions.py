"""Conditions on the values of keys, as users write them in Python or as text."""

import operator
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from ir_lm.errors import ParameterError
from ir_lm.storage.segment.metadata import folded, spelling
from ir_lm.storage.segment.metadata.values import Scalar

Where = Mapping[str, object] | str | Iterable[str]
"""`{"lang": "en", "tag": ["a", "b"], "year": {">=": 2000}}`, or texts such as `"year>=2000"`."""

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

_NOT = ("not", "!=")
_PREFIX = ("prefix", "^=")

_CONDITION = re.compile(r"\s*([^<>=!]+?)\s*(>=|<=|>|<|!?\^=|!=|==?)\s*(.*?)\s*", re.DOTALL)
_MAX_CONDITION_CHARACTERS = 4096
"""Keeps the pattern above quick, however the text is made."""


class Condition(NamedTuple):
    """One value of the key must be among `values`, begin with a prefix, or pass all `bounds`."""

    key: str
    values: tuple[Scalar, ...] = ()
    bounds: tuple[tuple[str, Scalar], ...] = ()
    """Pairs such as `(">=", 2000)`."""
    prefixes: tuple[str, ...] = ()
    is_negated: bool = False
    """Whether it holds instead for the documents that have no such value."""
    has_types: bool = False
    """Whether it came in a dict, where a string could have been given as a number."""
    reading: str | None = None
    """How the values are to be read, if the user has said."""

    def among(self, keys: Iterable[str]) -> "Condition":
        """The condition with any reading parted from its key, given the keys that there are."""
        key, reading = part_reading(self.key, keys)
        return self._replace(key=key, reading=reading) if reading else self


def part_reading(written: str, keys: Iterable[str]) -> tuple[str, str | None]:
    """A key and the reading that follows it, as in `published:dmy`, unless the whole is a key."""
    key, colon, reading = written.rpartition(":")
    if colon and folded(reading) in _READINGS and folded(written) not in map(folded, keys):
        return key, folded(reading)
    return written, None


def parse_conditions(where: Where) -> tuple[Condition, ...]:
    """The conditions, all of which a document must meet."""
    if isinstance(where, Mapping):
        return tuple(one for key in where for one in _from_value(str(key), where[key]))
    return _from_texts(where if _is_several(where) else [where])


def _from_texts(texts: Iterable[object]) -> tuple[Condition, ...]:
    """Several values or prefixes of a key are alternatives, and several bounds make one range."""
    conditions: dict[tuple[str, bool, bool], Condition] = {}
    for text in texts:
        key, sign, value = _split(text)
        is_negated = sign.startswith("!")
        kind = (folded(key), sign in COMPARISONS, is_negated)
        so_far = conditions.get(kind, Condition(key, is_negated=is_negated))
        if sign in COMPARISONS:
            conditions[kind] = so_far._replace(bounds=(*so_far.bounds, (sign, value)))
        elif "^" in sign:
            conditions[kind] = so_far._replace(prefixes=(*so_far.prefixes, value))
        else:
            conditions[kind] = so_far._replace(values=(*so_far.values, value))
    return tuple(conditions.values())


def _split(text: object) -> tuple[str, ...]:
    """The key, the sign and the value of a condition such as `year>=2000`."""
    if isinstance(text, str) and len(text) <= _MAX_CONDITION_CHARACTERS:
        match = _CONDITION.fullmatch(text)
        if match:
            key, sign, value = match.groups()
            if text.startswith(f"{key}==") and key.endswith(f":{AS_TEXT}"):
                # This form is for a value that was counted, which may have spaces at its ends.
                value = text.removeprefix(f"{key}==")
            return key, sign, value
    raise ParameterError(
        f"the condition {text!r:.80} should be like key=value, key!=value, key>=value or"
        " key^=prefix"
    )


def _from_value(key: str, wanted: object) -> list[Condition]:
    """The conditions that a dict has under a key: a value, several, or a dict of comparisons."""
    if not (isinstance(wanted, Mapping) and wanted):
        return [Condition(key, values=_scalars(wanted), has_types=True)]
    conditions = []
    bounds = []
    for sign, operand in wanted.items():
        if sign in COMPARISONS:
            bounds.append((sign, _scalar(operand)))
        elif sign in _PREFIX:
            prefixes = (one if isinstance(one, str) else spelling(one) for one in _scalars(operand))
            conditions.append(Condition(key, prefixes=tuple(prefixes)))
        elif sign in _NOT:
            conditions.append(_negation(key, operand))
        else:
            raise ParameterError.unknown("comparison", sign, [*COMPARISONS, _NOT[0], _PREFIX[0]])
    if bounds:
        conditions.append(Condition(key, bounds=tuple(bounds)))
    return conditions


def _negation(key: str, wanted: object) -> Condition:
    negated, *others = _from_value(key, wanted)
    if others:
        raise ParameterError(f"'not' takes values, prefixes or one range, and not {wanted!r:.60}")
    return negated._replace(is_negated=not negated.is_negated)


def _scalars(wanted: object) -> tuple[Scalar, ...]:
    return tuple(map(_scalar, wanted if _is_several(wanted) else [wanted]))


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
