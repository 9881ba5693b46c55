"""Comparing values as numbers or as dates, each of which is written by two conventions."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from itertools import product
from typing import ClassVar, Generic

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import BoolArray, Float64Array, Int64Array
from ir_lm.errors import ParameterError, notices
from ir_lm.ranking.query.comparisons.base import (
    Spans,
    ValueComparison,
    as_dates,
    is_number,
    shown_value,
)
from ir_lm.ranking.query.conditions import (
    AS_TEXT,
    COMPARISONS,
    DATE_ORDERS,
    DECIMAL_MARKS,
    Condition,
)
from ir_lm.ranking.query.conventions import as_number, conventions_of_numbers, shown_date_orders
from ir_lm.storage.reader.keys import KeyedSegment
from ir_lm.storage.reader.value_orders import dates_in_order, numbers_in_order
from ir_lm.storage.segment.metadata.dates import DAY, Period
from ir_lm.storage.segment.metadata.facets import VECTOR_MARK
from ir_lm.storage.segment.metadata.readings import Dates, Readings, Value
from ir_lm.storage.segment.metadata.values import EXACT_BELOW, JOINER, Scalar, is_blank, spelling

_YEARS = (1000, 9999)
_LEAST_DATE_IN_DIGITS = 10**7
"""A number from here up, such as 20190723 or a Unix time, is surely not meant as a year."""

_MOST_SPANS = 64
"""A longer list of wanted values is sooner scanned for."""


class _ByConvention(ValueComparison, Generic[Value]):
    """A comparison of values that may be written by either of two conventions."""

    _KIND: ClassVar[str]
    _CONVENTIONS: ClassVar[tuple[str, str]]
    _DOUBT: ClassVar[str]

    def __init__(
        self,
        condition: Condition,
        segments: Sequence[KeyedSegment],
        possible: list[tuple[int, int]],
    ) -> None:
        """`possible` has each convention for the values that may be meant, with the condition's."""
        super().__init__(condition, segments)
        self._possible = possible
        if condition.bounds:
            self._name_unread_values()

    def _scan(self, segment: KeyedSegment) -> Int64Array:
        readings = self._readings(segment)
        first, *others = [
            self._passes(segment, readings.by(of_values), of_condition)
            for of_values, of_condition in self._possible
        ]
        for other in others:
            in_doubt = segment.live(readings.facets[other != first])
            if len(in_doubt):
                raise self._ambiguity(min(segment.metadata.spellings(in_doubt)))
        return readings.facets[first]

    def _spans(self, segment: KeyedSegment) -> Spans:
        if len(self._condition.values) > _MOST_SPANS:
            return []
        are_alike = self._readings(segment).are_alike
        ways = {(0 if are_alike else of_values, other) for of_values, other in self._possible}
        first, *others = [self._spans_by(segment, *way) for way in ways]
        # Where the conventions disagree, only a scan can tell whether a live document minds.
        return first if all(other == first for other in others) else []

    @abstractmethod
    def _spans_by(self, segment: KeyedSegment, of_values: int, of_condition: int) -> Spans:
        """The spans if the values and the condition are read by these conventions."""

    @abstractmethod
    def _readings(self, segment: KeyedSegment) -> Readings[Value]:
        """The key's values in a segment."""

    @abstractmethod
    def _passes(self, segment: KeyedSegment, values: NDArray[Value], convention: int) -> BoolArray:
        """Which of the values meet the condition, when that is read by this convention."""

    def _name_unread_values(self) -> None:
        """Warn of values that can be in no range, or stop if there are no others."""
        example = min(filter(None, map(self._least_unread, self._segments)), default="")
        if not example:
            return
        if not any(segment.has_live(self._readings(segment).read) for segment in self._segments):
            raise ParameterError(
                f"the values of {self._key!r}, such as {shown_value(example)}, cannot be read as"
                f" {self._KIND}; to compare them as texts, write the key {self._read_as(AS_TEXT)}"
            )
        message = "some values of %r, such as %s, cannot be read as %s, and so are in no range"
        notices.warning(message, self._key, shown_value(example), self._KIND)

    def _least_unread(self, segment: KeyedSegment) -> str:
        readings = self._readings(segment)
        return segment.remembered_live(_least_unread, readings) if len(readings.unread) else ""

    def _ambiguity(self, text: str) -> ParameterError:
        condition = self._condition
        wanted = condition.values or [bound for _, bound in condition.bounds]
        compared = " and ".join(shown_value(spelling(value)) for value in wanted[:2])
        first, second = map(self._read_as, self._CONVENTIONS)
        return ParameterError(
            f"{self._DOUBT} when {shown_value(text)} is compared with {compared}, and the values of"
            f" {self._key!r} do not settle it; write the key as {first} or as {second}"
        )


