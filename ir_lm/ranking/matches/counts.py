"""Counting some documents by their values under a key."""

from functools import partial
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import BoolArray, Int64Array, UInt32Array
from ir_lm.errors import ParameterError
from ir_lm.jit import kernel, prefetch
from ir_lm.storage.reader.keys import is_known, keyed_segments
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.value_table import ValueTable, live_codes, value_table
from ir_lm.storage.segment.metadata.values import Scalar, folded

Places = NDArray[np.uint8 | np.uint16 | np.uint32]
"""Places among a key's values. The narrower they are, the more stay in the processor's cache."""

_LIKE_NUMBERS = {"true": "1", "false": "0"}
"""A dict would take True for 1, so beside that number it is shown as a text."""

_FETCHED_AHEAD = 48
"""How many documents ahead a place is asked for, since it is seldom in that cache."""


class _SegmentPlaces(NamedTuple):
    """The values of each of a segment's documents."""

    starts: UInt32Array
    """Where each document's places start. It is empty if each has just one, at its own number."""
    places: Places


class _KeyValues(NamedTuple):
    """The different values that some segments have under a key. Each has a *place*."""

    texts: NDArray[np.object_]
    """In order."""
    values: NDArray[np.object_]
    segments: list[_SegmentPlaces]
    are_plain: bool
    """Whether each value is shown in one way, whichever documents have it."""


class _Additions(NamedTuple):
    """The values that only small segments have. Their places follow those of the large ones'."""

    values: NDArray[np.object_]
    """In the order of their texts."""
    before: Int64Array
    """For each, the place of the large segments' value that it would stand before."""
    segments: list[_SegmentPlaces]
    """Of every segment, large or small."""


def count_by(
    snapshot: Snapshot, key: str, numbers: list[UInt32Array], most: int | None
) -> dict[Scalar, int]:
    """How many documents, given by their numbers in each segment, have each value of a key.

    The commonest value comes first, and equally common ones go by their texts. Any after the first
    `most` are left out.
    """
    if not isinstance(key, str):
        raise ParameterError(f"a key is a text, such as 'year', and not {key!r:.60}")
    work_out = partial(_key_values, snapshot, key)
    # An unknown key is warned of each time.
    is_kept = is_known(snapshot, key)
    values, added = snapshot.memo.recall(count_by, folded(key), work_out) if is_kept else work_out()
    # After the values comes a count of the documents that have none, and then the additions.
    counts = np.zeros(len(values) + 1 + len(added.values), np.int64)
    for documents, (starts, places) in zip(numbers, added.segments, strict=True):
        _count_places(documents, starts, places, counts)
    found = counts[: len(values)].nonzero()[0]
    found_added = counts[len(values) + 1 :].nonzero()[0]
    if len(found_added):
        positions = found.searchsorted(added.before[found_added])
        found = np.insert(found, positions, len(values) + 1 + found_added)
    # NumPy sorts narrow integers by radix, and their complements put the greatest first.
    narrow = counts[found].astype(np.min_scalar_type(sum(map(len, numbers))))
    found = found[(~narrow).argsort(kind="stable")[:most]]
    shown = values.take(found, mode="clip") if len(values) else np.empty(len(found), object)
    if len(found_added):
        is_added = found > len(values)
        shown[is_added] = added.values[found[is_added] - len(values) - 1]
    return dict(zip(shown.tolist(), counts[found].tolist(), strict=True))


def _key_values(snapshot: Snapshot, key: str) -> tuple[NDArray[np.object_], _Additions]:
    """The values of a key. Those of the large segments outlive commits, unless they are mixed."""
    segments = keyed_segments(snapshot, key, "counting by")
    tables = list(map(value_table, segments))
    if segments and is_known(snapshot, key):
        are_large = [keyed.segment in snapshot.large_segments for keyed in segments]
        kind = (_KeyValues, folded(key), segments[0].field, segments[0].is_id)
        large = snapshot.recall_of_large(kind, partial(_united, [*compress(tables, are_large)]))
        additions = _additions(large, tables, are_large) if large.are_plain else None
        if additions:
            return large.values, additions
    # How a value is shown then depends on which documents are live.
    united = _united(tables, list(map(live_codes, segments, tables)))
    return united.values, _Additions(np.empty(0, object), np.empty(0, np.int64), united.segments)


