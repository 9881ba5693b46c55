"""The live counts as a sparse matrix: a row for each document and a column for each term."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import borrow, kernel
from ir_lm.storage.limits import MAX_INT32, check_limit
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.postings.layout import Postings, decode
from ir_lm.strings import Strings

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_DELETED = -1


class CountMatrix(NamedTuple):
    counts: "csr_array[np.int32]"
    ids: list[str]
    terms: list[str]


class MatrixColumns(NamedTuple):
    """Column i has the entries `starts[i]:starts[i + 1]`."""

    counts: Array
    rows: Array
    starts: Array


class ColumnReader:
    """Reads any terms' columns. `documents` lists each segment's live ones, in the rows' order."""

    def __init__(self, snapshot: Snapshot, documents: list[Array]) -> None:
        rows = snapshot.statistics.documents
        check_limit(rows, MAX_INT32, "documents in one matrix", "divide the collection")
        self._snapshot = snapshot
        self._firsts = np.cumsum([0, *(segment.size for segment in snapshot.segments)])
        self._rows, done = np.full(self._firsts[-1], _DELETED), 0
        for first, own in zip(self._firsts, documents, strict=False):
            self._rows[first + own] = np.arange(done, done + len(own))
            done += len(own)
        self._scratch = np.empty((2, np.diff(self._firsts).max(initial=0)), np.int64)

    def read(self, terms: Terms) -> MatrixColumns:
        starts = np.concatenate([[0], terms.df.cumsum()])
        columns = MatrixColumns(np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int32), starts)
        postings = self._snapshot.postings
        _fill(postings, terms.numbers, self._firsts, self._rows, self._scratch, columns)
        return columns


def sorted_terms(snapshot: Snapshot) -> tuple[Strings, Array]:
    """The terms of the live documents in order, and the df of each."""
    vocabulary = snapshot.vocabulary
    texts = vocabulary.terms.tolist()
    order = np.array(sorted(np.flatnonzero(vocabulary.df).tolist(), key=texts.__getitem__), int)
    return vocabulary.terms.take(order), vocabulary.df[order]


def count_matrix(snapshot: Snapshot) -> CountMatrix:
    from scipy.sparse import csc_array

    (terms, _), ids = sorted_terms(snapshot), snapshot.live_ids()
    reader = ColumnReader(snapshot, [each.live_in_arrival_order() for each in snapshot.segments])
    counts, rows, starts = reader.read(snapshot.look_up(terms))
    # SciPy widens the rows to the type of the starts, and much of scikit-learn refuses 64 bits.
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    by_term = csc_array((counts, rows, starts), shape=(len(ids), len(terms)))
    return CountMatrix(by_term.tocsr(), ids, terms.tolist())


@kernel
def _fill(
    postings: Array, numbers: Array, firsts: Array, rows: Array, scratch: Array, columns: MatrixColumns
) -> None:
    documents, counts, written = scratch[0], scratch[1], 0
    for term in range(len(numbers)):
        for segment in range(numbers.shape[1]):
            if numbers[term, segment] < 0:
                continue
            index = borrow(postings, segment, Postings)
            for at in range(decode(index, numbers[term, segment], documents, counts)):
                row = rows[firsts[segment] + documents[at]]
                if row != _DELETED:
                    columns.rows[written], columns.counts[written] = row, counts[at]
                    written += 1
