"""The term counts of a few documents, as a sparse matrix over the terms that they use.

The matrix is in compressed rows. The documents "tide tide moon" and "moon sun" give

    words     tide, moon, sun
    starts    0, 2, 4
    columns   0, 1, 1, 2
    counts    2, 1, 1, 1
"""

from functools import cached_property

import numpy as np

from ir_lm.analysis.tokens import term_of
from ir_lm.arrays import Float64Array, Int64Array, Matrix
from ir_lm.jit import Bundle, kernel, part, signed, unsigned
from ir_lm.storage.addresses import address_of, document_of, segment_of
from ir_lm.storage.limits import MAX_INT32, check_limit
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.term_table import TermTable, set_cells, term_table
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.positions import ForwardIndex, borrow_document, prefetch_documents
from ir_lm.storage.segment.token_codes import token_at
from ir_lm.strings import Interner, Strings

# A term's cell in the table is 0 until it is met, and then its column plus `_FIRST_COLUMN`.
_PASSED_OVER = 1
_FIRST_COLUMN = 2


class DocumentTerms:
    """The counts of the documents at some addresses, which are its rows in that order.

    The terms in `without` are passed over, as if neither the documents nor the collection had them.

    Attributes
    ----------
    starts
        Row i has the entries `starts[i] : starts[i + 1]`.
    lengths
        The sum of each row's counts.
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
        # The gap that a stop word leaves is term 0 of every segment.
        passed_over = np.zeros((1, len(snapshot.segments)), np.int64)
        if without is not None and len(without.cf):
            self.collection_length -= int(without.cf.sum())
            passed_over = np.concatenate([passed_over, without.numbers])
        _, distinct = snapshot.sizes(addresses)
        entries = int(distinct.sum())
        check_limit(entries, MAX_INT32 - 1, "term counts at once", "use fewer documents")
        self.starts, self.lengths, self.columns, self.counts, self._keys = _count_terms(
            snapshot.forward_index, addresses, passed_over, term_table(snapshot), entries
        )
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

    def words_of(self, columns: Int64Array) -> list[str]:
        """The terms of some columns, without spelling out all the others."""
        if len(self._snapshot.segments) != 1:
            return self.words.take(columns).tolist()
        return self._snapshot.segments[0].terms.strings.take(self._keys[columns]).tolist()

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


@kernel
def _count_terms(
    forward: Bundle[ForwardIndex],
    addresses: Int64Array,
    passed_over: Matrix[Int64Array],
    table: TermTable,
    most_entries: int,
) -> tuple[Int64Array, Int64Array, Int64Array, Int64Array, Int64Array]:
    """The matrix's starts, lengths, columns and counts, and the *key* of each column.

    Segments number their terms apart, so a key joins a term's segment and its number there, just as
    an address does for a document. `passed_over` has rows of `Terms.numbers`.

    Whether a term is new, or new to its document, cannot be predicted. So everything is written as
    if it were, and kept only if it is. The terms passed over all share one spare entry.
    """
    spare = most_entries + 1
    starts = np.zeros(len(addresses) + 1, np.int64)
    lengths = np.empty(len(addresses), np.int64)
    columns = np.empty(spare + 1, np.int64)
    counts = np.empty(spare + 1, np.int64)
    keys = np.empty(spare, np.int64)
    # By cell value: the latest entry of that column.
    last_entries = np.empty(spare + _FIRST_COLUMN, np.int32)
    last_entries[0] = -1
    last_entries[_PASSED_OVER] = spare
    for row in range(len(passed_over)):
        set_cells(table, passed_over, row, _PASSED_OVER)

    key_count = 0
    entries = 0
    for row in range(len(addresses)):
        prefetch_documents(forward, addresses, row)
        tokens, bounds = borrow_document(forward, addresses[row])
        segment = segment_of(addresses[row])
        cells = part(table.cells, table.firsts[segment], table.firsts[segment + 1])
        first_entry = entries
        counts[spare] = 0
        for position in range(signed(bounds[0]), signed(bounds[-1])):
            term = term_of(token_at(tokens, position))
            cell = signed(cells[unsigned(term)])
            last_entry = signed(last_entries[unsigned(cell)])

            is_new = signed(cell == 0)
            keys[unsigned(key_count)] = address_of(segment, term)
            cell += -is_new & (key_count + _FIRST_COLUMN)
            cells[unsigned(term)] = cell
            key_count += is_new

            is_first = signed(last_entry < first_entry)
            columns[unsigned(entries)] = cell - _FIRST_COLUMN
            counts[unsigned(entries)] = 0
            entry = last_entry + (-is_first & (entries - last_entry))
            counts[unsigned(entry)] += 1
            last_entries[unsigned(cell)] = entry
            entries += is_first
        starts[row + 1] = entries
        lengths[row] = signed(bounds[-1]) - signed(bounds[0]) - counts[spare]

    for key in keys[:key_count]:
        table.cells[table.firsts[segment_of(key)] + document_of(key)] = 0
    for row in range(len(passed_over)):
        set_cells(table, passed_over, row, 0)
    return starts, lengths, columns[:entries], counts[:entries], keys[:key_count]
