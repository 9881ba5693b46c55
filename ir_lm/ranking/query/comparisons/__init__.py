"""Comparing a key's values with a condition's: as texts, as numbers or as dates.

What the condition holds decides which. Where the values leave it open by which convention they are
written, the condition is tried both ways, and is refused if the two disagree about a live document.

A comparison can always scan a segment's values. Once a key has been asked for often enough, its
values are put in order, and most conditions are then a few *spans* of them.
"""

import re
from collections.abc import Callable, Sequence

from ir_lm.ranking.query.comparisons.base import (
    ValueComparison,
    as_dates,
    is_number,
)
from ir_lm.ranking.query.comparisons.quantities import DateComparison, NumberComparison
from ir_lm.ranking.query.comparisons.texts import Prefixed, SameId, SameText, TextRange
from ir_lm.ranking.query.conditions import (
    AS_TEXT,
    Condition,
)
from ir_lm.storage.reader.keys import KeyedSegment
from ir_lm.storage.segment.metadata.values import Scalar, spelling
from ir_lm.strings import Strings

__all__ = ["ValueComparison", "comparisons_for"]

_CODE = re.compile(r"0\d|\+|.*[$€£¥₹%]")
"""A value such as 007, +4420 or $5, which says more than its number does."""


def comparisons_for(
    condition: Condition, segments: Sequence[KeyedSegment]
) -> list[ValueComparison]:
    """The comparisons of which a value must pass one."""
    bounds = [bound for _, bound in condition.bounds]
    # Packing refuses a text that is not valid Unicode, where NumPy's comparisons would fail.
    Strings.of([spelling(text) for text in (*condition.prefixes, *bounds)])
    if bounds:
        return [_kind_of_range(condition)(condition, segments)]
    is_id = any(segment.is_id for segment in segments)
    comparisons: list[ValueComparison] = [(SameId if is_id else SameText)(condition, segments)]
    if condition.prefixes:
        comparisons.append(Prefixed(condition, segments))
    # The ids 7 and 7.0 are two documents.
    if condition.reading == AS_TEXT or is_id:
        return comparisons
    numbers = []
    dates = []
    for value in _not_taken_literally(condition, segments):
        if is_number(value):
            if not (isinstance(value, str) and _CODE.match(value)):
                numbers.append(value)
        elif any(as_dates(value)):
            dates.append(value)
    if numbers:
        comparisons.append(NumberComparison(condition._replace(values=tuple(numbers)), segments))
    if dates:
        comparisons.append(DateComparison(condition._replace(values=tuple(dates)), segments))
    return comparisons


def _kind_of_range(
    condition: Condition,
) -> Callable[[Condition, Sequence[KeyedSegment]], ValueComparison]:
    bounds = [bound for _, bound in condition.bounds]
    if condition.reading == AS_TEXT:
        return TextRange
    if all(map(is_number, bounds)):
        return NumberComparison
    if all(any(as_dates(bound)) for bound in bounds):
        return DateComparison
    return TextRange


def _not_taken_literally(condition: Condition, segments: Sequence[KeyedSegment]) -> list[Scalar]:
    """The wanted values, without each string of Python's that is a numeral some document has.

    A program that asks for the version "1.10" could have given a number, and does not want "1.1".
    """
    texts = [value for value in condition.values if isinstance(value, str) and is_number(value)]
    if not (condition.has_types and texts):
        return list(condition.values)
    held: set[str] = set()
    for segment in segments:
        facets = segment.metadata.find(condition.key, texts)
        held.update(segment.metadata.spellings(segment.live(facets)))
    return [value for value in condition.values if value not in held]
