"""The documents that a search would return if k had no limit. None of them is scored."""

from functools import cached_property

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ir_lm.arrays import BoolArray, Int64Array, UInt32Array, UInt64Array
from ir_lm.errors import ParameterError
from ir_lm.jit import Bundle, borrow, kernel, part, signed, unsigned
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.sets import NOTHING, by_segment
from ir_lm.storage.addresses import NO_ADDRESS, address_of
from ir_lm.storage.reader.keys import keyed_segments
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.value_table import value_table
from ir_lm.storage.segment.metadata.values import Scalar
from ir_lm.storage.segment.postings.layout import (
    Postings,
    block_span,
    first_sparse_posting,
    offset_of,
    term_span,
)

_WORD_BITS = 64


class MatchSet:
    """Some of a snapshot's documents, as a mask for each segment. It holds none of its files."""

    def __init__(self, masks: list[BoolArray]) -> None:
        self.masks = masks

    @classmethod
    def of(cls, snapshot: Snapshot, addresses: Int64Array) -> "MatchSet":
        """The documents at these addresses."""
        matches = cls([np.zeros(segment.size, np.bool_) for segment in snapshot.segments])
        matches._mark(addresses, is_match=True)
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
        matches = cls.of(snapshot, NOTHING)
        if function.bag.words:
            numbers = np.ascontiguousarray(function.bag.terms.numbers.T)
            for segment, mask in enumerate(matches.masks):
                _mark_postings(snapshot.postings, segment, numbers[segment], mask)
        for clause in function.clauses:
            matches._mark(clause.belief.addresses, is_match=True)
        model = function.document_model
        while model is not None:
            if model.changed is not None:
                matches._mark(model.changed, is_match=True)
            model = model.inner
        return matches._admitted_by(function)

    @classmethod
    def passing(cls, function: ScoringFunction) -> "MatchSet":
        """Every document that passes its filter."""
        segments = function.scorer.snapshot.segments
        return cls([np.ones(segment.size, np.bool_) for segment in segments])._admitted_by(function)

    @cached_property
    def size(self) -> int:
        """How many documents it has."""
        return sum(int(np.count_nonzero(mask)) for mask in self.masks)

    def addresses(self) -> Int64Array:
        """Its documents, in order."""
        if len(self.masks) == 1:
            return np.flatnonzero(self.masks[0])
        parts = [address_of(number, np.flatnonzero(mask)) for number, mask in enumerate(self.masks)]
        return np.concatenate([NOTHING, *parts])

    def documents(self, snapshot: Snapshot) -> "MatchSet":
        """For a set of passages, their whole documents, each as its first passage."""
        return MatchSet.of(snapshot, snapshot.first_passages(self.addresses()))

    def count_by(self, snapshot: Snapshot, key: str) -> dict[Scalar, int]:
        """How many of its documents have each value of a key: the commonest first, then by text."""
        if not isinstance(key, str):
            raise ParameterError(f"a key is a text, such as 'year', and not {key!r:.60}")
        counts: dict[str, int] = {}
        values: dict[str, Scalar] = {}
        for keyed, bits in zip(
            keyed_segments(snapshot, key, "counting by"), self._bits, strict=True
        ):
            table = value_table(keyed)
            by_code = np.zeros(len(table.texts), np.int64)
            _count_codes(bits, table.starts, table.codes, by_code)
            found = np.flatnonzero(by_code)
            for code, count in zip(found.tolist(), by_code[found].tolist(), strict=True):
                text = table.texts[code]
                counts[text] = counts.get(text, 0) + count
                if isinstance(values.get(text, text), str):
                    values[text] = table.values[code]
        for boolean, number in (("true", "1"), ("false", "0")):
            if boolean in values and number in values:
                values[boolean] = boolean  # A dict would take True for 1.
        in_order = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
        return {values[text]: counts[text] for text in in_order}

    @cached_property
    def _bits(self) -> list[UInt64Array]:
        """The masks with a bit for each document, so that a kernel can step from match to match."""
        words = [np.zeros(len(mask) // _WORD_BITS + 1, np.uint64) for mask in self.masks]
        for mask, bits in zip(self.masks, words, strict=True):
            packed = np.packbits(mask, bitorder="little")
            bits.view(np.uint8)[: len(packed)] = packed
        return words

    def _mark(self, addresses: Int64Array, *, is_match: bool) -> None:
        for mask, documents in zip(self.masks, by_segment(addresses, len(self.masks)), strict=True):
            mask[documents] = is_match

    def _admitted_by(self, function: ScoringFunction) -> "MatchSet":
        document_filter = function.document_filter
        if document_filter.is_narrowed or document_filter.snapshot.has_deletions:
            for mask, excluded in zip(self.masks, document_filter.excluded, strict=True):
                # True > False. `& ~` would make a copy, which takes several times as long.
                np.greater(mask, excluded, out=mask)
        if function.skipped != NO_ADDRESS:
            self._mark(np.array([function.skipped]), is_match=False)
        return self


@kernel
def _mark_postings(
    bundle: Bundle[Postings], segment: int, terms: Int64Array, mask: BoolArray
) -> None:
    """Mark each of a segment's documents that holds one of the terms. An absent term is -1."""
    index = borrow(bundle, segment, Postings)
    for term in terms:
        if term >= index.dense_terms:
            start, stop = term_span(index, term)
            first_sparse = first_sparse_posting(index)
            for position in range(start, stop):
                block = signed(index.posting_blocks[unsigned(position - first_sparse)])
                offset = offset_of(index, index.postings[unsigned(position)])
                mask[unsigned(block << index.offset_bits) + offset] = True
        elif term >= 0:
            for block in range(index.blocks):
                start, stop = block_span(index, term, block)
                first = unsigned(block << index.offset_bits)
                for posting in part(index.postings, start, stop):
                    mask[first + offset_of(index, posting)] = True


@kernel
def _count_codes(
    bits: UInt64Array, starts: UInt32Array, codes: UInt32Array, counts: Int64Array
) -> None:
    """Count the codes of each document whose bit is set."""
    for number in range(len(bits)):
        word = signed(bits[number])
        while word:
            document = number * _WORD_BITS + trailing_zeros(word)
            word &= word - 1
            entry = signed(starts[unsigned(document)])
            stop = signed(starts[unsigned(document + 1)])
            # A `for` loop would be unrolled, which is slow for the usual one value.
            while entry < stop:
                counts[codes[unsigned(entry)]] += 1
                entry += 1
