"""Counting the sentences that hold all of some words, in any order.

Each word's sentences are a set with one bit for each sentence of the corpus. The sentences that
hold several words are the bits that their sets have in common.
"""

from functools import cached_property, lru_cache

import numpy as np

from ir_lm.arrays import Int32Array, Int64Array, Matrix, UInt64Array
from ir_lm.jit import inline, kernel, signed, unsigned
from ir_lm.language.suffix.array import SuffixArray
from ir_lm.language.text.tokens import ABSENT, START

_CACHE_BYTES = 128 << 20
"""For the sets of recent words. Common words are in most bags, and their sets are slow to make."""

_BYTES_PER_CACHE_ENTRY = 256
_CHUNK_BITS = 64


class SentenceSets:
    """The sentences of each word, read from a suffix array when they are first needed."""

    def __init__(self, suffixes: SuffixArray) -> None:
        self._suffixes = suffixes
        self.sentences = int(suffixes.word_rows[START + 1] - suffixes.word_rows[START])
        bytes_per_word = self.sentences // 8 + _BYTES_PER_CACHE_ENTRY
        self._set_of = lru_cache(_CACHE_BYTES // bytes_per_word)(self._read_set)

    def count_holding(self, words: Int64Array, groups: Int64Array) -> Int64Array:
        """For each row of indices into `words`, how many sentences hold all those words."""
        sets = np.array([self._set_of(word) for word in words.tolist()])
        return _intersection_sizes(sets, np.ascontiguousarray(groups))

    def _read_set(self, word: int) -> UInt64Array:
        chunks = (self.sentences + _CHUNK_BITS - 1) // _CHUNK_BITS
        holds_word = np.zeros(chunks * _CHUNK_BITS, np.bool_)
        if word != ABSENT:
            low, high = self._suffixes.word_rows[word : word + 2]
            holds_word[self._sentence_at[self._suffixes.positions[low:high]]] = True
        return np.packbits(holds_word).view(np.uint64)

    @cached_property
    def _sentence_at(self) -> Int32Array:
        """The number of the sentence that each position is in."""
        return np.cumsum(self._suffixes.tokens == START, dtype=np.int32) - 1


@kernel
def _intersection_sizes(sets: Matrix[UInt64Array], groups: Matrix[Int64Array]) -> Int64Array:
    """For each group of rows of a table of bit sets, the size of their intersection."""
    sizes = np.zeros(len(groups), np.int64)
    common = np.empty(sets.shape[1], np.uint64)
    for number, group in enumerate(groups):
        first = sets[group[0]]
        last = sets[group[-1]]
        for chunk in range(len(common)):
            common[chunk] = first[chunk] & last[chunk]
        for member in group[1:-1]:
            # A short group is padded with copies of its last member.
            if member != group[-1]:
                for chunk in range(len(common)):
                    common[chunk] &= sets[member, chunk]
        size = 0
        for chunk in range(len(common)):
            size += _population_count(common[chunk])
        sizes[number] = size
    return sizes


@inline
def _population_count(bits: int) -> int:
    """How many bits are set. The compiler knows this idiom, and makes one instruction of it."""
    bits -= (bits >> unsigned(1)) & unsigned(0x5555555555555555)
    pairs = unsigned(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> unsigned(2)) & pairs)
    bits = (bits + (bits >> unsigned(4))) & unsigned(0x0F0F0F0F0F0F0F0F)
    return signed((bits * unsigned(0x0101010101010101)) >> unsigned(56))
