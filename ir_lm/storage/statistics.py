"""What is known of the live collection as a whole. All of it is exact integers."""

from dataclasses import dataclass, field

import numpy as np

from ir_lm.arrays import Array


def _no_rows(columns: int) -> Array:
    return np.zeros((0, columns), np.int64)


@dataclass(frozen=True, eq=False)
class Statistics:
    documents: int
    tokens: int
    """The sum of all lengths, |C|."""
    postings: int
    """The sum of all document frequencies."""
    vocabulary: int
    lengths: Array = field(default_factory=lambda: _no_rows(2))
    """Rows of (length, documents of that length)."""
    repeats_by_df: Array = field(default_factory=lambda: _no_rows(3))
    """Rows of (a term's df, a count above 1, postings with both)."""
    repeats_by_cf: Array = field(default_factory=lambda: _no_rows(3))

    @property
    def average_length(self) -> float:
        return self.tokens / max(self.documents, 1)
