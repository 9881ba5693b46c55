"""The values of one key in one segment, read as numbers or as dates.

Either kind is written by two *conventions*: a decimal point or a decimal comma, and the day or the
month first. Which of them a key follows depends on the live documents of the whole index. So
nothing is settled when a segment is written, and here each value gets both readings:

    value      "12.5"   "12,5"   "1,250"   "7"   "free"
    point       12.5     NaN      1250      7     NaN
    comma       NaN      12.5     1.25      7     NaN
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.storage.segment.metadata.dates import (
    BEGINNING_OF_DATE,
    DAY,
    INSTANT,
    offset_of_zone,
    read_date,
    year_of,
)
from ir_lm.storage.segment.metadata.facets import FACETS_AT_ONCE
from ir_lm.storage.segment.metadata.values import (
    BEGINNING_OF_NUMBER,
    JOINER,
    as_number,
    plain_numerals,
)

Value = TypeVar("Value", np.float64, np.datetime64)

TextsOf = Callable[[Int64Array], Iterable[str]]
"""Gives what follows the key in each of some facets."""

_MOMENT = np.dtype("datetime64[us]")
_DURATION = np.dtype("timedelta64[us]")
_NO_MOMENT = np.iinfo(np.int64).min
"""NumPy's "not a time", which fails every comparison, as NaN does."""

_MAY_BE_READ = re.compile(f"{BEGINNING_OF_NUMBER.pattern}|{BEGINNING_OF_DATE.pattern}")

# A text's *mould* has a 9 for each digit. A key has few moulds, so each is matched only once.
_TO_MOULD = bytes.maketrans(b"012345678", b"999999999")
_ISO_MOULD = re.compile(
    rb"(9999-99-99(?:[T ]99:99(?::99(?:\.9{1,6})?)?)?)(?:(?<!-99)(?:Z|[-+]99:99))?"
)
_ISO_DAY_LETTERS = len("2019-07-23")


@dataclass(frozen=True, eq=False)
class Readings(Generic[Value]):
    """A key's facets, with what each means by either convention."""

    facets: Int64Array
    values: NDArray[Value]
    """A row for each convention, with NaN where it cannot read the facet."""

    def by(self, convention: int) -> NDArray[Value]:
        """The values by one convention. Those that it cannot read are read by the other."""
        values: NDArray[Value] = self._completed[convention]
        return values

    @cached_property
    def evidence(self) -> list[Int64Array]:
        """For each convention, the facets that it alone can read."""
        first_fails, second_fails = np.isnan(self.values)
        return [self.facets[second_fails & ~first_fails], self.facets[first_fails & ~second_fails]]

    @cached_property
    def are_alike(self) -> bool:
        """Whether each facet means the same by either convention."""
        return np.array_equal(self.by(0), self.by(1), equal_nan=True)

    @cached_property
    def read(self) -> Int64Array:
        """The facets that have a reading."""
        return self.facets[~np.isnan(self.by(0))]

    @cached_property
    def unread(self) -> Int64Array:
        """The facets that have none."""
        return self.facets[np.isnan(self.by(0))]

    @cached_property
    def _completed(self) -> NDArray[Value]:
        if not any(map(len, self.evidence)):
            return self.values
        return np.where(np.isnan(self.values), self.values[::-1], self.values)


@dataclass(frozen=True, eq=False)
class Dates(Readings[np.datetime64]):
    """Readings whose values are the starts of periods."""

    lengths: Int64Array
    offsets: NDArray[np.timedelta64]
    """How far each one's clock is ahead of UTC, or 0 if it does not say."""

    @cached_property
    def longest(self) -> int:
        """The greatest of the lengths."""
        return int(self.lengths.max(initial=0))


def read_numbers(
    facets: Int64Array, doubles: Float64Array, texts_of: TextsOf, *, with_commas: bool
) -> Readings[np.float64]:
    """The facets as numbers, where a date counts as its year.

    The segment has the `doubles` of plain numbers and ISO dates. Those are read again only
    `with_commas`, since "1.250" is a thousand times as much in a key that has decimal commas.
    """
    values = np.broadcast_to(doubles, (2, len(doubles)))
    places = np.flatnonzero(np.isnan(doubles) | with_commas)
    if not len(places):
        return Readings(facets, values)
    values = values.copy()
    texts = list(texts_of(facets[places]))
    for place, text in compress(zip(places, texts, strict=True), map(_MAY_BE_READ.match, texts)):
        numerals = plain_numerals(text)
        if any(numerals):
            values[:, place] = list(map(as_number, numerals))
        elif period := next(filter(None, read_date(text)), None):
            values[:, place] = year_of(period)
    return Readings(facets, values)


def read_dates(facets: Int64Array, texts: list[str]) -> Dates:
    """The facets as dates. The number 1999 is that year."""
    starts = np.full((2, len(texts)), _NO_MOMENT)
    lengths = np.zeros(len(texts), np.int64)
    offsets = np.zeros(len(texts), np.int64)

    # A log may have a million distinct times, which NumPy reads ten times as fast as the loop. If
    # it refuses one, such as 30 February, the loop takes all those that were read with it.
    for first in range(0, len(texts), FACETS_AT_ONCE):
        some = slice(first, first + FACETS_AT_ONCE)
        with suppress(ValueError):
            starts[:, some], lengths[some], offsets[some] = _read_iso_dates(texts[some])

    for place in np.flatnonzero(starts[0] == _NO_MOMENT).tolist():
        for convention, period in enumerate(read_date(texts[place].removesuffix(JOINER))):
            if period:
                starts[convention, place] = period.start
                lengths[place] = period.length
                offsets[place] = period.offset or 0
    return Dates(facets, starts.view(_MOMENT), lengths, offsets.view(_DURATION))


def _read_iso_dates(texts: list[str]) -> tuple[Int64Array, Int64Array, Int64Array]:
    """The start, length and offset of each text. One that is no ISO date has no start."""
    moulds = "\0".join(texts).encode().translate(_TO_MOULD).split(b"\0")
    matches = {mould: _ISO_MOULD.fullmatch(mould) for mould in set(moulds)}
    zone_starts = {mould: match.end(1) if match else 0 for mould, match in matches.items()}
    cuts = list(map(zone_starts.__getitem__, moulds))
    moments = [text[:cut] for text, cut in zip(texts, cuts, strict=True)]
    zones = [text[cut:] if cut else "" for text, cut in zip(texts, cuts, strict=True)]
    offsets = {zone: offset_of_zone(zone) for zone in set(zones)}
    return (
        np.array(moments, _MOMENT).view(np.int64),
        np.where(np.array(cuts) > _ISO_DAY_LETTERS, INSTANT, DAY),
        np.fromiter(map(offsets.__getitem__, zones), np.int64),
    )
