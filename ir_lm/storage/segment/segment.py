"""One set of documents that never changes, with the deletions that apply to it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from ir_lm.arrays import BoolArray, Float64Array, Int64Array, UInt32Array, frozen
from ir_lm.records import Document
from ir_lm.storage.document_set import DocumentSet
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import SegmentEntry
from ir_lm.storage.memo import Memo
from ir_lm.storage.segment.component import Checks, Component, Reader, all_below
from ir_lm.storage.segment.deletions import Deletions
from ir_lm.storage.segment.ids import IDS
from ir_lm.storage.segment.metadata import METADATA, MetadataReader
from ir_lm.storage.segment.passages import PASSAGES
from ir_lm.storage.segment.positions import POSITIONS, ForwardIndex, derive_forward_index
from ir_lm.storage.segment.postings import POSTINGS
from ir_lm.storage.segment.postings.frequencies import (
    read_frequencies,
    read_repeats,
    repeats_among,
)
from ir_lm.storage.segment.postings.shapes import Shapes
from ir_lm.storage.segment.registry import Components
from ir_lm.storage.segment.stored_text import STORED_TEXT, OpenedChunks
from ir_lm.strings import Lookup

_MANTISSA_BITS = 53
"""How much of a 64-bit hash a float holds exactly."""

_SAMPLED = 256


class Segment:
    """The readers of one segment's components, and what needs several of them or the deletions.

    Deleting documents leaves the segment's file as it is. A second, small file says which of them
    are *dead*, and how much of the terms' counts they take from the *live* ones.

    `earlier` is the same file under other deletions. Its readers serve again, with all that they
    have worked out.
    """

    def __init__(
        self,
        entry: SegmentEntry,
        components: Components,
        data: ArrayFile,
        deletions: ArrayFile | None = None,
        earlier: "Segment | None" = None,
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
            component: earlier.reader(component) if earlier else component.reader(data)
            for component in components
        }
        self.postings = self.reader(POSTINGS)
        self.file_memo: Memo = earlier.file_memo if earlier else Memo()
        """What others have worked out from its file, with no heed to deletions."""
        self.memo = Memo()
        """What they have worked out from its live documents."""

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
    def dead_documents(self) -> UInt32Array:
        """The numbers of the documents that have been deleted, in order."""
        if self.deletions is None:
            return np.empty(0, np.uint32)
        return self.deletions.read("dead_documents", np.uint32)

    @cached_property
    def dead_set(self) -> DocumentSet:
        """The same as a set."""
        return DocumentSet.of_distinct(self.dead_documents, self.size)

    @cached_property
    def dead(self) -> BoolArray:
        """For each document, whether it has been deleted."""
        return self.dead_set.mask

    @property
    def holds_dead_rows(self) -> bool:
        """Whether it keeps documents that were deleted, or replaced even as it was built."""
        return bool(self.live < self.data.settings["rows"])

    def without(self, deletions: Deletions, folder: Folder) -> "Segment":
        """The same segment with more deletions, which are written to a new file."""
        if self.deletions:
            deletions = Deletions.read(self.deletions).joined(deletions)
        live = self.size - len(deletions.dead_documents)
        saved = folder.save("deletions", deletions._asdict(), {"live": live})
        entry = SegmentEntry(self.entry.data, saved)
        return Segment(entry, tuple(self._readers), self.data, folder.load(saved), self)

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
        if self.deletions is None:
            return read_frequencies(self.data)
        lost = self.deletions.read("lost_frequencies", np.uint32)
        frequencies = read_frequencies(self.data).copy()
        frequencies[lost[:, 0]] -= lost[:, 1:]
        return frozen(frequencies)

    def repeats(self, terms: Int64Array | None = None) -> Int64Array:
        """Rows of a term, a count above 1, and a number of documents, which add up to the live.

        With `terms`, only those have rows, and each is known by its place among them.
        """
        stored = repeats_among(read_repeats(self.data), terms)
        if self.deletions is None:
            return stored
        lost = repeats_among(self.deletions.read("lost_repeats", np.uint32), terms)
        return np.concatenate([stored, lost * [1, 1, -1]])

    def length_counts(self) -> Int64Array:
        """Rows of a length and a number of documents, which add up to the live."""
        shapes = self.shapes
        dead = np.bincount(shapes.of_document[self.dead_documents], minlength=len(shapes.lengths))
        return np.column_stack([shapes.lengths, shapes.documents - dead])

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
        passages = self.reader(PASSAGES)
        dead = self.dead_documents
        return passages.documents - int(np.count_nonzero(passages.firsts[dead] == dead))

    def all_passages(self, numbers: Int64Array | list[int]) -> Int64Array | list[int]:
        """The numbers of all the passages of the documents that these are passages of."""
        if not (self.has(PASSAGES) and len(numbers)):
            return numbers
        return self.reader(PASSAGES).beside(numbers)

    # Positions

    @cached_property
    def fields(self) -> list[str]:
        """The field in each column of the positions. Without positions there are none."""
        return self.reader(POSITIONS).fields if self.has(POSITIONS) else []

    @cached_property
    def live_fields(self) -> list[str]:
        """The fields in which a live document has a word."""
        if not self.has(POSITIONS):
            return []
        positions = self.reader(POSITIONS)
        # Usually a few documents show that all the fields are in use.
        used = positions.fields_used_by(self._some_live())
        if len(used) == len(self.fields):
            return used
        return positions.fields_used_by(np.flatnonzero(~self.dead))

    def _some_live(self) -> Int64Array:
        spread = np.arange(0, self.size, self.size // _SAMPLED + 1)
        return spread[~self.dead[spread]]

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
            return self.metadata.keys_used_without(self.dead)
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
        ids = iter(self.ids.strings.take(numbers).tolist())
        # No step of a Python generator is taken for each document, only for each chunk.
        return chain.from_iterable(
            map(Document, islice(ids, len(fields)), fields, metadata)
            for fields, metadata in self.reader(STORED_TEXT).read_by_chunk(numbers, field_order)
        )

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
        if self.deletions:
            yield "deletions", all_below(self.dead_documents, self.size)
            yield (
                "deletions",
                all_below(Deletions.read(self.deletions).lost_frequencies[:, 0], terms),
            )
        yield "deletions", self.size - self.dead.sum() == self.live
        yield "frequencies", len(self.frequencies) == terms
        yield "frequencies", self.frequencies[:, 1].sum() == self.lengths()[~self.dead].sum()
