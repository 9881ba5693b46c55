"""The live counts as a sparse matrix: a row for each document and a column for each term."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ir_lm.arrays import Int32Array, Int64Array, Matrix
from ir_lm.jit import Bundle, borrow, kernel
from ir_lm.storage.limits import MAX_INT32, check_limit
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.postings.layout import Postings, decode
from ir_lm.strings import Strings
from ir_lm.strings.order import sorted_distinct

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NO_ROW = -1


class CountMatrix(NamedTuple):
    """How often each document holds each term.

    Attributes
    ----------
    counts
        A SciPy array in compressed rows, with a row for each document.
    ids
        The id of each row.
    terms
        The term of each column, in sorted order.
    """

    counts: "csr_array[np.int32]"
    ids: list[str]
    terms: list[str]


class MatrixColumns(NamedTuple):
    """Some columns of the matrix. Column i has the entries `starts[i] : starts[i + 1]`."""

    counts: Int32Array
    rows: Int32Array
    starts: Int64Array


class ColumnReader:
    """Reads any terms' columns. `documents` lists each segment's live ones, in the rows' order."""

    def __init__(self, snapshot: Snapshot, documents: list[Int64Array]) -> None:
        row_count = snapshot.statistics.documents
        check_limit(row_count, MAX_INT32, "documents in one matrix", "divide the collection")
        self._snapshot = snapshot
        sizes = [segment.size for segment in snapshot.segments]
        # Every segment's documents are listed end to end, each with its row if it is live.
        self._segment_starts = np.cumsum([0, *sizes])
        self._rows = np.full(sum(sizes), _NO_ROW)
        first_row = 0
        for start, live in zip(self._segment_starts, documents, strict=False):
            self._rows[start + live] = first_row + np.arange(len(live))
            first_row += len(live)
        self._decoded = np.empty((2, max(sizes, default=0)), np.int64)

    def read(self, terms: Terms) -> MatrixColumns:
        """The columns of these terms."""
        starts = np.concatenate([[0], terms.df.cumsum()])
        columns = MatrixColumns(
            counts=np.empty(starts[-1], np.int32),
            rows=np.empty(starts[-1], np.int32),
            starts=starts,
        )
        postings = self._snapshot.postings
        _fill(postings, terms.numbers, self._segment_starts, self._rows, self._decoded, columns)
        return columns


def sorted_terms(snapshot: Snapshot) -> tuple[Strings, Int64Array]:
    """The terms of the live documents in sorted order, and the df of each."""
    vocabulary = snapshot.vocabulary
    in_use = np.flatnonzero(vocabulary.df)
    terms, places = sorted_distinct(vocabulary.terms.take(in_use))
    df = np.empty_like(places)
    df[places] = vocabulary.df[in_use]
    return terms, df


def count_matrix(snapshot: Snapshot) -> CountMatrix:
    """The whole matrix, with the documents in their order of arrival."""
    from scipy.sparse import csc_array

    terms, _ = sorted_terms(snapshot)
    ids = snapshot.live_ids()
    live = [segment.live_in_arrival_order() for segment in snapshot.segments]
    counts, rows, starts = ColumnReader(snapshot, live).read(snapshot.look_up(terms))
    # SciPy widens the rows to the type of the starts, and much of scikit-learn refuses 64 bits.
    narrowest = starts.astype(np.int32) if starts[-1] <= MAX_INT32 else starts
    by_term = csc_array((counts, rows, narrowest), shape=(len(ids), len(terms)))
    return CountMatrix(by_term.tocsr(), ids, terms.tolist())


@kernel
def _fill(
    all_postings: Bundle[Postings],
    numbers: Matrix[Int64Array],
    segment_starts: Int64Array,
    rows: Int64Array,
    decoded: Matrix[Int64Array],
    columns: MatrixColumns,
) -> None:
    """Write the live postings of each row of `Terms.numbers`. `decoded` is working space."""
    documents = decoded[0]
    counts = decoded[1]
    written = 0
    for term in range(len(numbers)):
        for segment in range(numbers.shape[1]):
            if numbers[term, segment] < 0:
                continue
            postings = borrow(all_postings, segment, Postings)
            for index in range(decode(postings, numbers[term, segment], documents, counts)):
                row = rows[segment_starts[segment] + documents[index]]
                if row != _NO_ROW:
                    columns.rows[written] = row
                    columns.counts[written] = counts[index]
                    written += 1
