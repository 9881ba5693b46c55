"""A segment before it is written: its documents as rows of term numbers.

A build, a merge and an import each make a `Draft`, and from there on share one way of writing. A
draft's *rows* are in order of arrival. Sorting it drops the rows that others have replaced, and
numbers the rest from the shortest to the longest:

    row              0      1      2      3
    id               a      b      a      c
    length           4      5      3      2
    document      dropped   2      1      0         so `rows` is [3, 2, 1]
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ir_lm.analysis.term_numbers import WordCounts
from ir_lm.arrays import Int64Array, UInt32Array
from ir_lm.storage.segment.fields import FieldRun, arrange
from ir_lm.strings import Strings

DROPPED = -1
"""The document number of a row that is left out of the segment."""


@dataclass(frozen=True)
class Draft:
    """The ids and the words of a new segment's rows."""

    ids: Strings
    terms: Strings
    """The terms that `tokens` refers to. Term 0 is the gap that a stop word leaves."""
    tokens: UInt32Array
    """The term at each position of each row, end to end. Writing the segment rewrites them."""
    fields: list[str]
    """The field in each of the segment's columns."""
    runs: list[FieldRun]
    """All the rows in order, with the number of positions in each of their fields."""
    lengths: Int64Array
    """Each row's number of terms, which leaves out the gaps."""
    words: WordCounts | None = None
    """The words that gave the terms, if the rows have just been analysed."""
    analysis: dict[str, Any] = field(default_factory=dict)
    """The settings of the analyser that found those words."""


@dataclass
class SortedDraft:
    """A draft whose documents have their numbers. Components make their arrays from it."""

    unsorted: Draft
    rows: Int64Array
    """Each document's row."""
    lengths: Int64Array
    """Each document's length, which never falls."""
    field_bounds: UInt32Array
    """For each document, where each field starts in the tokens, and where the last stops."""
    dropped_bounds: UInt32Array
    """The same for each row that is dropped, in order."""
    term_order: Int64Array = field(init=False)
    """For each term of the segment, its number in `unsorted`. Writing the postings sets it."""

    def document_of_row(self) -> Int64Array:
        """Each row's document number, or `DROPPED`."""
        documents = np.full(len(self.unsorted.ids), DROPPED)
        documents[self.rows] = np.arange(len(self.rows))
        return documents


def sort_draft(draft: Draft, kept_rows: Int64Array) -> SortedDraft:
    """Number the kept rows by length, and put each row's tokens in the order of the columns."""
    rows = kept_rows[_shortest_first(draft.lengths[kept_rows])]
    bounds = _arrange_fields(draft)
    dropped_bounds = np.delete(bounds, kept_rows, axis=0)
    return SortedDraft(draft, rows, draft.lengths[rows], bounds.take(rows, axis=0), dropped_bounds)


def memory_to_sort(rows: int, fields: int) -> int:
    """About how many bytes the arrays with an entry for each row take, while they are written."""
    return rows * (80 + 24 * fields)


def _shortest_first(lengths: Int64Array) -> Int64Array:
    # NumPy sorts the narrowest integers by radix, which is much faster.
    narrowed = lengths.astype(np.min_scalar_type(lengths.max()))
    return np.argsort(narrowed, kind="stable")


def _arrange_fields(draft: Draft) -> UInt32Array:
    """Put the tokens in the order of the columns, and return the bounds of each row's fields."""
    bounds = np.zeros((len(draft.ids), len(draft.fields) + 1), np.uint32)
    first_row = 0
    first_position = 0
    for run in draft.runs:
        positions = run.sizes.sum(axis=1, dtype=np.int64)
        starts = first_position + positions.cumsum() - positions
        arrange(draft.tokens, run, starts, bounds[first_row : first_row + len(starts)])
        first_row += len(starts)
        first_position += int(positions.sum())
    return bounds
