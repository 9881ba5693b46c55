"""Each document's terms in order. They give its model, its positions and its fields."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import (
    Array,
    UInt32Array,
    frozen,
)
from ir_lm.jit import borrow, inline, kernel, part, prefetch
from ir_lm.storage.segment.component import Component
from ir_lm.storage.segment.fields import align_fields, arrange
from ir_lm.storage.segment.postings.layout import Postings, decode


class Positions(NamedTuple):
    """A segment's `Forward`, as kernels borrow it."""

    tokens: UInt32Array
    bounds: UInt32Array
    width: int


ForwardIndex = Positions


class Forward(NamedTuple):
    tokens: Array
    """Term numbers, with 0 where a stop word stood."""
    bounds: Array
    """A row for each document: where each field starts, and where the last one stops."""

    def bundled(self) -> Positions:
        return Positions(self.tokens, self.bounds.ravel(), self.bounds.shape[1])

    def folded(self, columns: Sequence[str]) -> "Forward":
        """A copy with one column for each of these names, which may repeat, in the usual order."""
        names, (block,) = align_fields([(columns, np.diff(self.bounds))])
        tokens = self.tokens.copy()
        bounds = np.zeros((len(self.bounds), len(names) + 1), np.uint32)
        arrange(tokens, block, self.bounds[:, 0], bounds)
        return Forward(frozen(tokens), frozen(bounds))


@inline
def borrow_document(bundle: Array, address: Any) -> tuple[Array, Array]:
    """From a bundle of every segment's `Forward`: its segment's tokens, and its own bounds."""
    tokens, bounds, width = borrow(bundle, address >> 32, Positions)
    document = address & 0xFFFFFFFF
    return tokens, part(bounds, document * width, (document + 1) * width)


@inline
def prefetch_documents(bundle: Array, addresses: Array, current: int) -> None:
    """Hide the two cache misses that each of the next documents would cost."""
    last = len(addresses) - 1
    prefetch(borrow_document(bundle, addresses[min(current + 16, last)])[1], 0)
    tokens, bounds = borrow_document(bundle, addresses[min(current + 8, last)])
    for line in range(4):
        prefetch(tokens, bounds[0] + 16 * line)


def derive_forward(postings: Array, terms: int, lengths: Array) -> Forward:
    """The terms of a minimal segment's documents, in no meaningful order."""
    stops = np.cumsum(lengths)
    bounds = np.column_stack([stops - lengths, stops]).astype(np.uint32)
    tokens = np.empty(stops[-1], np.uint32)
    documents, counts = np.empty((2, len(lengths)), np.int64)
    _spread(postings, terms, documents, counts, stops - lengths, tokens)
    return Forward(frozen(tokens), frozen(bounds))


@kernel
def _spread(
    bundle: Array, terms: int, documents: Array, counts: Array, cursors: Array, tokens: Array
) -> None:
    index = borrow(bundle, 0, Postings)
    for term in range(terms):
        for at in range(decode(index, term, documents, counts)):
            start = cursors[documents[at]]
            for position in range(start, start + counts[at]):
                tokens[position] = term
            cursors[documents[at]] += counts[at]


@kernel
def copy_tokens(tokens: Array, bounds: Array, new_numbers: Array, target: Array) -> None:
    written = 0
    for document in range(len(bounds)):
        for position in range(bounds[document, 0], bounds[document, -1]):
            target[written] = new_numbers[tokens[position]]
            written += 1


POSITIONS = Component("positions")
