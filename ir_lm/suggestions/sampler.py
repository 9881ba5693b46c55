"""Reading a bounded sample of an index, so that a suggestion costs about the same at any size.

A sample is the documents with the lowest *lots*, which `Segment.lots` hashes from their ids. Lots
lie evenly between 0 and 1, so the documents below the lot 0.01 are a hundredth of any set.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.analysis.tokens import term_of
from ir_lm.arrays import Float64Array, Int32Array, Int64Array, Matrix, UInt8Array
from ir_lm.jit import Bundle, inline, kernel, signed, unsigned
from ir_lm.records import as_string
from ir_lm.storage.addresses import address_of, segment_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.fields import in_column_order
from ir_lm.storage.segment.positions import ForwardIndex, borrow_document, prefetch_documents
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.token_codes import Tokens, takes_position, token_at
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT
from ir_lm.suggestions.surface import ADDED_WORDS
from ir_lm.suggestions.term_pool import STOP_WORD, TermPool, numbers_of

# A *label* is a byte for each term of each segment, by which a scan tells the terms apart.
# Most have the label 0.
MINOR = 1
"""A stop word or a function word."""
WANTED = 2
"""A term of a pool, which may be minor too. Keywords have the labels from here up."""

_LEAST_AVERAGE_LENGTH = 8
"""Shorter documents count as this long, so that a sample never has very many."""

_WIDESPREAD_SHARE = 0.1
"""Postings for more of the documents than this take long to read, and narrow a search little."""


class Sample(NamedTuple):
    """Some documents, from the lowest lot up."""

    addresses: Int64Array
    share: float
    """What share they are of all that are like them."""


class _Labels(NamedTuple):
    """The labels of all the segments' terms end to end, and where each segment's start."""

    of_terms: UInt8Array
    starts: Int64Array


class Sampler:
    """Finds terms and documents in a snapshot, and reads a sample of the documents."""

    def __init__(self, snapshot: Snapshot, function_terms: frozenset[str]) -> None:
        self.snapshot = snapshot
        self._function_terms = function_terms
        found = snapshot.memo.recall(Sampler, function_terms, self._find_minor_terms)
        self._minor_terms, self.widespread_terms = found

    def look_up(self, terms: Sequence[str]) -> Terms:
        """The numbers and the frequencies of these terms."""
        return self.snapshot.look_up(Strings.of(terms))

    def is_widespread(self, term: str, df: int) -> bool:
        """Whether a term is a stop word, or a function word too common to narrow a search."""
        return term == GAP or (term in self._function_terms and not self.narrows(df))

    def narrows(self, postings: int) -> bool:
        """Whether so many postings are worth reading, to tell which documents to scan."""
        return postings <= _WIDESPREAD_SHARE * self.snapshot.statistics.documents

    def holders(self, terms: Terms) -> list[Int64Array]:
        """For each term, the live documents that hold it, in the order of their addresses."""
        return [self.snapshot.term_postings(row)[0] for row in terms.numbers]

    def holders_of_all(self, terms: Terms) -> Int64Array:
        """The live documents that hold every one of the terms, of which there must be some."""
        # Only the rarest term's postings are read whole. The others are probed for its documents.
        rarest, *others = terms.numbers[terms.df.argsort()]
        addresses, _ = self.snapshot.term_postings(rarest)
        for row in others:
            [counts] = self.snapshot.term_counts(row[np.newaxis], addresses)
            addresses = addresses[counts > 0]
        return addresses

    def live(self, addresses: Int64Array) -> Int64Array:
        """Those of the documents that have not been deleted."""
        snapshot = self.snapshot
        if not snapshot.has_deletions:
            return addresses
        return addresses[~snapshot.gather(addresses, [each.dead for each in snapshot.segments])]

    def lots(self, addresses: Int64Array) -> Float64Array:
        """Each document's lot."""
        return self.snapshot.gather(addresses, [each.lots for each in self.snapshot.segments])

    def documents_in(self, tokens: int) -> int:
        """About how many documents have so many tokens."""
        return int(tokens / max(self.snapshot.statistics.average_length, _LEAST_AVERAGE_LENGTH)) + 1

    def sample_of(self, addresses: Int64Array | None, tokens: int) -> Sample:
        """A sample of about this many tokens, among these documents or among all."""
        count = self.snapshot.statistics.documents if addresses is None else len(addresses)
        share = min(self.documents_in(tokens) / max(count, 1), 1)
        if addresses is None:
            addresses = self._with_lots_below(share)
        lots = self.lots(addresses)
        chosen = np.flatnonzero(lots < share)
        return Sample(addresses[chosen[lots[chosen].argsort()]], share)

    def lowest(self, addresses: Int64Array, lots: Float64Array, tokens: int) -> Int64Array:
        """The documents with the lowest lots, lowest first, up to about this many tokens in all."""
        addresses = addresses[lots.argsort()]
        lengths, _ = self.snapshot.sizes(addresses)
        return addresses[: np.searchsorted(lengths.cumsum(), tokens) + 1]

    def matching(
        self, sample: Sample, sequence: list[str], pool: TermPool | None, most: int, tokens: int
    ) -> tuple[Sample, list[tuple[str, str]]]:
        """The sample's first documents with the sequence and then a term of the pool, or any term.

        The scan stops at the `most`-th of them, or after so many tokens. For each it also gives the
        first two terms after the sequence that are not minor, which are empty if they are not near.
        """
        labels = self._minor_labels()
        for start, own in zip(labels.starts, pool.by_segment if pool else (), strict=False):
            labels.of_terms[start + own] |= WANTED
        numbers = np.ascontiguousarray(numbers_of(self.snapshot, sequence).T)
        found = np.full((most, 3), STOP_WORD)
        count, scanned = _find_matches(
            self.snapshot.forward_index, sample.addresses, numbers, labels, not pool, tokens, found
        )
        share = sample.share
        if scanned < len(sample.addresses):
            [share] = self.lots(sample.addresses[scanned : scanned + 1]).tolist()
        addresses = found[:count, 0]
        terms = self._spell(segment_of(addresses).repeat(2), found[:count, 1:].ravel())
        return Sample(addresses, share), list(zip(terms[::2], terms[1::2], strict=True))

    def labelled_tokens(
        self, addresses: Int64Array, keywords: Terms
    ) -> tuple[UInt8Array, Int32Array]:
        """The label of each of the documents' tokens, and its owner: an index into `addresses`."""
        labels = self._minor_labels()
        # A keyword may share its term with a function word, as `mines` does with `mine`.
        keys, segments = np.nonzero(keywords.numbers != ABSENT)
        labels.of_terms[labels.starts[segments] + keywords.numbers[keys, segments]] = WANTED + keys
        return _label_tokens(self.snapshot.forward_index, addresses, labels)

    def text(self, address: int) -> str:
        """A document's text. A blank line parts the fields, so that no phrase runs across them."""
        fields = self.snapshot.document(address).fields
        return "\n\n".join(as_string(fields[name]) for name in in_column_order(fields))

    def _find_minor_terms(self) -> tuple[list[Int64Array], list[Int64Array]]:
        """Each segment's numbers for all of them, and for those that are widespread."""
        terms = [GAP, *self._function_terms]
        widespread = compress(terms, map(self.is_widespread, terms, self.look_up(terms).df))
        return (
            TermPool.of(self.snapshot, terms).by_segment,
            TermPool.of(self.snapshot, list(widespread)).by_segment,
        )

    def _spell(self, segments: Int64Array, numbers: Int64Array) -> list[str]:
        """The terms that have these numbers in these segments."""
        terms = np.empty(len(numbers), object)
        for segment in np.bincount(segments).nonzero()[0].tolist():
            is_here = segments == segment
            strings = self.snapshot.segments[segment].terms.strings
            terms[is_here] = strings.take(numbers[is_here]).tolist()
        return list(terms)

    def _minor_labels(self) -> _Labels:
        starts = np.cumsum([0, *(len(segment.terms.strings) for segment in self.snapshot.segments)])
        labels = np.zeros(starts[-1], np.uint8)
        for start, own in zip(starts, self._minor_terms, strict=False):
            labels[start + own] = MINOR
        return _Labels(labels, starts)

    def _with_lots_below(self, share: float) -> Int64Array:
        """Live documents, among which are all whose lots are below this."""
        bound = 2.0 ** math.ceil(math.log2(share))
        parts = []
        for number, segment in enumerate(self.snapshot.segments):
            documents = segment.file_memo.recall(_below, bound, partial(_below, bound, segment))
            parts.append(address_of(number, documents))
        return self.live(np.concatenate(parts))


