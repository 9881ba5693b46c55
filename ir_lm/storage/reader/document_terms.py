"""The term counts of a few documents, as a sparse matrix over the terms that they use.

The matrix is in compressed rows. The documents "tide tide moon" and "moon sun" give

    words     tide, moon, sun
    starts    0, 2, 4
    columns   0, 1, 1, 2
    counts    2, 1, 1, 1
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ir_lm.analysis.tokens import term_of
from ir_lm.arrays import Float64Array, Int64Array, UInt32Array
from ir_lm.jit import Bundle, inline, kernel, signed, unsigned
from ir_lm.storage.addresses import address_of, document_of, segment_of
from ir_lm.storage.limits import MAX_INT32, check_limit
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.positions import ForwardIndex, borrow_document, prefetch_documents
from ir_lm.storage.segment.token_codes import token_at
from ir_lm.strings import Interner, Strings
from ir_lm.strings.lookup import ABSENT
from ir_lm.strings.packed import HASH_MULTIPLIER

_GAP_TERM = 0


class _ColumnTable(NamedTuple):
    """A hash table that gives each term a column as it is met.

    Segments number their terms apart, so a term's *key* joins its segment and its number there,
    just as an address does for a document.
    """

    slots: UInt32Array
    """A column plus one, or 0 if free. Its size is a power of two."""
    keys: Int64Array
    """By column."""
    last_entries: Int64Array
    """By column: its latest entry in the matrix."""


class DocumentTerms:
    """The counts of the documents at some addresses, which are its rows in that order.

    The terms in `without` are passed over, as if neither the documents nor the collection had them.

    Attributes
    ----------
    starts
        Row i has the entries `starts[i] : starts[i + 1]`.
    columns, counts
        The column and the count of each entry.
    collection_length
        |C|, the number of tokens in the whole collection.
    collection_size
        N, the number of its documents.
    """

    def __init__(
        self, snapshot: Snapshot, addresses: Int64Array, without: Terms | None = None
    ) -> None:
        self._snapshot = snapshot
        self.collection_length = snapshot.statistics.tokens
        self.collection_size = snapshot.statistics.documents
        passed_over = np.empty(0, np.int64)
        if without is not None:
            self.collection_length -= int(without.cf.sum())
            rows, segments = np.nonzero(without.numbers != ABSENT)
            passed_over = address_of(segments, without.numbers[rows, segments])
        _, distinct = snapshot.sizes(addresses)
        entries = int(distinct.sum()) + len(passed_over)
        check_limit(entries, MAX_INT32, "term counts at once", "use fewer documents")
        table = _ColumnTable(
            slots=np.zeros(2 << entries.bit_length(), np.uint32),
            keys=np.empty(entries, np.int64),
            last_entries=np.empty(entries, np.int64),
        )
        self.starts = np.zeros(len(addresses) + 1, np.int64)
        counts = np.empty(entries, np.int64)
        columns = np.empty(entries, np.int64)
        key_count = _count_terms(
            snapshot.forward_index, addresses, passed_over, table, self.starts, columns, counts
        )
        self.counts = counts[: self.starts[-1]]
        self.columns: Int64Array = columns[: self.starts[-1]]
        self._keys = table.keys[len(passed_over) : key_count]
        # In one segment a key is its term's number, so no word needs to be spelt or looked up.
        if len(snapshot.segments) != 1:
            self.words, column_of_key = self._spell(self._keys)
            self.columns = column_of_key[self.columns]

    @cached_property
    def words(self) -> Strings:
        """The term of each column."""
        return self._snapshot.segments[0].terms.strings.take(self._keys)

    @cached_property
    def terms(self) -> Terms:
        """Each column's term as the index knows it, with its df and cf."""
        if len(self._snapshot.segments) != 1:
            return self._snapshot.look_up(self.words)
        frequencies = self._snapshot.segments[0].frequencies.take(self._keys, axis=0)
        df, cf = np.ascontiguousarray(frequencies.T, np.int64)
        return Terms(self._keys.reshape(-1, 1), df, cf)

    @cached_property
    def common(self) -> Float64Array:
        """Each column's cf / |C|."""
        return self.terms.cf / self.collection_length

    @cached_property
    def rows(self) -> Int64Array:
        """The row of each entry."""
        sizes = self.starts[1:] - self.starts[:-1]
        return np.arange(len(sizes)).repeat(sizes)

    def _spell(self, keys: Int64Array) -> tuple[Strings, Int64Array]:
        """The distinct words, and each key's number among them."""
        segments = self._snapshot.segments
        words = Interner(len(keys))
        numbers = np.empty(len(keys), np.int64)
        segment_of_key = segment_of(keys)
        for segment in np.bincount(segment_of_key).nonzero()[0].tolist():
            chosen = (segment_of_key == segment).nonzero()[0]
            term_numbers = document_of(keys[chosen])
            numbers[chosen] = words.add(segments[segment].terms.strings.take(term_numbers))
        return words.strings(), numbers


@inline
def _slot_of(table: _ColumnTable, key: int) -> int:
    """The slot that holds the key, or else the free one that should."""
    mask = len(table.slots) - 1
    slot = signed((unsigned(key) * HASH_MULTIPLIER) >> unsigned(32)) & mask
    while table.slots[slot] and table.keys[table.slots[slot] - 1] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def _count_terms(
    forward: Bundle[ForwardIndex],
    addresses: Int64Array,
    passed_over: Int64Array,
    table: _ColumnTable,
    starts: Int64Array,
    columns: Int64Array,
    counts: Int64Array,
) -> int:
    """Fill the matrix, with a column for each key. Returns how many keys there are.

    The keys that are passed over come first in the table, and the matrix has no columns for them.
    """
    key_count = 0
    for key in passed_over:
        table.keys[key_count] = key
        key_count += 1
        table.slots[_slot_of(table, key)] = key_count
    entries = 0
    for row in range(len(addresses)):
        prefetch_documents(forward, addresses, row)
        tokens, bounds = borrow_document(forward, addresses[row])
        segment = segment_of(addresses[row])
        for position in range(bounds[0], bounds[-1]):
            term = term_of(token_at(tokens, position))
            if term == _GAP_TERM:
                continue
            key = address_of(segment, term)
            slot = _slot_of(table, key)
            if table.slots[slot] == 0:
                table.keys[key_count] = key
                table.last_entries[key_count] = -1
                key_count += 1
                table.slots[slot] = key_count
            column = table.slots[slot] - 1
            if column < len(passed_over):
                continue
            if table.last_entries[column] < starts[row]:
                # Its first occurrence in this document.
                columns[entries] = column - len(passed_over)
                counts[entries] = 0
                table.last_entries[column] = entries
                entries += 1
            counts[table.last_entries[column]] += 1
        starts[row + 1] = entries
    return key_count
