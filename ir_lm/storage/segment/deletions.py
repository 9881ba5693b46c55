"""The deletions of a segment: its dead documents, and what they take from its terms' counts.

The file lists only those, so its size follows what was deleted and not the segment's own. If
document 4 has term 2 once and term 7 three times, then deleting it gives

    dead_documents     [4]
    lost_frequencies   [(2, 1, 1), (7, 1, 3)]     a term, with its df and cf among the dead
    lost_repeats       [(7, 3, 1)]                a term, a count, and the dead that have it
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import GenericArray, Int64Array, UInt32Array
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.tallies import added_up, with_changes


class Deletions(NamedTuple):
    """Some documents of a segment, with their terms' counts. Each array is in order."""

    dead_documents: UInt32Array
    lost_frequencies: UInt32Array
    lost_repeats: UInt32Array

    @classmethod
    def of(cls, documents: Int64Array, terms: Int64Array, counts: Int64Array) -> "Deletions":
        """The deletion of these documents, given the term and the count of each posting."""
        ones = np.ones_like(counts)
        frequencies = added_up(np.column_stack([terms, ones, counts]), keys=1)
        repeats = added_up(np.column_stack([terms, counts, ones])[counts > 1], keys=2)
        return cls(*(array.astype(np.uint32) for array in (documents, frequencies, repeats)))

    @classmethod
    def tallied(
        cls, documents: Int64Array, frequencies: GenericArray, repeats: GenericArray
    ) -> "Deletions":
        """The same from a row of frequencies for every term, and rows of repeats in any order."""
        lost_repeats = added_up(repeats.astype(np.int64), keys=2)
        arrays = (documents, listed_frequencies(frequencies), lost_repeats)
        return cls(*(array.astype(np.uint32) for array in arrays))

    @classmethod
    def read(cls, file: ArrayFile) -> "Deletions":
        """What a file of deletions holds."""
        return cls(*(file.read(name, np.uint32) for name in cls._fields))

    def joined(self, others: "Deletions") -> "Deletions":
        """These deletions together with those of other documents."""
        places = self.dead_documents.searchsorted(others.dead_documents)
        return Deletions(
            np.insert(self.dead_documents, places, others.dead_documents),
            with_changes(self.lost_frequencies, others.lost_frequencies, keys=1),
            with_changes(self.lost_repeats, others.lost_repeats, keys=2),
        )


def listed_frequencies(by_term: GenericArray) -> UInt32Array:
    """From the df and cf of every term, a row of the term, df and cf for those that have any."""
    terms = np.flatnonzero(by_term[:, 0])
    return np.column_stack([terms, by_term[terms]]).astype(np.uint32)
