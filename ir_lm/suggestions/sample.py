"""Reading a bounded sample of an index, so that a suggestion costs the same at any size."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ir_lm.arrays import Array
from ir_lm.jit import kernel
from ir_lm.records import as_string
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.fields import in_column_order
from ir_lm.storage.segment.positions import borrow_document, prefetch_documents
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT

STOP_WORD = 0
"""The number of every stop word."""

_HEAD_BYTES = 8
_CHARACTERS_PER_DOCUMENT = 2000


class _Tables(NamedTuple):
    heads: Array
    """The first bytes of each term, as one integer."""
    lots: list[Array]
    """For each document, a number in [0, 1) that comes from its id alone."""


_TABLES = WeakKeyDictionary[Snapshot, _Tables]()


class Evidence:
    """Terms are numbered as in the snapshot's vocabulary."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.vocabulary = snapshot, snapshot.vocabulary
        if snapshot not in _TABLES:
            blob, starts = self.vocabulary.terms.blob, self.vocabulary.terms.starts
            heads = sliding_window_view(blob, _HEAD_BYTES)[starts[:-1]].view(">u8")[:, 0]
            lots = [(each.ids.strings.hashes() >> 11) / 2**53 for each in snapshot.segments]
            _TABLES[snapshot] = _Tables(heads.astype(np.uint64), lots)
        self._tables = _TABLES[snapshot]

    def numbers(self, terms: Sequence[str]) -> Array:
        """Each number: STOP_WORD for an empty term, and ABSENT if no live document has it."""
        local = self.snapshot.look_up(Strings.of(terms)).numbers
        numbers = np.array([ABSENT if term else STOP_WORD for term in terms], np.int64)
        for column, renumbered in zip(local.T, self.vocabulary.numbers, strict=True):
            numbers[column != ABSENT] = renumbered[column[column != ABSENT]]
        return numbers

    def starting_with(self, prefix: str) -> Array:
        wanted, heads = prefix.encode(), self._tables.heads
        low, high = (int.from_bytes(wanted[:8].ljust(8, fill)) for fill in (b"\0", b"\xff"))
        terms = np.flatnonzero((heads >= low) & (heads <= high))
        terms = terms[self.vocabulary.df[terms] > 0]
        if len(wanted) <= _HEAD_BYTES:
            return terms
        return terms[[each.startswith(prefix) for each in self.spell(terms)]]

    def spell(self, terms: Array) -> list[str]:
        return self.vocabulary.terms.take(terms).tolist()

    def commonest(self, terms: Array, n: int) -> Array:
        df = self.vocabulary.df[terms]
        if len(terms) > n:
            terms = terms[df >= np.partition(df, -n)[-n]]
        return terms[np.lexsort((np.array(self.spell(terms), str), -self.vocabulary.df[terms]))[:n]]

    def holders(self, terms: Array) -> list[Array]:
        """For each term, the addresses of the live documents that hold it, in order."""
        rows = self.snapshot.look_up(self.vocabulary.terms.take(terms)).numbers
        return [self.snapshot.term_postings(row)[0] for row in rows]

    def holding_all(self, terms: Array, addresses: Array) -> Array:
        """Those of these documents that hold every one of the terms."""
        numbers = self.snapshot.look_up(self.vocabulary.terms.take(terms)).numbers
        for at in range(len(terms)):
            addresses = addresses[self.snapshot.term_counts(numbers[at : at + 1], addresses)[0] > 0]
        return addresses

    def everything(self) -> Array:
        segments = enumerate(self.snapshot.segments)
        return np.concatenate([at << 32 | np.flatnonzero(~each.dead) for at, each in segments])

    def lots(self, addresses: Array) -> Array:
        return self.snapshot.gather(addresses, self._tables.lots)

    def sample(self, addresses: Array, lots: Array, tokens: int) -> Array:
        """The documents with the lowest lots that hold about this many terms, lowest first."""
        most = int(tokens / max(self.snapshot.statistics.average_length, 8)) + 1
        first = np.argpartition(lots, most)[:most] if len(lots) > most else np.arange(len(lots))
        addresses = addresses[first[np.argsort(lots[first])]]
        return addresses[: np.searchsorted(self.snapshot.sizes(addresses)[0].cumsum(), tokens) + 1]

    def tokens(self, addresses: Array) -> tuple[Array, Array]:
        """The documents' terms end to end, and for each the place of its document in the list."""
        local, owners = _copy_tokens(self.snapshot.forward, addresses)
        if len(self.snapshot.segments) == 1:
            return local, owners
        return self.snapshot.gather(
            addresses[owners] >> 32 << 32 | local, self.vocabulary.numbers
        ), owners

    def texts(self, addresses: Array, most: int) -> Iterator[str]:
        """The text of the first documents; of fewer than `most` if they are long.

        A blank line parts the fields, so that no phrase runs from one into the next.
        """
        room = most * _CHARACTERS_PER_DOCUMENT
        for address in addresses[:most].tolist():
            fields = self.snapshot.document(address).fields
            text = "\n\n".join(as_string(fields[name]) for name in in_column_order(fields))
            yield text
            if (room := room - len(text)) < 0:
                return


@kernel
def _copy_tokens(forward: Array, addresses: Array) -> tuple[Array, Array]:
    size = 0
    for address in addresses:
        bounds = borrow_document(forward, address)[1]
        size += len(range(bounds[0], bounds[-1]))
    copied, owners, size = np.empty(size, np.int32), np.empty(size, np.int32), 0
    for owner in range(len(addresses)):
        prefetch_documents(forward, addresses, owner)
        tokens, bounds = borrow_document(forward, addresses[owner])
        for position in range(bounds[0], bounds[-1]):
            copied[size], owners[size], size = tokens[position], owner, size + 1
    return copied, owners
