"""Giving each field one column, whatever order the documents brought their fields in.

Suppose that one batch has the fields (text, title) and the next has (title, notes). The segment's
columns are then (title, notes, text). The first batch's fields go to the columns [2, 0], so its
tokens must be moved, and the second's go to [0, 1], so its tokens stay where they are.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Int64Array, Matrix, UInt32Array
from ir_lm.jit import inline, kernel, signed, unsigned

FieldSizes = NDArray[np.uint32 | np.int64]
"""A row for each document, with the number of positions in each of its fields."""


class FieldRun(NamedTuple):
    """Consecutive rows whose tokens come in the same order of fields."""

    columns: list[int]
    """The segment's column for each of the run's fields. Several may share one."""
    sizes: FieldSizes


def in_column_order(names: Iterable[str]) -> list[str]:
    """The distinct names in an order that no history changes: the title, then the rest by name."""
    return sorted(set(names), key=lambda name: (name != "title", name))


def align_fields(
    parts: Sequence[tuple[Sequence[str], FieldSizes]],
) -> tuple[list[str], list[FieldRun]]:
    """Common columns for some runs of rows, each given as its fields' names and their sizes."""
    names = in_column_order(name for fields, _ in parts for name in fields)
    column_of = {name: column for column, name in enumerate(names)}
    runs = [FieldRun([column_of[name] for name in fields], sizes) for fields, sizes in parts]
    return names, runs


def arrange(tokens: UInt32Array, run: FieldRun, starts: Int64Array, bounds: UInt32Array) -> None:
    """Put each row's tokens in the order of the columns, in place, and fill in its `bounds`.

    `starts` says where each row's tokens start. `bounds` holds zeros, and gets a row for each:
    where each column starts, and where the last one stops.
    """
    bounds[:, 0] = starts
    for field, column in enumerate(run.columns):
        bounds[:, column + 1] += run.sizes[:, field].astype(np.uint32, copy=False)
    for column in range(1, bounds.shape[1]):
        bounds[:, column] += bounds[:, column - 1]
    if run.columns != sorted(run.columns):
        longest = (bounds[:, -1] - bounds[:, 0]).max(initial=0)
        sizes = np.ascontiguousarray(run.sizes, np.uint32)
        _move_fields(tokens, np.array(run.columns), sizes, bounds, np.empty(longest, np.uint32))


@kernel
def _move_fields(
    tokens: UInt32Array,
    columns: Int64Array,
    sizes: Matrix[UInt32Array],
    bounds: Matrix[UInt32Array],
    spare: UInt32Array,
) -> None:
    """Copy each row aside, and write its fields back where their columns start."""
    cursors = np.empty(bounds.shape[1], np.int64)
    for row in range(len(bounds)):
        for column in range(len(cursors)):
            cursors[column] = bounds[row, column]
        _copy(tokens, cursors[0], spare, 0, cursors[-1] - cursors[0])
        read = 0
        for field in range(len(columns)):
            size = signed(sizes[row, field])
            _copy(spare, read, tokens, cursors[columns[field]], size)
            cursors[columns[field]] += size
            read += size


@inline
def _copy(
    source: UInt32Array, start: int, target: UInt32Array, target_start: int, size: int
) -> None:
    """Copy `size` tokens from one array to another."""
    for step in range(size):
        target[unsigned(target_start + step)] = source[unsigned(start + step)]
