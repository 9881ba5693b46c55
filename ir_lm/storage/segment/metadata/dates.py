"""Reading a date as people write it.

A date stands for a *period*: a year, a month, a day or an instant. Since the order of day and month
varies by country, a text has two readings:

    text            day first        month first
    2019-07-23      23 July 2019     23 July 2019
    23 Jul 2019     23 July 2019     23 July 2019
    23/07/2019      23 July 2019     none
    2/11/2021       2 November 2021  11 February 2021
"""

import re
from calendar import isleap, monthrange
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

INSTANT = 1
"""Times are counted in microseconds."""

_MINUTE = 60_000_000
_HOUR = 60 * _MINUTE
DAY = 24 * _HOUR

_MICROSECOND = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1)

_FIRST_YEAR_OF_TWO_DIGITS = 1969
"""As in POSIX, 69 is 1969 and 68 is 2068."""

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:letters]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for letters in (3, 4, len(name))
}

# The zones that the dates of mail and of feeds may name (RFC 5322), with their hours from UTC.
_ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "edt": -4, "est": -5, "cdt": -5, "cst": -6}
_ZONES |= {"mdt": -6, "mst": -7, "pdt": -7, "pst": -8}

_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"
_SHORT_MONTHS = "|".join(name for name in _MONTHS if len(name) == 3)
BEGINNING_OF_DATE = re.compile(rf"(?i:\s*(?:{_WEEKDAY})?(?=\d|{_SHORT_MONTHS}))")
"""Passes over any day of the week, and fails at once on most texts that are no date."""

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d")
_TIME = re.compile(
    r"(?:t|,?\s(?:at\s)?)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?:\s?(?P<half>[ap])\.?m\b\.?)?"
    rf"(?:\s?(?P<zone>{'|'.join(_ZONES)})\b)?"
    r"(?:\s?(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
)

_YEAR = r"(?P<year>\d{4})"
_ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]+)"
_BREAK = r"[-/.,\s]{1,3}"

# The ways to write a date without its time. `first` and `second` are its day and month, in an order
# that the layout does not tell.
_LAYOUTS = [
    re.compile(layout)
    for layout in (
        rf"{_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<second>\d\d?)(?P=mark){_ANY_YEAR}",
        rf"(?P<first>\d\d?)\. ?(?P<second>\d\d?)\. ?{_YEAR}",
        # With a short year every part has two digits, so that the version 1.2.10 is no date.
        r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)",
        rf"{_DAY}(?:\sof\s|{_BREAK})?{_NAME}(?:{_BREAK})?{_ANY_YEAR}",
        rf"{_NAME}{_BREAK}{_DAY}{_BREAK}{_ANY_YEAR}",
        rf"{_YEAR}{_BREAK}{_NAME}(?:{_BREAK}{_DAY})?",
        rf"{_NAME}{_BREAK}{_YEAR}",
        rf"{_YEAR}[-/](?P<month>\d\d)",
        rf"(?P<month>\d\d?)/{_YEAR}",
        rf"{_YEAR}(?:(?P<month>\d\d)(?P<day>\d\d))?",
    )
]

_LONGEST_DATE = 64
"""A longer text is not tried, so the patterns are quick however it is made."""


class Period(NamedTuple):
    """A stretch of time, in microseconds."""

    start: int
    """From 1970, by the clock that it was written in."""
    length: int
    offset: int | None = None
    """How far that clock is ahead of UTC, if the text says."""


DateReadings = tuple[Period | None, Period | None]
"""A text's period with the day first, and with the month first. None is no date of the calendar."""

_NO_DATE: DateReadings = (None, None)


def read_date(text: str) -> DateReadings:
    """The two readings of a text, which are the same unless it leaves the order open."""
    beginning = BEGINNING_OF_DATE.match(text)
    if beginning is None or len(text) > _LONGEST_DATE:
        return _NO_DATE
    if _ISO_TIME.match(text):
        with suppress(ValueError):
            instant = _instant(datetime.fromisoformat(text))
            return instant, instant
    text = " ".join(text[beginning.end() :].lower().split())
    clock = _TIME.search(text)
    if clock:
        text = text[: clock.start()] + text[clock.end() :]
    for layout in _LAYOUTS:
        match = layout.fullmatch(text)
        if match is None:
            continue
        parts = match.groupdict()
        if "first" in parts:
            day_first = _period(parts["year"], parts["second"], parts["first"], clock)
            month_first = _period(parts["year"], parts["first"], parts["second"], clock)
            return day_first, month_first
        period = _period(parts["year"], parts.get("month"), parts.get("day"), clock)
        return period, period
    return _NO_DATE


def year_of(period: Period) -> int:
    """The year in which a period starts."""
    return (_EPOCH + period.start * _MICROSECOND).year


def offset_of_zone(zone: str) -> int:
    """How far a zone such as "+02:00" is ahead of UTC. An empty one is UTC."""
    return _instant(datetime.fromisoformat(f"1970-01-01T00:00{zone}")).offset or 0


def _instant(moment: datetime) -> Period:
    offset = moment.utcoffset()
    start = (moment.replace(tzinfo=None) - _EPOCH) // _MICROSECOND
    return Period(start, INSTANT, None if offset is None else offset // _MICROSECOND)


def _period(
    year: str, month: str | None, day: str | None, clock: re.Match[str] | None
) -> Period | None:
    """The period that these parts name, or None if the calendar or the clock has no such thing."""
    try:
        first_day = date(_full_year(year), int(_MONTHS.get(month or "", month or 1)), int(day or 1))
        moment = datetime.combine(first_day, _time_of(clock) if clock else time())
    except ValueError:
        return None
    start = _instant(moment).start
    if clock:
        return Period(start, INSTANT, _offset_of(clock)) if day else None
    if day:
        return Period(start, DAY)
    if month:
        return Period(start, DAY * monthrange(first_day.year, first_day.month)[1])
    return Period(start, DAY * (366 if isleap(first_day.year) else 365))


def _full_year(digits: str) -> int:
    if len(digits) > 2:
        return int(digits)
    return _FIRST_YEAR_OF_TWO_DIGITS + (int(digits) - _FIRST_YEAR_OF_TWO_DIGITS) % 100


def _time_of(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    microseconds = (clock["fraction"] or "").ljust(6, "0")[:6]
    return time(hour, int(clock["minute"]), int(clock["second"] or 0), int(microseconds))


def _offset_of(clock: re.Match[str]) -> int | None:
    if clock["sign"]:
        offset = int(clock["zone_hours"]) * _HOUR + int(clock["zone_minutes"] or 0) * _MINUTE
        return offset if clock["sign"] == "+" else -offset
    return _ZONES[clock["zone"]] * _HOUR if clock["zone"] else None
