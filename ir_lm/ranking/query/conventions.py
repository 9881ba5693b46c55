"""Which convention a key's values follow: its decimal mark, or its order of day and month.

The user may say. Otherwise the live values that only one convention can read settle it. A
convention is known by its place in `DECIMAL_MARKS` or in `DATE_ORDERS`.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ir_lm.ranking.query.conditions import DATE_ORDERS, DECIMAL_MARKS
from ir_lm.storage.reader.keys import KeyedSegment
from ir_lm.storage.segment.metadata.readings import Readings, Value
from ir_lm.storage.segment.metadata.values import Number, Scalar, exact_number, plain_numerals


class DecimalMarks(NamedTuple):
    """How a key's numbers may be written."""

    possible: list[int]
    with_commas: bool
    """Whether any has a decimal comma, so that even "1.250" has two readings."""


def conventions_of_numbers(
    segments: Sequence[KeyedSegment], key: str, reading: str | None
) -> DecimalMarks:
    """The decimal marks that may be meant, which is a point unless something shows otherwise."""
    with_commas = reading == DECIMAL_MARKS[1] or any(
        keyed.has_live(keyed.metadata.as_numbers(key).evidence[1]) for keyed in segments
    )
    shown = _shown(
        segments,
        lambda keyed: keyed.metadata.as_numbers(key, with_commas=with_commas),
        DECIMAL_MARKS,
        reading,
    )
    return DecimalMarks(shown or [0], with_commas)


def shown_date_orders(segments: Sequence[KeyedSegment], key: str, reading: str | None) -> list[int]:
    """The orders that the user or the values show."""
    return _shown(segments, lambda keyed: keyed.metadata.as_dates(key), DATE_ORDERS, reading)


def as_number(value: Scalar, convention: int) -> Number:
    """A value's number, or NaN. A plain numeral has a decimal point by either convention."""
    number = exact_number(value)
    if isinstance(value, str) and math.isnan(number):
        numerals = plain_numerals(value)
        return exact_number(numerals[convention] or numerals[1 - convention])
    return number


def _shown(
    segments: Sequence[KeyedSegment],
    readings_of: Callable[[KeyedSegment], Readings[Value]],
    names: tuple[str, str],
    reading: str | None,
) -> list[int]:
    if reading in names:
        return [names.index(reading)]
    return [
        convention
        for convention in (0, 1)
        if any(keyed.has_live(readings_of(keyed).evidence[convention]) for keyed in segments)
    ]
