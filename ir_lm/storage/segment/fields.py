"""Giving each field one column, whatever order the documents brought their fields in."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import inline, kernel


class FieldBlock(NamedTuple):
    """Consecutive rows whose tokens come in the same order of fields."""

    columns: list[int]
    """The segment's column for each of the block's fields. Several may share one."""
    sizes: Array
    """The positions of each row in each of the block's fields."""


def in_column_order(names: Iterable[str]) -> list[str]:
    """The distinct names in an order that no history changes: the title, then the rest by name."""
    return sorted(set(names), key=lambda name: (name != "title", name))


def align_fields(
    parts: Sequence[tuple[Sequence[str], Array]],
) -> tuple[list[str], list[FieldBlock]]:
    """The columns for some blocks of sizes whose fields differ, and how each block maps to them."""
    names = in_column_order(name for fields, _ in parts for name in fields)
    column_of = {name: column for column, name in enumerate(names)}
    blocks = [FieldBlock([column_of[name] for name in fields], sizes) for fields, sizes in parts]
    return names, blocks


def arrange(tokens: Array, block: FieldBlock, starts: Array, bounds: Array) -> None:
    """Put each row's tokens in the order of the columns, in place, and fill in its `bounds`.

    `starts` says where each row's tokens start. `bounds` holds zeros, and gets a row for each:
    where each column starts, and where the last one stops.
    """
    bounds[:, 0] = starts
    for field, column in enumerate(block.columns):
        bounds[:, column + 1] += block.sizes[:, field].astype(np.uint32, copy=False)
    for column in range(1, bounds.shape[1]):
        bounds[:, column] += bounds[:, column - 1]
    if block.columns != sorted(block.columns):
        longest = (bounds[:, -1] - bounds[:, 0]).max(initial=0)
        sizes = np.ascontiguousarray(block.sizes, np.uint32)
        _move_fields(tokens, np.array(block.columns), sizes, bounds, np.empty(longest, np.uint32))


@kernel
def _move_fields(tokens: Array, columns: Array, sizes: Array, bounds: Array, spare: Array) -> None:
    """Copy each row aside, and write its fields back where their columns start."""
    cursors = np.empty(bounds.shape[1], np.int64)
    for row in range(len(bounds)):
        for column in range(len(cursors)):
            cursors[column] = bounds[row, column]
        _copy(tokens, cursors[0], spare, 0, cursors[-1] - cursors[0])
        read = 0
        for field in range(len(columns)):
            size: Any = np.int64(sizes[row, field])
            _copy(spare, read, tokens, cursors[columns[field]], size)
            cursors[columns[field]] += size
            read += size


@inline
def _copy(source: Array, start: Any, target: Array, target_start: Any, size: Any) -> None:
    for offset in range(size):
        target[np.uint64(target_start + offset)] = source[np.uint64(start + offset)]
