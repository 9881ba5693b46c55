"""The term counts of a few documents, as a sparse matrix over the terms that they use."""

from functools import cached_property
from typing import Any

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import kernel
from ir_lm.storage.limits import MAX_INT32, check_limit
from ir_lm.storage.reader.snapshot import DOCUMENT_BITS, Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.positions import borrow_document, prefetch_documents
from ir_lm.strings import Interner, Strings

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class DocumentTerms:
    """Document i has the entries `starts[i]:starts[i + 1]` of `columns` and `counts`."""

    def __init__(self, snapshot: Snapshot, addresses: Array) -> None:
        self._snapshot, self.collection_length = snapshot, snapshot.statistics.tokens
        most = int(snapshot.sizes(addresses)[1].sum())
        check_limit(most, MAX_INT32, "term counts at once", "use fewer documents")
        self.starts = np.zeros(len(addresses) + 1, np.int64)
        self.columns, self.counts, keys, last_entries = np.empty((4, most), np.int64)
        slots = np.zeros(2 << most.bit_length(), np.uint32)
        found = _count(
            snapshot.forward,
            addresses,
            slots,
            keys,
            last_entries,
            self.starts,
            self.columns,
            self.counts,
        )
        self.words, renumbered = self._spell(keys[:found])
        self.columns = renumbered[self.columns]

    @cached_property
    def terms(self) -> Terms:
        return self._snapshot.look_up(self.words)

    @cached_property
    def common(self) -> Array:
        """cf / |C| of each word."""
        return self.terms.cf / self.collection_length

    @cached_property
    def rows(self) -> Array:
        """The document of each entry."""
        return np.arange(len(self.starts) - 1).repeat(self.starts[1:] - self.starts[:-1])

    def _spell(self, keys: Array) -> tuple[Strings, Array]:
        """The words, and each key's number among them: segments number one word differently."""
        segments = self._snapshot.segments
        if len(segments) == 1:
            return segments[0].terms.strings.take(keys), np.arange(len(keys))
        interner, numbers, owners = Interner(len(keys)), np.empty(len(keys), np.int64), keys >> 32
        for number in np.bincount(owners).nonzero()[0].tolist():
            own = (owners == number).nonzero()[0]
            numbers[own] = interner.add(
                segments[number].terms.strings.take(keys[own] & DOCUMENT_BITS)
            )
        return interner.strings(), numbers


@kernel
def _count(
    forward: Array,
    addresses: Array,
    slots: Array,
    keys: Array,
    last_entries: Array,
    starts: Array,
    columns: Array,
    counts: Array,
) -> Any:
    """A key is a segment and a term's number there. `slots` hashes keys to columns plus one."""
    found = entries = 0
    for row in range(len(addresses)):
        prefetch_documents(forward, addresses, row)
        tokens, bounds = borrow_document(forward, addresses[row])
        for position in range(bounds[0], bounds[-1]):
            if tokens[position] == 0:
                continue
            key = addresses[row] & ~DOCUMENT_BITS | tokens[position]
            slot = np.int64(np.uint64(key) * _MULTIPLIER >> np.uint64(32)) & len(slots) - 1
            while slots[slot] and keys[slots[slot] - 1] != key:
                slot = slot + 1 & len(slots) - 1
            if slots[slot] == 0:
                keys[found], last_entries[found], slots[slot] = key, -1, found + 1
                found += 1
            column = slots[slot] - 1
            if last_entries[column] < starts[row]:
                columns[entries], counts[entries], last_entries[column] = column, 0, entries
                entries += 1
            counts[last_entries[column]] += 1
        starts[row + 1] = entries
    return found