def _least_unread(segment: KeyedSegment, readings: Readings[Value]) -> str:
    """The first in order of the live values that have no reading and are not blank, if any."""
    texts = segment.metadata.spellings(segment.live(readings.unread))
    return min((text for text in texts if text != VECTOR_MARK and not is_blank(text)), default="")


class NumberComparison(_ByConvention[np.float64]):
    """Equality with numbers, or a range of them."""

    _KIND = "numbers"
    _CONVENTIONS = DECIMAL_MARKS
    _DOUBT = "a decimal mark cannot be told from a mark of thousands"

    def __init__(self, condition: Condition, segments: Sequence[KeyedSegment]) -> None:
        marks, self._with_commas = conventions_of_numbers(
            segments, condition.key, condition.reading
        )
        super().__init__(condition, segments, list(product(marks, marks)))
        self._wanted = [
            {as_number(value, convention) for value in condition.values} for convention in (0, 1)
        ]
        self._bounds = [
            [(sign, as_number(bound, convention)) for sign, bound in condition.bounds]
            for convention in (0, 1)
        ]
        self._refuse_digits_for_a_date()
        self._name_other_spellings()

    def undecided(self, segment: KeyedSegment) -> Int64Array:
        """The long lists of numbers, which facets only summarise."""
        return segment.metadata.vectors(self._key)

    def accepts(self, value: object) -> bool:
        """Only the numbers of such lists are left to it, as facets answer for the rest."""
        return type(value) in (int, float) and self._meets(value, self._possible[0][1])

    def _meets(self, number: object, convention: int) -> bool:
        if not self._condition.bounds:
            return number in self._wanted[convention]
        return all(COMPARISONS[sign](number, bound) for sign, bound in self._bounds[convention])

    def _readings(self, segment: KeyedSegment) -> Readings[np.float64]:
        return segment.metadata.as_numbers(self._key, with_commas=self._with_commas)

    def _passes(self, segment: KeyedSegment, values: Float64Array, convention: int) -> BoolArray:
        doubles = list(map(float, self._wanted[convention]))
        passes = np.isin(values, doubles) if doubles else np.ones(len(values), np.bool_)
        for sign, bound in self._bounds[convention]:
            doubles.append(float(bound))
            passes &= COMPARISONS[sign](values, float(bound))
        # Rounding keeps order, so only values that round to one of these doubles are in doubt.
        rounded = [double for double in doubles if abs(double) >= EXACT_BELOW]
        if rounded:
            is_tied = np.isin(values, rounded)
            texts = segment.metadata.spellings(self._readings(segment).facets[is_tied])
            exact = (as_number(text.removesuffix(JOINER), convention) for text in texts)
            passes[is_tied] = [self._meets(number, convention) for number in exact]
        return passes

    def _spans_by(self, segment: KeyedSegment, of_values: int, of_condition: int) -> Spans:
        order = numbers_in_order(segment, self._readings(segment), of_values)
        if order is None:
            return []
        bounds = [(sign, float(bound)) for sign, bound in self._bounds[of_condition]]
        wanted = sorted(map(float, self._wanted[of_condition]))
        for double in [*wanted, *(bound for _, bound in bounds)]:
            # No order places NaN, and a large value that rounds to this double must be read.
            if math.isnan(double) or (abs(double) >= EXACT_BELOW and order.span_of(double)):
                return []
        spans = [order.span(bounds)] if bounds else map(order.span_of, wanted)
        return [(order, span) for span in spans]

    def _refuse_digits_for_a_date(self) -> None:
        """Stop at a bound such as 20190723 beside dates, since it would be taken for a year."""
        largest = max((bound for _, bound in self._bounds[0]), default=0)
        if largest >= _LEAST_DATE_IN_DIGITS and any(
            segment.has_live(segment.remembered(_dates_among_years, self._readings(segment)))
            for segment in self._segments
        ):
            raise ParameterError(
                f"the values of {self._key!r} are dates, and {spelling(largest)} is no year; write"
                " a date such as 2019-07-23"
            )

    def _name_other_spellings(self) -> None:
        """Warn if 1.10 finds both "1.10" and "1.1", which may be versions and not amounts."""
        typed = {
            value for value in self._condition.values if isinstance(value, str) and "." in value
        }
        if not typed:
            return
        found: set[str] = set()
        for segment in self._segments:
            spanned = [order.facets[span.start : span.stop] for order, span in self._spans(segment)]
            facets = np.concatenate(spanned) if spanned else self._scan(segment)
            found.update(segment.metadata.spellings(segment.live(facets)))
        others = [text for text in found.difference(self._condition.values) if JOINER not in text]
        if others and typed & found:
            message = "%r is compared as a number, so %s passes too; to compare texts, write %s"
            notices.warning(message, self._key, shown_value(min(others)), self._read_as(AS_TEXT))


