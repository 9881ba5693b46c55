"""What is known of the live collection as a whole. All of it is exact integers."""

from dataclasses import dataclass, field

import numpy as np

from ir_lm.arrays import Int64Array


def _no_rows(columns: int) -> Int64Array:
    return np.zeros((0, columns), np.int64)


@dataclass(frozen=True, eq=False)
class Statistics:
    """The totals and histograms of a collection, from which a model sets its parameters.

    Parameters
    ----------
    documents
        The number of documents.
    tokens
        The sum of their lengths, which is |C|.
    postings
        The sum of all terms' document frequencies.
    vocabulary
        The number of distinct terms.
    lengths
        Rows of a length, and the number of documents of that length.
    repeats_by_df
        Rows of a document frequency, a count above 1, and the number of postings that have that
        count and whose term has that frequency.
    repeats_by_cf
        The same, by collection frequency.

    Examples
    --------
    >>> Statistics(documents=5, tokens=20, postings=18, vocabulary=13).average_length
    4.0
    """

    documents: int
    tokens: int
    postings: int
    vocabulary: int
    lengths: Int64Array = field(default_factory=lambda: _no_rows(2))
    repeats_by_df: Int64Array = field(default_factory=lambda: _no_rows(3))
    repeats_by_cf: Int64Array = field(default_factory=lambda: _no_rows(3))

    @property
    def average_length(self) -> float:
        """The mean length of a document, or 0 if there is none."""
        return self.tokens / max(self.documents, 1)