def _below(bound: float, segment: Segment) -> Int64Array:
    return np.flatnonzero(segment.lots < bound)


@inline
def _after_sequence(tokens: Tokens, index: int, stop: int, sequence: Int64Array) -> int:
    """Where the sequence ends if it starts at this token, or else `stop`."""
    for term in sequence:
        # A joined form takes no position, and its parts follow it.
        while index < stop and not takes_position(tokens, index):
            index += 1
        if index == stop or token_at(tokens, index) != term:
            return stop
        index += 1
    return index


@inline
def _note_next_terms(
    tokens: Tokens, index: int, stop: int, labels: UInt8Array, terms: Int64Array
) -> None:
    """Write the first terms from here that are not minor, as far as a completion could reach."""
    noted = 0
    for later in range(index, min(index + ADDED_WORDS, stop)):
        term = term_of(token_at(tokens, later))
        if noted < len(terms) and not labels[term] & MINOR:
            terms[noted] = term
            noted += 1


@kernel
def _find_matches(
    forward: Bundle[ForwardIndex],
    addresses: Int64Array,
    sequences: Matrix[Int64Array],
    labels: _Labels,
    takes_any: bool,
    most_tokens: int,
    found: Matrix[Int64Array],
) -> tuple[int, int]:
    """Write a row of an address and two terms for each match.

    `sequences` has a row for each segment. Returns how many rows were written, and how many
    documents were scanned.
    """
    count = 0
    for scanned in range(len(addresses)):
        if count == len(found) or most_tokens < 0:
            return count, scanned
        prefetch_documents(forward, addresses, scanned)
        tokens, bounds = borrow_document(forward, addresses[scanned])
        segment = segment_of(addresses[scanned])
        own_labels = labels.of_terms[labels.starts[segment] :]
        sequence = sequences[segment]
        stop = signed(bounds[-1])
        most_tokens -= stop - signed(bounds[0])
        for index in range(signed(bounds[0]), stop):
            if len(sequence) and token_at(tokens, index) != sequence[0]:
                continue
            after = _after_sequence(tokens, index, stop, sequence)
            if after == stop:
                continue
            if takes_any or own_labels[unsigned(term_of(token_at(tokens, after)))] & WANTED:
                found[count, 0] = addresses[scanned]
                _note_next_terms(tokens, after, stop, own_labels, found[count][1:])
                count += 1
                break
    return count, len(addresses)


@kernel
def _label_tokens(
    forward: Bundle[ForwardIndex], addresses: Int64Array, labels: _Labels
) -> tuple[UInt8Array, Int32Array]:
    """The labels of the documents' tokens end to end, and each one's owner."""
    total = 0
    for address in addresses:
        _, bounds = borrow_document(forward, address)
        total += len(range(bounds[0], bounds[-1]))

    copied = np.empty(total, np.uint8)
    owners = np.empty(total, np.int32)
    written = 0
    for owner in range(len(addresses)):
        prefetch_documents(forward, addresses, owner)
        tokens, bounds = borrow_document(forward, addresses[owner])
        first_label = labels.starts[segment_of(addresses[owner])]
        for position in range(bounds[0], bounds[-1]):
            if takes_position(tokens, position):
                copied[written] = labels.of_terms[first_label + token_at(tokens, position)]
                owners[written] = owner
                written += 1
    return copied[:written], owners[:written]
