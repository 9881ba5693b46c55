"""The documents that a search would return if k had no limit. None of them is scored."""

from collections.abc import Iterable, Sequence

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ir_lm.arrays import BoolArray, Int64Array, Matrix, UInt8Array, UInt32Array, UInt64Array
from ir_lm.jit import Bundle, borrow, inline, kernel, part, signed, unsigned
from ir_lm.jit.intrinsics import count_ones
from ir_lm.ranking.matches.counts import count_by
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.sets import NOTHING, by_segment
from ir_lm.ranking.topk.inputs import SegmentFilter
from ir_lm.storage.addresses import NO_ADDRESS, address_of, document_of, segment_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.metadata.values import Scalar
from ir_lm.storage.segment.postings.layout import (
    Postings,
    block_span,
    first_sparse_posting,
    offset_of,
    term_span,
)

_WORD_BITS = 64

_MOST_LISTED = 1 / 16
"""With more postings than this for each document, matches are listed faster from their bits."""

_LISTED_AT_ONCE = 4
"""How many of a word's bits are listed without a test. Most words have no more that are set."""


class MatchSet:
    """Some of a snapshot's documents. It holds none of the snapshot's files.

    For each segment it has a bit for each document, lowest first, padded to whole words. A million
    documents then fit in the processor's cache.
    """

    def __init__(self, snapshot: Snapshot, listed: Iterable[Int64Array] = ()) -> None:
        """Start with the documents at the addresses in each of these arrays."""
        words = [segment.size // _WORD_BITS + 1 for segment in snapshot.segments]
        self._bits = [np.zeros(count, np.uint64).view(np.uint8) for count in words]
        for addresses in listed:
            for bits, documents in zip(self._bits, by_segment(addresses, len(words)), strict=True):
                _mark_documents(documents, bits)
        self._numbers: list[UInt32Array] | None = None
        """For each segment, the numbers of its documents in any order, if they have been listed."""

    @classmethod
    def of(cls, snapshot: Snapshot, addresses: Int64Array) -> "MatchSet":
        """The documents at these addresses."""
        return cls(snapshot, [addresses])

    @classmethod
    def holding(cls, snapshot: Snapshot, terms: Sequence[Int64Array]) -> "MatchSet":
        """The documents, live or dead, with any of the terms that are listed for their segment."""
        matches = cls(snapshot)
        for segment, (bits, own) in enumerate(zip(matches._bits, terms, strict=True)):
            # The kernel reads only this segment's column.
            numbers = np.empty((len(own), segment + 1), np.int64)
            numbers[:, segment] = own
            _mark_postings(snapshot.postings, segment, numbers, bits, False)
        return matches

    @classmethod
    def found_by(cls, function: ScoringFunction) -> "MatchSet":
        """The documents that pass its filter and have a word, match a clause or were rescued.

        A document model, such as that of the neighbours, rescues those that it changes. A blend
        has candidates of its own.
        """
        snapshot = function.scorer.snapshot
        if function.blend:
            return cls.of(snapshot, function.blend.candidates)._admitted_by(function)
        listed = function.listed
        matches = cls(snapshot, listed)
        terms = function.finding_terms
        if len(terms.df):
            numbers = np.ascontiguousarray(terms.numbers)
            postings = sum(terms.df.tolist())
            lists = not listed and postings <= _MOST_LISTED * snapshot.statistics.documents
            marked = [
                _mark_postings(snapshot.postings, segment, numbers, bits, lists)
                for segment, bits in enumerate(matches._bits)
            ]
            if lists:
                matches._numbers = marked
        return matches._admitted_by(function)

    @classmethod
    def passing(cls, function: ScoringFunction) -> "MatchSet":
        """Every document that passes its filter."""
        snapshot = function.scorer.snapshot
        matches = cls(snapshot)
        for bits, segment in zip(matches._bits, snapshot.segments, strict=True):
            whole_bytes, rest = divmod(segment.size, 8)
            bits[:whole_bytes] = 0xFF
            bits[whole_bytes] = (1 << rest) - 1
        return matches._admitted_by(function)

    @property
    def size(self) -> int:
        """How many documents it has."""
        if self._numbers is None:
            return sum(_count_bits(bits.view(np.uint64)) for bits in self._bits)
        return sum(map(len, self._numbers))

    def addresses(self) -> Int64Array:
        """Its documents, in order."""
        parts = [documents.astype(np.int64) for documents in self._in_order()]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate([NOTHING, *map(address_of, range(len(parts)), parts)])

    def has(self, snapshot: Snapshot, addresses: Int64Array) -> BoolArray:
        """Whether it has each of these documents."""
        byte_addresses = address_of(segment_of(addresses), document_of(addresses) >> 3)
        bits = snapshot.gather(byte_addresses, self._bits) >> (addresses & 7)
        return (bits & 1).astype(np.bool_)

    def documents(self, snapshot: Snapshot) -> "MatchSet":
        """For a set of passages, their whole documents, each as its first passage."""
        return MatchSet.of(snapshot, snapshot.first_passages(self.addresses()))

    def count_by(self, snapshot: Snapshot, key: str, most: int | None = None) -> dict[Scalar, int]:
        """How many of its documents have each value of a key, the commonest first."""
        if self._numbers is None:
            self._numbers = self._in_order()
        return count_by(snapshot, key, self._numbers, most)

    def _in_order(self) -> list[UInt32Array]:
        """For each segment, the numbers of its documents, in order."""
        all_words = (bits.view(np.uint64) for bits in self._bits)
        return [_list_bits(words, _count_bits(words)) for words in all_words]

    def _admitted_by(self, function: ScoringFunction) -> "MatchSet":
        document_filter = function.document_filter
        if document_filter.is_narrowed or document_filter.snapshot.has_deletions:
            for segment, bits in enumerate(self._bits):
                _clear_excluded(document_filter.bundle, segment, bits)
            self._numbers = None
        if function.skipped != NO_ADDRESS:
            byte, bit = divmod(document_of(function.skipped), 8)
            self._bits[segment_of(function.skipped)][byte] &= 0xFF ^ (1 << bit)
            self._numbers = None
        return self


def count_holders(snapshot: Snapshot, segments: Iterable[int], numbers: Int64Array) -> int:
    """How many live documents of these segments have any of some rows of `Terms.numbers`."""
    count = 0
    for number in segments:
        segment = snapshot.segments[number]
        words = np.zeros(segment.size // _WORD_BITS + 1, np.uint64)
        bits = words.view(np.uint8)
        _mark_postings(snapshot.postings, number, numbers, bits, False)
        if segment.live < segment.size:
            dead = np.packbits(segment.dead, bitorder="little")
            bits[: len(dead)] &= ~dead
        count += _count_bits(words)
    return count


@inline
def _mark(bits: UInt8Array, document: int) -> None:
    """Set a document's bit."""
    bits[unsigned(document >> 3)] |= 1 << (document & 7)


@inline
def _mark_and_list(bits: UInt8Array, document: int, numbers: UInt32Array, count: int) -> int:
    """Mark a document, and list it if it is new and there is a list. Returns the new count."""
    if len(numbers):
        # Written always and kept only if it is new, as a branch would be mispredicted.
        numbers[unsigned(count)] = document
        was_marked = (bits[unsigned(document >> 3)] >> (document & 7)) & 1
        count += 1 - signed(was_marked)
    _mark(bits, document)
    return count


@kernel
def _mark_documents(documents: Int64Array, bits: UInt8Array) -> None:
    """Mark each of these documents."""
    for document in documents:
        _mark(bits, document)


@kernel
def _mark_postings(
    bundle: Bundle[Postings],
    segment: int,
    term_numbers: Matrix[Int64Array],
    bits: UInt8Array,
    lists: bool,
) -> UInt32Array:
    """Mark each of a segment's documents that holds a term, given the rows of `Terms.numbers`.

    If it `lists`, it returns those that were not marked before.
    """
    index = borrow(bundle, segment, Postings)
    postings = 0
    for term in term_numbers[:, segment]:
        if term >= 0:
            start, stop = term_span(index, term)
            postings += stop - start
    numbers = np.empty(postings if lists else 0, np.uint32)
    count = 0
    for row in range(len(term_numbers)):
        term = term_numbers[row, segment]
        if term >= index.dense_terms:
            start, stop = term_span(index, term)
            first_sparse = first_sparse_posting(index)
            for position in range(start, stop):
                block = signed(index.posting_blocks[unsigned(position - first_sparse)])
                offset = signed(offset_of(index, index.postings[unsigned(position)]))
                count = _mark_and_list(bits, (block << index.offset_bits) | offset, numbers, count)
        elif term >= 0:
            for block in range(index.blocks):
                start, stop = block_span(index, term, block)
                for posting in part(index.postings, start, stop):
                    document = (block << index.offset_bits) | signed(offset_of(index, posting))
                    count = _mark_and_list(bits, document, numbers, count)
    return numbers[:count]


@kernel
def _clear_excluded(bundle: Bundle[SegmentFilter], segment: int, bits: UInt8Array) -> None:
    """Clear the bit of each document that a filter excludes."""
    excluded = borrow(bundle, segment, SegmentFilter).excluded
    for byte in range(len(excluded)):
        bits[byte] &= ~excluded[byte]


@kernel
def _count_bits(words: UInt64Array) -> int:
    """How many bits are set."""
    count = 0
    for word in words:
        count += count_ones(word)
    return count


@kernel
def _list_bits(words: UInt64Array, count: int) -> UInt32Array:
    """The numbers of the bits that are set, of which there are `count`.

    A test after each bit would be mispredicted at every word. So a few are written whether or not
    the word has so many, and the next word's overwrite those that are too many.
    """
    numbers = np.empty(count + _LISTED_AT_ONCE, np.uint32)
    is_sparse = count * _LISTED_AT_ONCE < len(words)
    end = 0
    for place in range(len(words)):
        word = signed(words[place])
        if is_sparse and not word:
            continue
        written = end
        end += count_ones(words[place])
        while True:
            for step in range(_LISTED_AT_ONCE):
                numbers[unsigned(written + step)] = place * _WORD_BITS + trailing_zeros(word)
                word &= word - 1
            written += _LISTED_AT_ONCE
            if written >= end:
                break
    return numbers[:count]
