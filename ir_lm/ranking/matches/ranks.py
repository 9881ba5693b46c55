"""A key's values in order, as a *rank* for each document: the lower, the sooner it comes.

Values are read as filters read them. Numbers come before dates, and those before other texts, as in
a spreadsheet. But where most values are texts, all are: the title 2001 is no number. A document
with several values takes the one that comes soonest, and one with none is last in either direction:

    values       "10"   "9"   "free"   none   ["9", "free"]
    ascending     1      0     2        last   0
    descending    -1     0     -2       last   -2

Where all the values are plainly numbers, or all plainly dates, they serve as their own ranks.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress, filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import BoolArray, Float64Array, Int32Array, Int64Array
from ir_lm.errors import ParameterError
from ir_lm.ranking.query.conditions import AS_TEXT, DATE_ORDERS, DECIMAL_MARKS, part_reading
from ir_lm.ranking.query.conventions import as_number, conventions_of_numbers, shown_date_orders
from ir_lm.storage.reader.keys import KeyedSegment, is_known, keyed_segments, known_keys
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.value_table import ValueTable, live_codes, value_table
from ir_lm.storage.segment.metadata.dates import DAY
from ir_lm.storage.segment.metadata.values import EXACT_BELOW, JOINER, folded, is_blank

LAST = np.iinfo(np.int32).max
"""The rank of a document that has no value."""

_AFTER_ANY_VALUE = 2**62
"""The same where ranks are the values themselves."""

MAX_SORT_KEYS = 8

_NUMBER, _DATE, _TEXT = range(3)
_LAST_YEAR = 9999

_REMEMBERED = 32
"""How many keys keep their ranks."""

Ranks = NDArray[np.int32 | np.int64 | np.float64]


class SortKey(NamedTuple):
    """One key to sort by, which is written `size`, `-size` or `-published:dmy`."""

    key: str
    reading: str | None
    is_descending: bool


def sort_keys(sort: object, snapshot: Snapshot) -> list[SortKey]:
    """The keys that the option `sort` names, the most significant first."""
    texts = sort if isinstance(sort, list | tuple) else [sort]
    if len(texts) > MAX_SORT_KEYS:
        raise ParameterError(f"results may be sorted by at most {MAX_SORT_KEYS} keys")
    keys = []
    for text in texts:
        written = text.strip() if isinstance(text, str) else ""
        key, reading = part_reading(written.removeprefix("-"), known_keys(snapshot))
        if not key or _is_other_syntax(key, snapshot):
            raise ParameterError(
                "sort by a key such as 'year', by '-year' for the greatest first, or by a list of"
                f" such keys, and not by {text!r:.60}"
            )
        keys.append(SortKey(key, reading, written.startswith("-")))
    return keys


def _is_other_syntax(key: str, snapshot: Snapshot) -> bool:
    """Whether it is no key, but has keys as other engines write them: `size desc`, `+a,-b`."""
    if is_known(snapshot, key):
        return False
    words = {folded(word.lstrip("+-")) for word in re.split(r"[\s,:]+", key)} - {"asc", "desc"}
    return bool(words) and all(is_known(snapshot, word) for word in words)


def ranks_by(snapshot: Snapshot, key: SortKey) -> list[Ranks]:
    """For each segment, the rank of each document."""
    work_out = partial(_ranks_by, snapshot, key)
    if not is_known(snapshot, key.key):
        return work_out()  # It warns of the key each time.
    return snapshot.memo.recall(SortKey, key._replace(key=folded(key.key)), work_out, _REMEMBERED)


def _ranks_by(snapshot: Snapshot, key: SortKey) -> list[Ranks]:
    segments = keyed_segments(snapshot, key.key, "sorting by")
    if not segments:
        return []
    if key.reading is None and not segments[0].is_id:
        for values_of in (_plain_numbers, _plain_moments):
            ranks = [each.remembered(_own_ranks, values_of, key.is_descending) for each in segments]
            if all(own is not None for own in ranks):
                return [own for own in ranks if own is not None]
    return list(_Values(segments, key).document_ranks())


def _own_ranks(
    keyed: KeyedSegment, values_of: Callable[[KeyedSegment], Ranks | None], is_descending: bool
) -> Ranks | None:
    """Ranks that are the values themselves, and so need no other segment and outlive commits."""
    values = values_of(keyed)
    if values is None:
        return None
    documents, sizes = keyed.metadata.documents(keyed.metadata.as_numbers(keyed.key).facets)
    ranks = np.full(keyed.segment.size, _AFTER_ANY_VALUE, values.dtype)
    np.minimum.at(ranks, documents, (-values if is_descending else values).repeat(sizes))
    return ranks


def _plain_numbers(keyed: KeyedSegment) -> Float64Array | None:
    """The key's values, if each is a number that has one reading and that a double holds."""
    readings = keyed.metadata.as_numbers(keyed.key)
    numbers = readings.by(0)
    if any(map(len, readings.evidence)) or not (abs(numbers) < EXACT_BELOW).all():
        return None
    texts = keyed.metadata.spellings(readings.facets[_may_be_years(numbers)])
    has_dates = any(math.isnan(as_number(text.removesuffix(JOINER), 0)) for text in texts)
    return None if has_dates else numbers


