"""A set of one segment's documents, with a bit for each.

A million documents take 125 kB, so two sets are combined in a few microseconds. The bits run from
the lowest of the first byte, and are filled up with zeros to whole 64-bit words.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import BoolArray, Int64Array, UInt8Array, UInt64Array, frozen

_WORD_BITS = 64

_FLAGS_PER_SORTED = 200
"""Sorting one document's number costs about as much as clearing and packing so many flags."""


class DocumentSet:
    """Some of `size` documents. It never changes, and has the operators of Python's sets."""

    def __init__(self, words: UInt64Array, size: int) -> None:
        self._words = words
        self.size = size

    @classmethod
    def of_mask(cls, mask: BoolArray) -> "DocumentSet":
        """The documents whose flags are set."""
        words = _no_words(len(mask))
        packed = np.packbits(mask, bitorder="little")
        words.view(np.uint8)[: len(packed)] = packed
        documents = cls(words, len(mask))
        documents.mask = frozen(mask)
        return documents

    @classmethod
    def of(cls, documents: NDArray[np.integer], size: int) -> "DocumentSet":
        """These documents, among which some may be repeated."""
        if len(documents) * _FLAGS_PER_SORTED < size:
            in_order = np.sort(documents)
            is_last = np.ones(len(in_order), np.bool_)
            is_last[:-1] = in_order[:-1] != in_order[1:]
            return cls.of_distinct(in_order[is_last], size)
        mask = np.zeros(size, np.bool_)
        mask[documents] = True
        return cls.of_mask(mask)

    @classmethod
    def of_distinct(cls, documents: NDArray[np.integer], size: int) -> "DocumentSet":
        """These documents, of which none may be repeated."""
        words = _no_words(size)
        bits = np.uint64(1) << (documents & (_WORD_BITS - 1)).astype(np.uint64)
        # Adding different bits sets them, and NumPy has a quick loop only for adding.
        np.add.at(words, documents // _WORD_BITS, bits)
        return cls(words, size)

    def __or__(self, other: "DocumentSet") -> "DocumentSet":
        return DocumentSet(self._words | other._words, self.size)

    def __xor__(self, other: "DocumentSet") -> "DocumentSet":
        return DocumentSet(self._words ^ other._words, self.size)

    def __invert__(self) -> "DocumentSet":
        words = ~self._words
        words[-1] &= np.uint64(2**_WORD_BITS - 1 >> -self.size % _WORD_BITS)
        return DocumentSet(words, self.size)

    @cached_property
    def count(self) -> int:
        """How many documents it has."""
        return int(np.bitwise_count(self._words).sum(dtype=np.uint32))

    @cached_property
    def mask(self) -> BoolArray:
        """A flag for each document."""
        return frozen(np.unpackbits(self.bits, count=self.size, bitorder="little").view(np.bool_))

    @property
    def bits(self) -> UInt8Array:
        """A bit for each document, in as few bytes as hold them."""
        return self._words.view(np.uint8)[: -(-self.size // 8)]

    def fills(self, block_starts: Int64Array) -> BoolArray:
        """Whether it has all the documents of each block. A block starts at a whole word."""
        return np.logical_not(np.bitwise_or.reduceat((~self)._words, block_starts // _WORD_BITS))


def _no_words(size: int) -> UInt64Array:
    return np.zeros(-(-size // _WORD_BITS), np.uint64)
