"""One immutable set of documents, with the deletions that apply to it. Arrays load on first use."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import Bundle, pack
from ir_lm.records import Document
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import SegmentEntry
from ir_lm.storage.segment.fields import in_column_order
from ir_lm.storage.segment.metadata import FacetReader
from ir_lm.storage.segment.positions import Forward, derive_forward
from ir_lm.storage.segment.postings.frequencies import tally
from ir_lm.storage.segment.postings.layout import Postings, decode_term, postings_of
from ir_lm.storage.segment.postings.shapes import GROUP_BITS, Shapes
from ir_lm.storage.segment.stored_text import StoredReader
from ir_lm.strings import Lookup


class Segment:
    def __init__(self, entry: SegmentEntry, data: ArrayFile, deletions: ArrayFile | None) -> None:
        self.entry, self.data, self.deletions = entry, data, deletions
        self.size: int = data.settings["documents"]
        self.stored_columns: list[str] = data.settings["fields"]
        """The field in each column of the file. Version 0.1.0 could give a field many columns."""
        self.repeats_columns = len(set(self.stored_columns)) < len(self.stored_columns)
        self.fields = self.stored_columns
        """The field in each column of `forward`, where no field has two."""
        if self.repeats_columns:
            self.fields = in_column_order(self.stored_columns)
        self.metadata_keys: list[str] = data.settings["metadata_keys"]
        self.live: int = deletions.settings["live"] if deletions else self.size
        self.minimal = "tokens" not in data

    @cached_property
    def dead(self) -> Array:
        return self.deletions["dead"] if self.deletions else np.zeros(self.size, np.bool_)

    @cached_property
    def live_fields(self) -> list[str]:
        """The fields in which a live document has a word."""
        if self.minimal:
            return []
        bounds, live = self.data["field_bounds"].T, ~self.dead
        columns = zip(self.stored_columns, bounds, bounds[1:], strict=False)
        filled = (name for name, starts, stops in columns if (live & (starts < stops)).any())
        return in_column_order(filled)

    @property
    def holds_dead_rows(self) -> bool:
        """Whether it keeps documents that were deleted, or replaced even as it was built."""
        return bool(self.live < self.data.settings["rows"])

    @cached_property
    def live_metadata_keys(self) -> list[str]:
        """The metadata keys under which a live document has a value."""
        if not self.metadata_keys or not self.holds_dead_rows:
            return self.metadata_keys
        starts = self.data["facet_document_starts"]
        used = np.flatnonzero(np.diff(starts))  # `reduceat` cannot take empty stretches.
        all_dead = np.logical_and.reduceat(self.dead[self.data["facet_documents"]], starts[used])
        keys = np.unique(self.data["facet_keys"][used[~all_dead]])
        return [self.metadata_keys[key] for key in keys.tolist()]

    @property
    def frequencies(self) -> Array:
        """Each term's df and cf among the live documents."""
        return (self.deletions or self.data)["frequencies"]

    @property
    def repeats(self) -> Array:
        return (self.deletions or self.data)["repeats"]

    @cached_property
    def block_starts(self) -> Array:
        return np.arange(0, self.size, 1 << int(self.data["layout"][0]))

    @cached_property
    def group_shapes(self) -> tuple[Array, Array]:
        """The lowest and highest shape in each block of documents."""
        shapes, starts = self.data["document_shapes"], np.arange(0, self.size, 1 << GROUP_BITS)
        return np.minimum.reduceat(shapes, starts), np.maximum.reduceat(shapes, starts)

    @cached_property
    def block_shapes(self) -> tuple[Array, Array]:
        """The shapes that each window may hold, end to end, and where each window's start."""
        starts, (least, most) = self.block_starts >> GROUP_BITS, self.group_shapes
        limits = np.minimum.reduceat(least, starts), np.maximum.reduceat(most, starts) + 1
        ranges = [np.arange(*pair) for pair in np.column_stack(limits).tolist()]
        return np.concatenate(ranges), np.cumsum([0, *map(len, ranges[:-1])])

    @cached_property
    def ids(self) -> Lookup:
        return Lookup.stored(self.data, "ids")

    @cached_property
    def terms(self) -> Lookup:
        return Lookup.stored(self.data, "terms")

    @cached_property
    def postings(self) -> Bundle[Postings]:
        return pack(Postings, [postings_of(self.data)])

    @cached_property
    def forward(self) -> Forward:
        return self.read_forward()

    @cached_property
    def facets(self) -> FacetReader:
        return FacetReader(self.data, self.metadata_keys)

    @property
    def metadata(self) -> FacetReader:
        return self.facets

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes(self.data, self.block_starts)

    @property
    def nbytes(self) -> int:
        return self.data.nbytes

    @cached_property
    def _stored(self) -> StoredReader:
        return StoredReader(self.data)

    def lengths(self) -> Array:
        """A shape is a length, shifted 32 bits left, plus a number of distinct terms."""
        return (self.data["shapes"] >> 32)[self.data["document_shapes"]]

    def read_forward(self) -> Forward:
        if self.minimal:
            return derive_forward(self.postings, len(self.terms.strings), self.lengths())
        stored = Forward(self.data["tokens"], self.data["field_bounds"])
        return stored.folded(self.stored_columns) if self.repeats_columns else stored

    def live_postings(self, term: int, first_address: int) -> Array:
        """Two rows: the addresses of the documents that hold a term, in order, and its counts."""
        starts = self.data["term_starts"]
        both = np.empty((2, starts[term + 1] - starts[term]), np.int64)
        decode_term(self.postings, term, both[0], both[1])
        if self.deletions:
            both = both.compress(~self.dead[both[0]], axis=1)
        if first_address:
            both[0] += first_address
        return both

    def live_in_arrival_order(self) -> Array:
        live = np.flatnonzero(~self.dead)
        return live if self.minimal else live[np.argsort(self.data["rows"][live])]

    def document(self, number: int) -> Document:
        record = self._stored.record(int(self.data["rows"][number]))
        return Document(self.ids.strings[number], *record)

    def stored_bytes(self, number: int) -> int:
        """How many bytes reading a document decompresses, with those that share its block."""
        return self._stored.block_bytes(int(self.data["rows"][number]))

    def documents(self) -> Iterator[Document]:
        numbers = self.live_in_arrival_order()
        ids = iter(self.ids.strings.take(numbers).tolist())
        wanted = np.zeros(self.data["stored_first_rows"][-1], np.bool_)
        wanted[self.data["rows"][numbers]] = True
        for record, is_wanted in zip(self._stored.records(), wanted.tolist(), strict=True):
            if is_wanted:
                yield Document(next(ids), *record)

    def without(self, documents: Array | list[int], folder: Folder) -> "Segment":
        """The same segment with more deletions, which are written to a new file."""
        dead = self.dead.copy()
        dead[documents] = True
        arrays = {"dead": dead, **tally(self.data, self.lengths(), dead)}
        file = folder.save("deletions", arrays, {"live": self.size - int(dead.sum())})
        return Segment(SegmentEntry(self.entry.data, file), self.data, folder.load(file))