def _plain_moments(keyed: KeyedSegment) -> Int64Array | None:
    """When the key's values start, if each is a day or a time that has one reading."""
    years = keyed.metadata.as_numbers(keyed.key)
    if any(map(len, years.evidence)) or not _may_be_years(years.by(0)).all():
        return None
    dates = keyed.metadata.as_dates(keyed.key)
    if len(dates.unread) or dates.longest > DAY or not dates.are_alike:
        return None
    return (dates.by(0) - dates.offsets).view(np.int64)


def _may_be_years(numbers: Float64Array) -> BoolArray:
    may_be: BoolArray = (numbers >= 0) & (numbers <= _LAST_YEAR) & (np.floor(numbers) == numbers)
    return may_be


class _Values:
    """The values that live documents have under a key, those of every segment end to end."""

    def __init__(self, segments: Sequence[KeyedSegment], key: SortKey) -> None:
        self._segments = segments
        self._key = key
        self._tables = [value_table(keyed) for keyed in segments]
        self._are_live = list(map(live_codes, segments, self._tables))
        self._places = []
        self._texts: list[str] = []
        for table, is_live in zip(self._tables, self._are_live, strict=True):
            self._places.append(table.places[is_live])
            self._texts += compress(table.texts, is_live.tolist())

    def document_ranks(self) -> list[Int32Array]:
        """The rank of each segment's documents."""
        ranks = self._value_ranks()
        if self._key.is_descending:
            ranks = np.where(ranks == LAST, LAST, -ranks)
        by_segment = np.split(ranks, np.cumsum([len(places) for places in self._places])[:-1])
        return list(map(_least_ranks, self._tables, self._are_live, by_segment))

    def _value_ranks(self) -> Int64Array:
        """The ranks in ascending order, if they are the same by each convention that is open."""
        if self._are_texts():
            return self._ranks(np.full(len(self._texts), math.nan), 0, None)
        key, reading, _ = self._key
        marks, with_commas = conventions_of_numbers(self._segments, key, reading)
        numbers = [self._numbers(mark, with_commas=with_commas) for mark in marks]
        orders: Sequence[int | None] = [None]
        if self._has_dates(numbers[0]):
            orders = shown_date_orders(self._segments, key, reading) or [0, 1]

        ranks = self._ranks(numbers[0], marks[0], orders[0])
        if len(marks) > 1:
            self._require_same(ranks, self._ranks(numbers[1], marks[1], orders[0]), DECIMAL_MARKS)
        if len(orders) > 1:
            self._require_same(ranks, self._ranks(numbers[0], marks[0], orders[1]), DATE_ORDERS)
        return ranks

    def _are_texts(self) -> bool:
        """Whether no value is to be read as a number or a date, as an id such as 1234-10 is not."""
        if self._key.reading is not None:
            return self._key.reading == AS_TEXT
        if self._segments[0].is_id:
            return not all(map(str.isdigit, self._texts))
        is_read = ~np.isnan(self._numbers(0, with_commas=False))
        unread = set(filterfalse(is_blank, compress(self._texts, (~is_read).tolist())))
        return bool(unread) and len(unread) > len(set(compress(self._texts, is_read.tolist())))

    def _numbers(self, mark: int, *, with_commas: bool) -> Float64Array:
        """Each value as a number, or NaN. A date counts as its year."""
        parts = [
            keyed.metadata.as_numbers(keyed.key, with_commas=with_commas).by(mark)[places]
            for keyed, places in zip(self._segments, self._places, strict=True)
        ]
        return np.concatenate(parts)

    def _has_dates(self, numbers: Float64Array) -> bool:
        """Whether any of these numbers is only the year of a date."""
        texts = compress(self._texts, _may_be_years(numbers).tolist())
        return any(math.isnan(as_number(text, 0)) for text in texts)

    def _ranks(self, numbers: Float64Array, mark: int, order: int | None) -> Int64Array:
        """The ranks by one decimal mark and, if there are dates, one order of day and month."""
        # A value is placed by its kind, then by a double, and then by an integer.
        kinds = np.where(np.isnan(numbers), _TEXT, _NUMBER)
        integers = np.zeros(len(numbers), np.int64)
        for place in np.flatnonzero(np.isfinite(numbers) & (abs(numbers) >= EXACT_BELOW)).tolist():
            rounded_off = int(as_number(self._texts[place], mark)) - int(numbers[place])
            integers[place] = max(min(rounded_off, EXACT_BELOW), -EXACT_BELOW)
        if order is not None:
            moments = np.concatenate(self._moments(order))
            is_date = ~np.isnat(moments)
            kinds[is_date] = _DATE
            integers[is_date] = moments[is_date].view(np.int64)
        is_text = kinds == _TEXT
        texts = list(compress(self._texts, is_text.tolist()))
        integers[is_text] = _text_ranks(texts)

        columns = np.stack(
            [integers, _in_same_order(np.where(kinds == _NUMBER, numbers, 0)), kinds]
        )
        ascending = np.lexsort(columns)
        is_new = np.diff(columns[:, ascending], prepend=0).any(axis=0)
        ranks = np.empty(len(kinds), np.int64)
        ranks[ascending] = is_new.cumsum()
        ranks[np.flatnonzero(is_text)[self._are_missing(texts)]] = LAST
        return ranks

    def _moments(self, order: int) -> list[NDArray[np.datetime64]]:
        """When each segment's values start, as dates. A time without a zone counts as UTC."""
        moments = []
        for keyed, places in zip(self._segments, self._places, strict=True):
            dates = keyed.metadata.as_dates(keyed.key)
            moments.append(dates.by(order)[places] - dates.offsets[places])
        return moments

    def _are_missing(self, texts: list[str]) -> BoolArray:
        """Which texts stand for no value. "None" and "NA" do so only beside numbers or dates."""
        if len(texts) < len(self._texts) and all(map(is_blank, texts)):
            return np.ones(len(texts), np.bool_)
        return np.array([not text.strip() for text in texts], np.bool_)

    def _require_same(self, ranks: Int64Array, others: Int64Array, readings: Sequence[str]) -> None:
        in_doubt = list(compress(self._texts, (ranks != others).tolist()))
        if in_doubt:
            first, second = (repr(f"{self._key.key}:{reading}") for reading in readings)
            raise ParameterError(
                f"the values of {self._key.key!r}, such as {min(in_doubt)!r:.40}, can be read in"
                f" two ways that sort differently; write the key as {first} or as {second}"
            )


def _least_ranks(table: ValueTable, is_live: BoolArray, live_ranks: Int64Array) -> Int32Array:
    """Each document's least rank, given those of the live values."""
    by_code = np.full(len(is_live), LAST, np.int32)
    by_code[is_live] = live_ranks
    ranks = np.full(len(table.starts) - 1, LAST, np.int32)
    # `reduceat` cannot take the empty stretches of documents without a value.
    filled = np.flatnonzero(np.diff(table.starts))
    ranks[filled] = np.minimum.reduceat(by_code[table.codes], table.starts[filled])
    return ranks


def _in_same_order(numbers: Float64Array) -> Int64Array:
    return np.unique(numbers, return_inverse=True)[1]


def _text_ranks(texts: list[str]) -> list[int]:
    """Texts go by their letters, and only then by their case and accents."""
    in_order = sorted(sorted(set(texts)), key=_letters)
    rank_of = {text: rank for rank, text in enumerate(in_order)}
    return [rank_of[text] for text in texts]


def _letters(text: str) -> str:
    if text.isascii():
        return text.lower()
    parted = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in parted if not unicodedata.combining(letter))
