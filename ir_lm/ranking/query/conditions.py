"""Conditions on metadata, and the documents that they exclude."""

import math
import operator
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import ParameterError, notices
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.metadata import (
    EXACT_BELOW,
    FacetReader,
    exact_number,
    spelling,
    values_under,
)
from ir_lm.storage.segment.segment import Segment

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

    @property
    def is_text_range(self) -> bool:
        """One bound that is text makes every comparison one of texts."""
        return any(isinstance(bound, str) for _, bound in self.bounds)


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
            number = exact_number(value)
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
            mask |= ~_passing(segment, condition)
    return excluded


def _passing(segment: Segment, condition: Condition) -> Array:
    """Which of a segment's documents meet the condition."""
    reader = segment.facets
    if condition.is_text_range:
        matching, undecided = _in_text_range(reader, condition)
    else:
        undecided = reader.vectors(condition.key)
        if condition.bounds:
            matching = _in_number_range(reader, condition)
        else:
            matching = reader.equal_to(condition.key, condition.values)
    passing = np.zeros(segment.size, np.bool_)
    passing[reader.documents(matching)[0]] = True
    if len(undecided):
        documents = np.unique(reader.documents(undecided)[0])
        meets = _test_of_values(condition)
        for document in documents[~(passing | segment.dead)[documents]].tolist():
            metadata = segment.document(document).metadata
            passing[document] = meets(values_under(condition.key, metadata))
    return passing


def _in_text_range(reader: FacetReader, condition: Condition) -> tuple[Array, Array]:
    """The facets within the bounds, and those that are only summaries of their values."""
    facets, texts, summaries = reader.texts(condition.key)
    passing = np.ones(len(facets), np.bool_)
    for sign, bound in condition.bounds:
        passing &= _COMPARISONS[sign](texts, spelling(bound))
    return facets[passing], summaries


def _in_number_range(reader: FacetReader, condition: Condition) -> Array:
    facets, doubles = reader.numbers(condition.key)
    passing = np.ones(len(facets), np.bool_)
    for sign, bound in condition.bounds:
        compare = _COMPARISONS[sign]
        within = compare(doubles, float(bound))
        if abs(float(bound)) >= EXACT_BELOW:
            # Rounding keeps order, so only values that round to the bound's double are in doubt.
            tied = doubles == float(bound)
            within[tied] = [compare(each, bound) for each in reader.exact_numbers(facets[tied])]
        passing &= within
    return facets[passing]


def _test_of_values(condition: Condition) -> Callable[[list[Any]], bool]:
    """A test of one document's stored values, for what their summaries leave undecided.

    Outside a range of texts that is only the numbers of vectors, as facets answer for the rest.
    """
    wanted = set(map(exact_number, condition.values))

    def meets(values: list[Any]) -> bool:
        if condition.is_text_range:
            values = list(map(spelling, values))
        else:
            values = [value for value in values if type(value) in (int, float)]
        for sign, bound in condition.bounds:
            compare = _COMPARISONS[sign]
            limit = spelling(bound) if condition.is_text_range else bound
            values = [value for value in values if compare(value, limit)]
        return bool(values) if condition.bounds else not wanted.isdisjoint(values)

    return meets
