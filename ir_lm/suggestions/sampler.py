"""Reading a bounded sample of an index, so that a suggestion costs the same at any size.

A sample is the documents with the lowest *lots*, which `Segment.lots` hashes from their ids.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ir_lm.analysis import GAP
from ir_lm.arrays import BoolArray, Float64Array, Int32Array, Int64Array, UInt64Array
from ir_lm.jit import Bundle, kernel
from ir_lm.records import as_string
from ir_lm.storage.addresses import address_of, segment_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.fields import in_column_order
from ir_lm.storage.segment.positions import ForwardIndex, borrow_document, prefetch_documents
from ir_lm.storage.segment.token_codes import takes_position, token_at
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT

STOP_WORD = 0
"""The term number of every stop word."""

Tokens = NDArray[np.integer]
"""The term numbers of a text, in order. Their width depends on the number of segments."""

_HEAD_BYTES = 8
"""How much of each term fits in the one integer that a prefix is first compared with."""

_LEAST_AVERAGE_LENGTH = 8
"""Shorter documents count as this long, so that a sample never has very many."""

_CHARACTERS_PER_DOCUMENT = 2000
"""The average length above which fewer texts are read. More is slower on long documents."""


_WIDESPREAD_SHARE = 0.1
"""A function word in more of the documents has long postings, which narrow a search little."""


class _SamplingTables(NamedTuple):
    """What is worked out once for each snapshot."""

    heads: UInt64Array
    """The first bytes of each term, as a big-endian integer, which sorts as the bytes do."""
    function_terms: Int64Array
    """The numbers of the function words' terms, and `STOP_WORD`."""


_TABLES = WeakKeyDictionary[Snapshot, _SamplingTables]()


def _make_tables(snapshot: Snapshot, function_terms: frozenset[str]) -> _SamplingTables:
    terms = snapshot.vocabulary.terms
    first_bytes = sliding_window_view(terms.blob, _HEAD_BYTES)[terms.starts[:-1]]
    heads = first_bytes.view(">u8")[:, 0].astype(np.uint64)
    numbers = _term_numbers(snapshot, [GAP, *function_terms])
    return _SamplingTables(heads, numbers[numbers != ABSENT])


def _term_numbers(snapshot: Snapshot, terms: Sequence[str]) -> Int64Array:
    numbers = np.array([ABSENT if term else STOP_WORD for term in terms], np.int64)
    by_segment = snapshot.look_up(Strings.of(terms)).numbers.T
    for in_segment, to_vocabulary in zip(by_segment, snapshot.vocabulary.numbers, strict=True):
        is_found = in_segment != ABSENT
        numbers[is_found] = to_vocabulary[in_segment[is_found]]
    return numbers


