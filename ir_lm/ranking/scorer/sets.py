"""Sets of documents as sorted arrays of addresses, and sparse values over them."""

from collections.abc import Iterable

import numpy as np

from ir_lm.arrays import Array

NOTHING: Array = np.empty(0, np.int64)
_MERGED_AT = 2**23


def union(sets: Iterable[Array]) -> Array:
    waiting, size = [], 0
    for each in sets:
        if len(each):
            waiting.append(each)
            size += len(each)
        if size > _MERGED_AT:
            waiting, size = [_merge(waiting)], 0
    return _merge(waiting) if len(waiting) > 1 else waiting[0] if waiting else NOTHING


def _merge(sets: list[Array]) -> Array:
    return distinct(np.sort(np.concatenate(sets)))


def distinct(ordered: Array) -> Array:
    is_first = np.ones(len(ordered), np.bool_)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]


def values_at(addresses: Array, values: Array, wanted: Array) -> Array:
    """The value of each wanted address, or 0 if it is not in the set."""
    if not len(addresses):
        return np.zeros(len(wanted), values.dtype)
    if len(wanted) == len(addresses) and np.array_equal(wanted, addresses):
        return values
    places = np.minimum(addresses.searchsorted(wanted), len(addresses) - 1)
    return np.where(addresses[places] == wanted, values[places], 0)
