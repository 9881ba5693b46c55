"""When a key's values in a segment are put in order, as numbers, dates or texts.

Sorting them costs as much as many scans, which a command that filters once would never earn back.
So each function here gives None for the first few times that it is asked about a key.
"""

from collections.abc import Callable, Hashable
from itertools import count

import numpy as np

from ir_lm.storage.reader.keys import KeyedSegment
from ir_lm.storage.segment.metadata.order import ValueOrder
from ir_lm.storage.segment.metadata.readings import Dates, Readings

_SCANS = 4
"""How often values are asked for before they are sorted. One filter may ask twice."""


def numbers_in_order(
    keyed: KeyedSegment, readings: Readings[np.float64], convention: int
) -> ValueOrder | None:
    """The values that are numbers, by a decimal mark."""
    return _when_due(keyed, _sort_numbers, readings, convention)


def dates_in_order(
    keyed: KeyedSegment, dates: Dates, convention: int, in_utc: bool
) -> ValueOrder | None:
    """The values that are dates, by the microsecond at which they start."""
    return _when_due(keyed, _sort_dates, dates, convention, in_utc)


def texts_in_order(keyed: KeyedSegment) -> ValueOrder | None:
    """The values that are spelt in full, as texts."""
    return _when_due(keyed, _sort_texts)


def _when_due(
    keyed: KeyedSegment, sort: Callable[..., ValueOrder], *choices: Hashable
) -> ValueOrder | None:
    times_asked = next(keyed.remembered(_new_counter, sort, *choices))
    return keyed.remembered(sort, *choices) if times_asked >= _SCANS else None


def _new_counter(*_: object) -> "count[int]":
    return count()


def _sort_numbers(
    keyed: KeyedSegment, readings: Readings[np.float64], convention: int
) -> ValueOrder:
    values = readings.by(convention)
    is_read = ~np.isnan(values)
    return ValueOrder(keyed.metadata, readings.facets[is_read], values[is_read])


def _sort_dates(keyed: KeyedSegment, dates: Dates, convention: int, in_utc: bool) -> ValueOrder:
    starts = dates.by(convention)
    is_read = ~np.isnat(starts)
    moments = (starts - dates.offsets if in_utc else starts).view(np.int64)
    return ValueOrder(keyed.metadata, dates.facets[is_read], moments[is_read])


def _sort_texts(keyed: KeyedSegment) -> ValueOrder:
    facets, texts, _ = keyed.metadata.as_texts(keyed.key)
    return ValueOrder(keyed.metadata, facets, texts)
