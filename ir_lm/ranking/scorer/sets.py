"""Sets of documents as sorted arrays of addresses, and sparse values over them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import BoolArray, Element, Int64Array
from ir_lm.storage.addresses import document_of, segment_of

NOTHING: Int64Array = np.empty(0, np.int64)
"""The empty set."""

_MAX_WAITING = 2**23
"""How many addresses may wait to be merged. Fewer would save memory and sort more often."""


def union(sets: Iterable[Int64Array]) -> Int64Array:
    """The addresses that are in any of the sets. The result may be one of the sets itself."""
    waiting = []
    size = 0
    for addresses in sets:
        if len(addresses):
            waiting.append(addresses)
            size += len(addresses)
        if size > _MAX_WAITING:
            waiting = [_merge(waiting)]
            size = 0
    if not waiting:
        return NOTHING
    return waiting[0] if len(waiting) == 1 else _merge(waiting)


def _merge(sets: list[Int64Array]) -> Int64Array:
    return distinct(np.sort(np.concatenate(sets)))


def by_segment(addresses: Int64Array, segments: int) -> list[Int64Array]:
    """For each of so many segments, the numbers of its documents among the addresses."""
    if segments == 1:
        return [addresses]
    numbers = segment_of(addresses)
    return [document_of(addresses[numbers == number]) for number in range(segments)]


def distinct(ordered: Int64Array) -> Int64Array:
    """Sorted values without their repeats."""
    is_first = np.ones(len(ordered), np.bool_)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]


def has_each(addresses: Int64Array, wanted: Int64Array) -> BoolArray:
    """Whether each wanted address is in the set."""
    if not len(addresses):
        return np.zeros(len(wanted), np.bool_)
    return np.equal(addresses.take(addresses.searchsorted(wanted), mode="clip"), wanted)


def values_at(
    addresses: Int64Array, values: NDArray[Element], wanted: Int64Array
) -> NDArray[Element]:
    """The value of each wanted address, or 0 if it is not in the set."""
    if not len(addresses):
        return np.zeros(len(wanted), values.dtype)
    if wanted is addresses:
        return values
    positions = addresses.searchsorted(wanted)
    is_there = addresses.take(positions, mode="clip") == wanted
    return np.where(is_there, values.take(positions, mode="clip"), 0)
