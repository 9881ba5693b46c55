"""One set of documents that never changes, with the deletions that apply to it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ir_lm.arrays import BoolArray, Float64Array, Int64Array, UInt32Array
from ir_lm.records import Document
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import SegmentEntry
from ir_lm.storage.segment.component import Checks, Component, Reader
from ir_lm.storage.segment.ids import IDS
from ir_lm.storage.segment.metadata import METADATA, MetadataReader
from ir_lm.storage.segment.passages import PASSAGES
from ir_lm.storage.segment.positions import POSITIONS, ForwardIndex, derive_forward_index
from ir_lm.storage.segment.postings import POSTINGS
from ir_lm.storage.segment.postings.frequencies import read_frequencies, read_repeats
from ir_lm.storage.segment.postings.shapes import Shapes
from ir_lm.storage.segment.registry import Components
from ir_lm.storage.segment.stored_text import STORED_TEXT, OpenedChunks
from ir_lm.strings import Lookup

_MANTISSA_BITS = 53
"""How much of a 64-bit hash a float holds exactly."""


class Segment:
    """The readers of one segment's components, and what needs several of them or the deletions.

    Deleting documents leaves the segment's file as it is. A second, small file says which of them
    are *dead*, and holds the terms' frequencies among the *live* ones.
    """

    def __init__(
        self,
        entry: SegmentEntry,
        components: Components,
        data: ArrayFile,
        deletions: ArrayFile | None = None,
    ) -> None:
        self.entry = entry
        self.data = data
        """The segment's file. Only the components' readers look inside it."""
        self.deletions = deletions
        self.size: int = data.settings["documents"]
        """How many documents it has, live or dead."""
        self.live: int = deletions.settings["live"] if deletions else self.size
        """How many of them are live."""
        self._readers: dict[Component[Any], Any] = {
            component: component.reader(data) for component in components
        }
        self.postings = self.reader(POSTINGS)

    def has(self, component: Component[Any]) -> bool:
        """Whether the segment holds this component."""
        return component in self._readers

    def reader(self, component: Component[Reader]) -> Reader:
        """The reader of a component that the segment holds."""
        reader: Reader = self._readers[component]
        return reader

    @property
    def nbytes(self) -> int:
        """The size of the segment's file."""
        return self.data.nbytes

    # Deletions

    @cached_property
    def dead(self) -> BoolArray:
        """For each document, whether it has been deleted."""
        if self.deletions is None:
            return np.zeros(self.size, np.bool_)
        return self.deletions.read("dead", np.bool_)

    @property
    def holds_dead_rows(self) -> bool:
        """Whether it keeps documents that were deleted, or replaced even as it was built."""
        return bool(self.live < self.data.settings["rows"])

    def without(self, documents: Int64Array | list[int], folder: Folder) -> "Segment":
        """The same segment with more deletions, which are written to a new file."""
        dead = self.dead.copy()
        dead[documents] = True
        arrays = {"dead": dead, **self.postings.tally_without(dead)}
        deletions = folder.save("deletions", arrays, {"live": self.size - int(dead.sum())})
        entry = SegmentEntry(self.entry.data, deletions)
        return Segment(entry, tuple(self._readers), self.data, folder.load(deletions))

    # Ids, terms and counts, which every segment has

    @cached_property
    def ids(self) -> Lookup:
        """The ids, by document number."""
        return self.reader(IDS).lookup

    @cached_property
    def lots(self) -> Float64Array:
        """For each document, a number in [0, 1) that is hashed from its id.

        Those with the lowest lots are as good a sample as a random one, yet it is the same whatever
        the order in which they were added, and however they are divided among segments.
        """
        high_bits = self.ids.strings.hashes() >> (64 - _MANTISSA_BITS)
        lots: Float64Array = high_bits / 2**_MANTISSA_BITS
        return lots

    @cached_property
    def terms(self) -> Lookup:
        """The terms, by term number."""
        return self.postings.terms

    @cached_property
    def shapes(self) -> Shapes:
        """The documents' lengths and numbers of distinct terms."""
        return self.postings.shapes

    @cached_property
    def block_starts(self) -> Int64Array:
        """The number of the first document in each block."""
        return self.postings.block_starts

    @cached_property
    def frequencies(self) -> UInt32Array:
        """A row for each term: its df and its cf among the live documents."""
        return read_frequencies(self.deletions or self.data)

    @property
    def repeats(self) -> UInt32Array:
        """Rows of a term, a count above 1, and the number of live documents with that count."""
        return read_repeats(self.deletions or self.data)

    def lengths(self) -> Int64Array:
        """Each document's length."""
        return self.postings.lengths()

    def live_postings(self, term: int, first_address: int) -> Int64Array:
        """Two rows: the addresses of the live documents with a term, in order, and its counts."""
        postings = self.postings.of_term(term)
        if self.live < self.size:
            postings = postings.compress(~self.dead[postings[0]], axis=1)
        if first_address:
            postings[0] += first_address
        return postings

    # Passages. Where documents are not cut, each is its own first and only passage.

    @cached_property
    def live_documents(self) -> int:
        """How many whole documents the live passages make."""
        if not self.has(PASSAGES):
            return self.live
        is_first = self.reader(PASSAGES).firsts == np.arange(self.size)
        return int(np.count_nonzero(is_first & ~self.dead))

    def all_passages(self, numbers: Int64Array | list[int]) -> Int64Array | list[int]:
        """The numbers of all the passages of the documents that these are passages of."""
        if not (self.has(PASSAGES) and len(numbers)):
            return numbers
        firsts = self.reader(PASSAGES).firsts
        is_chosen = np.zeros(self.size, np.bool_)
        is_chosen[firsts[numbers]] = True
        return np.flatnonzero(is_chosen[firsts])

    # Positions

    @cached_property
    def fields(self) -> list[str]:
        """The field in each column of the positions. Without positions there are none."""
        return self.reader(POSITIONS).fields if self.has(POSITIONS) else []

    @cached_property
    def live_fields(self) -> list[str]:
        """The fields in which a live document has a word."""
        return self.reader(POSITIONS).fields_used_by(~self.dead) if self.has(POSITIONS) else []

    @cached_property
    def forward_index(self) -> ForwardIndex:
        """The result of `read_forward_index`, kept for as long as the segment is."""
        return self.read_forward_index()

    def read_forward_index(self) -> ForwardIndex:
        """Each document's terms. Without positions, they are derived in no meaningful order."""
        if self.has(POSITIONS):
            return self.reader(POSITIONS).forward_index
        return derive_forward_index(self.postings)

    # Metadata

    @property
    def metadata(self) -> MetadataReader:
        """The reader of the metadata, which the segment must hold."""
        return self.reader(METADATA)

    @cached_property
    def live_metadata_keys(self) -> list[str]:
        """The metadata keys under which a live document has a value."""
        if not self.has(METADATA):
            return []
        if self.holds_dead_rows:
            return self.metadata.keys_used_by(~self.dead)
        return self.metadata.keys

    # Stored text

    def live_in_arrival_order(self) -> Int64Array:
        """The numbers of the live documents. Only stored text records how they arrived."""
        live = np.flatnonzero(~self.dead)
        if not self.has(STORED_TEXT):
            return live
        return live[np.argsort(self.reader(STORED_TEXT).rows[live])]

    def document(self, number: int, field_order: Sequence[str], opened: OpenedChunks) -> Document:
        """One stored document."""
        fields, metadata = self.reader(STORED_TEXT).read(number, field_order, opened)
        return Document(self.ids.strings[number], fields, metadata)

    def documents(self, field_order: Sequence[str]) -> Iterator[Document]:
        """The live stored documents, in their order of arrival."""
        numbers = self.live_in_arrival_order()
        ids = self.ids.strings.take(numbers).tolist()
        rows = self.reader(STORED_TEXT).read_many(numbers, field_order)
        for identifier, (fields, metadata) in zip(ids, rows, strict=True):
            yield Document(identifier, fields, metadata)

    # Merging and verifying

    def merge_memory(self) -> int:
        """About how many bytes it takes to bring all the components through a merge."""
        readers = self._readers.values()
        return self.data.derived_bytes + sum(int(reader.merge_memory()) for reader in readers)

    def check_structure(self) -> None:
        """Raise `DamagedError` at the first array whose sizes or numbers do not fit the others."""
        for what, is_sound in self._checks():
            if not is_sound:
                raise self.data.damaged(f"its {what} do not agree with the rest")

    def _checks(self) -> Checks:
        terms = len(self.terms.strings)
        for reader in self._readers.values():
            yield from reader.checks(self.size, terms)
        yield "deletions", len(self.dead) == self.size
        yield "deletions", self.size - self.dead.sum() == self.live
        yield "frequencies", len(self.frequencies) == terms
        yield "frequencies", self.frequencies[:, 1].sum() == self.lengths()[~self.dead].sum()
