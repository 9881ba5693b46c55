"""Counting some documents by their values under a key."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Int64Array, UInt32Array
from ir_lm.errors import ParameterError
from ir_lm.jit import kernel, prefetch
from ir_lm.storage.reader.keys import is_known, keyed_segments
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.value_table import ValueTable, live_codes, value_table
from ir_lm.storage.segment.metadata.values import Scalar, folded

Places = NDArray[np.uint8 | np.uint16 | np.uint32]
"""Places among a key's values. The narrower they are, the more stay in the processor's cache."""

_FETCHED_AHEAD = 48
"""How many documents ahead a place is asked for, since it is seldom in that cache."""


class _SegmentPlaces(NamedTuple):
    """The values of each of a segment's documents."""

    starts: UInt32Array
    """Where each document's places start. It is empty if each has just one, at its own number."""
    places: Places


class _KeyValues(NamedTuple):
    """The different values that a snapshot's live documents have under a key."""

    values: NDArray[np.object_]
    """In the order of their texts."""
    segments: list[_SegmentPlaces]


_values_by_snapshot: WeakKeyDictionary[Snapshot, dict[str, _KeyValues]] = WeakKeyDictionary()


def count_by(
    snapshot: Snapshot, key: str, numbers: list[UInt32Array], most: int | None
) -> dict[Scalar, int]:
    """How many documents, given by their numbers in each segment, have each value of a key.

    The commonest value comes first, and equally common ones go by their texts. Any after the first
    `most` are left out.
    """
    if not isinstance(key, str):
        raise ParameterError(f"a key is a text, such as 'year', and not {key!r:.60}")
    values, segments = _key_values(snapshot, key)
    # The last count is of the documents that have no value.
    counts = np.zeros(len(values) + 1, np.int64)
    for documents, (starts, places) in zip(numbers, segments, strict=True):
        _count_places(documents, starts, places, counts)
    found = counts[:-1].nonzero()[0]
    # NumPy sorts narrow integers by radix, and their complements put the greatest first.
    narrow = counts[found].astype(np.min_scalar_type(sum(map(len, numbers))))
    found = found[(~narrow).argsort(kind="stable")[:most]]
    return dict(zip(values[found].tolist(), counts[found].tolist(), strict=True))


def _key_values(snapshot: Snapshot, key: str) -> _KeyValues:
    """The values of a key, which are gathered once for a commit."""
    known = _values_by_snapshot.setdefault(snapshot, {})
    if folded(key) in known:
        return known[folded(key)]
    segments = keyed_segments(snapshot, key, "counting by")
    tables = list(map(value_table, segments))
    by_text: dict[str, Scalar] = {}
    for keyed, table in zip(segments, tables, strict=True):
        for code in np.flatnonzero(live_codes(keyed, table)).tolist():
            # Of the number 7 and the text "7", the number is shown.
            if isinstance(by_text.get(table.texts[code], ""), str):
                by_text[table.texts[code]] = table.values[code]
    for boolean, number in (("true", "1"), ("false", "0")):
        if boolean in by_text and number in by_text:
            by_text[boolean] = boolean  # A dict would take True for 1.

    place_of = {text: place for place, text in enumerate(sorted(by_text))}
    values = np.array([by_text[text] for text in place_of], object)
    gathered = _KeyValues(values, [_places_in(table, place_of) for table in tables])
    if is_known(snapshot, key):
        known[folded(key)] = gathered
    return gathered


def _places_in(table: ValueTable, place_of: dict[str, int]) -> _SegmentPlaces:
    none = len(place_of)
    of_code = np.array([place_of.get(text, none) for text in table.texts], np.min_scalar_type(none))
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
