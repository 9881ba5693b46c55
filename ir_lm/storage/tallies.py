"""Tables of counts, which are added up once and can then be changed without sorting them again.

A row's first columns are its *keys*, and the rest are amounts. A table has one row for each
distinct key, in order, and none whose amounts have come to 0. With one key:

    table    [(2, 5), (7, 1)]
    changes  [(4, 3), (7, -1)]
    result   [(2, 5), (4, 3)]
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Int64Array

Count = TypeVar("Count", np.int64, np.uint32)


def added_up(rows: Int64Array, keys: int) -> Int64Array:
    """The table of rows in any order, of which several may have the same keys."""
    if not len(rows):
        return rows
    [packed] = _packed_keys([rows], keys)
    order = packed.argsort()
    starts = np.flatnonzero(np.diff(packed[order], prepend=-1))
    table = rows.take(order[starts], axis=0)
    for column in range(keys, rows.shape[1]):
        table[:, column] = np.add.reduceat(rows[order, column], starts)
    return table.compress(table[:, keys] != 0, axis=0)


def with_changes(table: NDArray[Count], changes: NDArray[Count], keys: int) -> NDArray[Count]:
    """The sum of two tables. It is quickest if the second is the smaller."""
    if not len(table):
        return changes
    known, wanted = _packed_keys([table, changes], keys)
    places = known.searchsorted(wanted)
    is_new = known.take(places, mode="clip") != wanted
    # Inserting row numbers and taking the rows is several times quicker than inserting rows.
    order = np.insert(np.arange(len(table)), places[is_new], len(table) + np.flatnonzero(is_new))
    rows = np.concatenate([table, changes])
    rows[places[~is_new], keys:] += changes[~is_new, keys:]
    return rows.take(order.compress(rows[order, keys] != 0), axis=0)


def _packed_keys(tables: list[NDArray[Count]], keys: int) -> list[Int64Array]:
    """For each table, its rows' one or two keys as single integers, which sort as they do."""
    firsts = [table[:, 0].astype(np.int64) for table in tables]
    if keys == 1:
        return firsts
    # The keys are a term or its frequency, and a count in one document, so their product fits.
    width = max(int(table[:, 1].max(initial=0)) for table in tables) + 1
    return [first * width + table[:, 1] for first, table in zip(firsts, tables, strict=True)]
