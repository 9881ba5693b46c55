"""A table with a cell for every term of every segment, for kernels that read a few documents.

It is quicker than a hash table, as a look-up has no branch to mispredict. Making one would take far
longer than its use, so each thread keeps its own, and every kernel leaves it as zeros.
"""

import threading
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int64Array, UInt32Array
from ir_lm.jit import inline
from ir_lm.storage.reader.snapshot import Snapshot


class TermTable(NamedTuple):
    """The cell of a segment's term is `cells[firsts[segment] + term]`."""

    cells: UInt32Array
    firsts: Int64Array


class _Cells(threading.local):
    def __init__(self) -> None:
        self.cells = np.zeros(0, np.uint32)


_THIS_THREAD = _Cells()


def term_table(snapshot: Snapshot) -> TermTable:
    """This thread's table of zeros."""
    firsts = [0]
    for segment in snapshot.segments:
        firsts.append(firsts[-1] + len(segment.terms.strings))
    if len(_THIS_THREAD.cells) < firsts[-1]:
        # With room to spare, so that an index that grows seldom needs another.
        _THIS_THREAD.cells = np.zeros(2 * firsts[-1], np.uint32)
    return TermTable(_THIS_THREAD.cells, np.array(firsts))


@inline
def set_cells(table: TermTable, numbers: Int64Array, row: int, value: int) -> None:
    """Give a value to the term in one row of `Terms.numbers`, in each segment that has it."""
    for segment in range(numbers.shape[1]):
        if numbers[row, segment] >= 0:
            table.cells[table.firsts[segment] + numbers[row, segment]] = value
