"""Conditions on metadata, and the documents that they exclude."""

import math
import operator
import re
import sys
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ir_lm.errors import ParameterError, notices
from ir_lm.jit import Array
from ir_lm.storage.facets import as_number, spelling
from ir_lm.storage.segment import Segment
from ir_lm.storage.snapshot import Snapshot

Where = Mapping[str, Any] | str | Iterable[str]
"""`{"lang": "en", "tag": ["a", "b"], "year": {">=": 2000}}`, or texts such as `"year>=2000"`."""

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_CONDITION = re.compile(r"\s*([^<>=!]+?)\s*(>=|<=|>|<|==?)\s*(.*?)\s*", re.DOTALL)
_SCALARS = (str, int, float, bool)
_MAX_CONDITION_CHARACTERS = 4096


class Condition(NamedTuple):
    """One value of the key must be among `values`, or else pass every one of `bounds`."""

    key: str
    values: tuple[Any, ...] = ()
    bounds: tuple[tuple[str, Any], ...] = ()


def parse_conditions(where: Where) -> tuple[Condition, ...]:
    if isinstance(where, Mapping):
        return tuple(_condition(str(key), wanted) for key, wanted in where.items())
    values: dict[str, list[str]] = {}
    bounds: dict[str, list[tuple[str, Any]]] = {}
    texts: Iterable[Any] = where if _is_several(where) else [where]
    for text in texts:
        readable = isinstance(text, str) and len(text) <= _MAX_CONDITION_CHARACTERS
        if not (parts := readable and _CONDITION.fullmatch(text)):
            raise ParameterError(
                f"the condition {text!r:.80} should be like key=value, key>=value or key<value"
            )
        key, sign, value = parts.groups()
        if sign in _COMPARISONS:
            number = as_number(value)
            bounds.setdefault(key, []).append((sign, value if math.isnan(number) else number))
        else:
            values.setdefault(key, []).append(value)
    return (
        *(Condition(key, values=tuple(own)) for key, own in values.items()),
        *(Condition(key, bounds=tuple(own)) for key, own in bounds.items()),
    )


def _condition(key: str, wanted: Any) -> Condition:
    if isinstance(wanted, Mapping) and wanted:
        for sign in wanted.keys() - _COMPARISONS.keys():
            raise ParameterError.unknown("comparison", sign, _COMPARISONS)
        return Condition(key, bounds=tuple((sign, _scalar(wanted[sign])) for sign in wanted))
    return Condition(key, values=tuple(map(_scalar, wanted if _is_several(wanted) else [wanted])))


def _is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _scalar(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise ParameterError("a filter's number must be within the range of a double")
    if isinstance(value, date):
        value = msgspec.to_builtins(value)
    if not isinstance(value, _SCALARS):
        raise ParameterError(f"a filter compares text, numbers, booleans or dates, not {value!r}")
    # True equals 1, and so would be taken for it where conditions are remembered.
    return spelling(value) if isinstance(value, bool) else value


def excluded_by(snapshot: Snapshot, conditions: Iterable[Condition]) -> list[Array]:
    """A mask for each segment."""
    snapshot.require_full("filtering by metadata")
    excluded = [segment.dead.copy() for segment in snapshot.segments]
    for condition in conditions:
        if condition.key not in snapshot.metadata_keys:
            keys = ", ".join(snapshot.metadata_keys[:20]) or "none"
            notices.warning("no document has the metadata key %r; keys: %s", condition.key, keys)
        for segment, mask in zip(snapshot.segments, excluded, strict=True):
            failing = np.ones(segment.size, np.bool_)
            failing[segment.facets.documents(_facets(segment, condition))[0]] = False
            mask |= failing
    return excluded


def _facets(segment: Segment, condition: Condition) -> Array:
    key, values, bounds = condition
    if not bounds:
        return segment.facets.equal_to(key, values)
    as_text = any(isinstance(bound, str) for _, bound in bounds)
    facets, known = segment.facets.texts(key) if as_text else segment.facets.numbers(key)
    passing = np.ones(len(facets), np.bool_)
    for sign, bound in bounds:
        passing &= _COMPARISONS[sign](known, spelling(bound) if as_text else bound)
    return facets[passing]