class Sampler:
    """Finds terms and documents in a snapshot, and reads a sample of the documents.

    A term is given by its number in the snapshot's vocabulary, and a document by its address.
    """

    def __init__(self, snapshot: Snapshot, function_terms: frozenset[str]) -> None:
        if snapshot not in _TABLES:
            _TABLES[snapshot] = _make_tables(snapshot, function_terms)
        self._snapshot = snapshot
        self._vocabulary = snapshot.vocabulary
        self._tables = _TABLES[snapshot]

    def term_numbers(self, terms: Sequence[str]) -> Int64Array:
        """Each term's number: `STOP_WORD` if it is empty, and `ABSENT` if no document has it."""
        return _term_numbers(self._snapshot, terms)

    @property
    def function_terms(self) -> Int64Array:
        """The terms of the function words, and `STOP_WORD`."""
        return self._tables.function_terms

    def are_widespread(self, terms: Int64Array) -> BoolArray:
        """Whether each term is a stop word, or a function word too common to narrow a search."""
        most = _WIDESPREAD_SHARE * self._snapshot.statistics.documents
        is_common: BoolArray = (self.document_frequencies(terms) > most) | (terms == STOP_WORD)
        is_function_term: BoolArray = np.isin(terms, self.function_terms)
        return is_function_term & is_common

    def document_frequencies(self, terms: Int64Array) -> Int64Array:
        """How many live documents hold each term."""
        return self._vocabulary.df[terms]

    def terms_starting_with(self, prefix: str) -> Int64Array:
        """The terms of live documents that begin with the prefix."""
        encoded = prefix.encode()
        lowest = int.from_bytes(encoded[:_HEAD_BYTES].ljust(_HEAD_BYTES, b"\0"))
        highest = int.from_bytes(encoded[:_HEAD_BYTES].ljust(_HEAD_BYTES, b"\xff"))
        heads = self._tables.heads
        terms = np.flatnonzero((heads >= lowest) & (heads <= highest))
        terms = terms[self.document_frequencies(terms) > 0]
        if len(encoded) <= _HEAD_BYTES:
            return terms
        return terms[[spelling.startswith(prefix) for spelling in self._spell(terms)]]

    def commonest(self, terms: Int64Array, n: int) -> Int64Array:
        """The `n` of these terms that the most documents hold, with ties in alphabetical order."""
        if len(terms) > n:
            # Only the terms that can be among the first n need to be spelt and sorted.
            frequencies = self.document_frequencies(terms)
            terms = terms[frequencies >= np.partition(frequencies, -n)[-n]]
        spellings = np.array(self._spell(terms), str)
        order = np.lexsort((spellings, -self.document_frequencies(terms)))
        return terms[order[:n]]

    def holders(self, terms: Int64Array) -> list[Int64Array]:
        """For each term, the live documents that hold it, in the order of their addresses."""
        return [self._snapshot.term_postings(row)[0] for row in self._numbers_by_segment(terms)]

    def holders_of_all(self, terms: Int64Array) -> Int64Array:
        """The live documents that hold every one of the terms, of which there must be some."""
        # Only the rarest term's postings are read whole. The others are probed for its documents.
        terms = terms[np.argsort(self.document_frequencies(terms))]
        [addresses] = self.holders(terms[:1])
        for row in self._numbers_by_segment(terms[1:]):
            [counts] = self._snapshot.term_counts(row[np.newaxis], addresses)
            addresses = addresses[counts > 0]
        return addresses

    def all_documents(self) -> Int64Array:
        """Every live document."""
        return self._snapshot.live_addresses()

    def lots(self, addresses: Int64Array) -> Float64Array:
        """Each document's lot."""
        return self._snapshot.gather(
            addresses, [segment.lots for segment in self._snapshot.segments]
        )

    def sample(self, addresses: Int64Array, lots: Float64Array, tokens: int) -> Int64Array:
        """The documents with the lowest lots, lowest first, up to about this many tokens in all."""
        average_length = max(self._snapshot.statistics.average_length, _LEAST_AVERAGE_LENGTH)
        most = int(tokens / average_length) + 1
        lowest = np.argpartition(lots, most)[:most] if len(lots) > most else np.arange(len(lots))
        addresses = addresses[lowest[np.argsort(lots[lowest])]]
        # These documents may be longer than the average.
        lengths, _ = self._snapshot.sizes(addresses)
        return addresses[: np.searchsorted(lengths.cumsum(), tokens) + 1]

    def tokens(self, addresses: Int64Array) -> tuple[Tokens, Int32Array]:
        """The documents' terms end to end, and for each its owner: an index into `addresses`."""
        tokens, owners = _copy_tokens(self._snapshot.forward_index, addresses)
        if len(self._snapshot.segments) == 1:
            return tokens, owners
        # Each segment numbers its own terms. Such a number finds the vocabulary's when it takes the
        # place of the document's number in an address.
        in_segments = address_of(segment_of(addresses[owners]), tokens.astype(np.int64))
        return self._snapshot.gather(in_segments, self._vocabulary.numbers), owners

    def texts(self, addresses: Int64Array, most: int) -> Iterator[str]:
        """The text of the first documents; of fewer than `most` if they are long.

        A blank line parts the fields, so that no phrase runs from one into the next.
        """
        characters_left = most * _CHARACTERS_PER_DOCUMENT
        for address in addresses[:most].tolist():
            fields = self._snapshot.document(address).fields
            text = "\n\n".join(as_string(fields[name]) for name in in_column_order(fields))
            yield text
            characters_left -= len(text)
            if characters_left < 0:
                return

    def _spell(self, terms: Int64Array) -> list[str]:
        return self._vocabulary.terms.take(terms).tolist()

    def _numbers_by_segment(self, terms: Int64Array) -> Int64Array:
        """A row for each term, of its number in each segment."""
        return self._snapshot.look_up(self._vocabulary.terms.take(terms)).numbers


@kernel
def _copy_tokens(
    forward: Bundle[ForwardIndex], addresses: Int64Array
) -> tuple[Int32Array, Int32Array]:
    """The documents' terms end to end, as their own segments number them, and each one's owner."""
    total = 0
    for address in addresses:
        _, bounds = borrow_document(forward, address)
        total += len(range(bounds[0], bounds[-1]))

    copied = np.empty(total, np.int32)
    owners = np.empty(total, np.int32)
    written = 0
    for owner in range(len(addresses)):
        prefetch_documents(forward, addresses, owner)
        tokens, bounds = borrow_document(forward, addresses[owner])
        for position in range(bounds[0], bounds[-1]):
            # A joined form takes no position, and its parts follow it.
            if takes_position(tokens, position):
                copied[written] = token_at(tokens, position)
                owners[written] = owner
                written += 1
    return copied[:written], owners[:written]