def _united(tables: list[ValueTable], chosen: list[BoolArray] | None = None) -> _KeyValues:
    """The values of some tables: all of them, or those that are chosen."""
    by_text: dict[str, Scalar] = {}
    are_plain = True
    for number, table in enumerate(tables):
        pairs = zip(table.texts, table.values, strict=True)
        for text, value in compress(pairs, chosen[number].tolist()) if chosen else pairs:
            known = by_text.setdefault(text, value)
            if type(known) is not type(value):
                are_plain = False
                # Of the number 7 and the text "7", the number is shown.
                by_text[text] = value if isinstance(known, str) else known
    for boolean, numeral in _LIKE_NUMBERS.items():
        if boolean in by_text and numeral in by_text:
            are_plain = False
            by_text[boolean] = boolean

    texts = sorted(by_text)
    place_of = dict(zip(texts, range(len(texts)), strict=True))
    places = [_places_in(table, place_of, len(texts)) for table in tables]
    values = np.array(list(map(by_text.__getitem__, texts)), object)
    return _KeyValues(np.array(texts, object), values, places, are_plain)


def _additions(
    large: _KeyValues, tables: list[ValueTable], are_large: list[bool]
) -> _Additions | None:
    """What the small segments add to the large ones' values, or None if that would mix them."""
    small = _united(
        [table for table, is_large in zip(tables, are_large, strict=True) if not is_large]
    )
    before = large.texts.searchsorted(small.texts)
    none = len(large.texts)
    place_of: dict[str, int] = {}
    new: list[int] = []
    for number, (text, place) in enumerate(zip(small.texts, before.tolist(), strict=True)):
        if place < none and large.texts[place] == text:
            if type(large.values[place]) is not type(small.values[number]):
                return None
            place_of[text] = place
        else:
            new.append(number)
            place_of[text] = none + len(new)

    def has(text: str) -> bool:
        place = int(large.texts.searchsorted(np.array(text, object)))
        return text in place_of or text in large.texts[place : place + 1]

    if not small.are_plain or any(all(map(has, pair)) for pair in _LIKE_NUMBERS.items()):
        return None
    of_large = iter(large.segments)
    places = [
        next(of_large) if is_large else _places_in(table, place_of, none)
        for table, is_large in zip(tables, are_large, strict=True)
    ]
    return _Additions(small.values[new], before[new], places)


def _places_in(table: ValueTable, place_of: dict[str, int], none: int) -> _SegmentPlaces:
    """The places of a segment's documents. One without a value has the place `none`."""
    places_of_codes = list(map(place_of.get, table.texts, repeat(none)))
    of_code = np.array(places_of_codes, np.min_scalar_type(max([none, *places_of_codes])))
    sizes = np.diff(table.starts)
    if sizes.max() > 1:
        return _SegmentPlaces(table.starts, of_code[table.codes])
    places = np.full(len(sizes), none, of_code.dtype)
    places[sizes > 0] = of_code[table.codes]
    return _SegmentPlaces(table.starts[:0], places)


@kernel
def _count_places(
    documents: UInt32Array, starts: UInt32Array, places: Places, counts: Int64Array
) -> None:
    """Add one to the count at each place of each of the documents."""
    if not len(starts):
        for number in range(len(documents)):
            prefetch(places, documents[min(number + _FETCHED_AHEAD, len(documents) - 1)])
            counts[places[documents[number]]] += 1
        return
    for document in documents:
        for entry in range(starts[document], starts[document + 1]):
            counts[places[entry]] += 1