def _dates_among_years(segment: KeyedSegment, readings: Readings[np.float64]) -> Int64Array:
    """The facets that name a day or a time. Only numbers that could be years are read again."""
    values = readings.by(0)
    places = np.flatnonzero((_YEARS[0] <= values) & (values <= _YEARS[1]))
    facets: Int64Array = readings.facets[places[values[places] % 1 == 0]]
    texts = segment.metadata.spellings(facets)
    return facets[[not (JOINER in text or is_number(text)) for text in texts]]


class DateComparison(_ByConvention[np.datetime64]):
    """Falling within one of some periods, or a range of dates."""

    _KIND = "dates"
    _CONVENTIONS = DATE_ORDERS
    _DOUBT = "day and month cannot be told apart"

    def __init__(self, condition: Condition, segments: Sequence[KeyedSegment]) -> None:
        shown = shown_date_orders(segments, condition.key, condition.reading)
        # Where no order is shown, the condition is at least written as the values are.
        super().__init__(condition, segments, list(product(shown, shown)) or [(0, 0), (1, 1)])

    def _readings(self, segment: KeyedSegment) -> Dates:
        return segment.metadata.as_dates(self._key)

    def _passes(
        self, segment: KeyedSegment, values: NDArray[np.datetime64], convention: int
    ) -> BoolArray:
        dates = self._readings(segment)
        passes = np.full(len(values), bool(self._condition.bounds))
        for wanted in self._condition.values:
            period = _as_period(wanted, convention)
            since = _since(period, values, dates)
            # A month is not equal to its first day, but a day is equal to its midnight.
            is_short_enough = dates.lengths <= max(period.length, DAY)
            is_within = (since >= _duration(0)) & (since < _duration(period.length))
            passes |= is_within & is_short_enough
        for sign, bound in self._condition.bounds:
            period = _as_period(bound, convention)
            edge = _duration(_edge(period, sign))
            passes &= COMPARISONS[sign](_since(period, values, dates), edge)
        return passes

    def _spans_by(self, segment: KeyedSegment, of_values: int, of_condition: int) -> Spans:
        dates = self._readings(segment)
        condition = self._condition
        if condition.values and dates.longest > DAY:
            return []
        ranges = [[(">=", value), ("<=", value)] for value in condition.values]
        spans = []
        for bounds in ranges or [list(condition.bounds)]:
            periods = [(sign, _as_period(bound, of_condition)) for sign, bound in bounds]
            has_zones = {period.offset is not None for _, period in periods}
            order = len(has_zones) == 1 and dates_in_order(segment, dates, of_values, *has_zones)
            if not order:
                return []
            moments = [
                (sign, period.start - (period.offset or 0) + _edge(period, sign))
                for sign, period in periods
            ]
            spans.append((order, order.span(moments)))
        return spans


def _edge(period: Period, sign: str) -> int:
    """How far into a period a bound lies. What is after a day is after its last instant."""
    return period.length - 1 if sign in (">", "<=") else 0


def _since(period: Period, starts: NDArray[np.datetime64], dates: Dates) -> NDArray[np.timedelta64]:
    """How long after the period's start each date starts. Zones count only if it names one."""
    since = starts - np.datetime64(period.start, "us")
    return since if period.offset is None else since - (dates.offsets - _duration(period.offset))


def _duration(microseconds: int) -> np.timedelta64:
    return np.timedelta64(microseconds, "us")


def _as_period(value: Scalar, convention: int) -> Period:
    periods = as_dates(value)
    period = periods[convention] or periods[1 - convention]
    assert period, "only dates are compared as dates"
    return period
