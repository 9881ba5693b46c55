"""The index as one commit left it. A snapshot never changes, so threads share it freely.

A document's address is its segment's number shifted 32 bits left, plus its number there.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import DamagedError, StorageError, UnknownDocumentError
from ir_lm.jit import Bundle, pack
from ir_lm.records import Document
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry, decode_manifest
from ir_lm.storage.reader.vocabulary import (
    TermDictionary,
    Terms,
    Vocabulary,
    bundled_terms,
    look_up,
    unite,
)
from ir_lm.storage.segment.component import Component
from ir_lm.storage.segment.fields import in_column_order
from ir_lm.storage.segment.positions import Positions
from ir_lm.storage.segment.postings.layout import Postings, count_in_documents, postings_of
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.statistics import Statistics
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT
from ir_lm.strings.packed import StringArrays

DOCUMENT_BITS = 0xFFFFFFFF


class Snapshot:
    def __init__(self, folder: Folder, manifest: bytes, reusable: Sequence[Segment] = ()) -> None:
        self.folder, self.encoded_manifest = folder, manifest
        self.manifest = decode_manifest(manifest, folder)
        self.minimal = self.manifest.settings.minimal
        segments = {segment.entry: segment for segment in reusable}
        data = {segment.entry.data: segment.data for segment in reusable}

        def load(file: FileEntry) -> ArrayFile:
            return data.get(file) or folder.load(file)

        self.segments = [
            segments.get(entry)
            or Segment(entry, load(entry.data), load(entry.deletions) if entry.deletions else None)
            for entry in self.manifest.segments
        ]
        self.has_deletions = any(segment.deletions for segment in self.segments)
        self._statistics_file = load(self.manifest.statistics)
        self.statistics = Statistics(**{**self._statistics_file.settings, **self._statistics_file})

    @classmethod
    def latest(cls, folder: Folder, previous: "Snapshot | None" = None) -> "Snapshot":
        manifest = folder.read_manifest()
        while manifest is not None:
            if previous and manifest == previous.encoded_manifest:
                return previous
            try:
                return cls(folder, manifest, previous.segments if previous else ())
            except FileNotFoundError as error:
                # A writer may have committed, and removed the file, since the manifest was read.
                tried, manifest = manifest, folder.read_manifest()
                if manifest == tried:
                    raise DamagedError(
                        f"{folder} is damaged: {error.filename} is missing; "
                        "restore it or build it again"
                    ) from None
        raise StorageError(f"there is no index at {folder}; build one with `ir-lm index`")

    def files(self) -> list[ArrayFile]:
        own = [file for each in self.segments for file in (each.data, each.deletions) if file]
        return [self._statistics_file, *own]

    @cached_property
    def postings(self) -> Bundle[Postings]:
        return pack(Postings, [postings_of(each.data) for each in self.segments])

    @cached_property
    def ids(self) -> Bundle[StringArrays]:
        packed = [segment.ids.strings for segment in self.segments]
        return pack(StringArrays, [StringArrays(ids.blob, ids.starts) for ids in packed])

    @cached_property
    def forward(self) -> Bundle[Positions]:
        return pack(Positions, [segment.forward.bundled() for segment in self.segments])

    @cached_property
    def _terms(self) -> Bundle[TermDictionary]:
        return pack(TermDictionary, map(bundled_terms, self.segments))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return unite(self.segments)

    @cached_property
    def fields(self) -> list[str]:
        """The fields in which a live document has a word: the title, then the rest by name."""
        return in_column_order(name for segment in self.segments for name in segment.live_fields)

    @cached_property
    def metadata_keys(self) -> list[str]:
        """The keys under which a live document has a value, in order."""
        return sorted({key for segment in self.segments for key in segment.live_metadata_keys})

    @cached_property
    def forward_index(self) -> Bundle[Positions]:
        return self.forward

    def has(self, component: Component) -> bool:
        return not self.minimal

    def require(self, component: Component, purpose: str) -> None:
        self.require_full(purpose)

    def part(self, segments: range) -> "Snapshot":
        part = Snapshot(self.folder, self.encoded_manifest, self.segments)
        part.segments = self.segments[segments.start : segments.stop]
        return part

    def with_dictionary(self, look_up: Callable[[Strings], Terms]) -> "Snapshot":
        view = copy.copy(self)
        view.ids = self.ids
        view.__dict__["look_up"] = look_up
        return view

    def verify_files(self) -> None:
        for file in self.files():
            file.verify()

    def trust_files(self) -> None:
        for file in self.files():
            file.trusted = True

    def live_addresses(self) -> Array:
        own = [at << 32 | np.flatnonzero(~each.dead) for at, each in enumerate(self.segments)]
        return np.concatenate([np.empty(0, np.int64), *own])

    def require_full(self, purpose: str) -> None:
        if self.minimal:
            raise StorageError(
                f"{purpose} needs an index built without --minimal, which keeps counts only"
            )

    def look_up(self, terms: Strings) -> Terms:
        return look_up(self._terms, len(self.segments), terms)

    def find(self, ids: Sequence[str]) -> Array:
        """The address of each id, or ABSENT."""
        try:
            wanted = Strings.of(ids)
        except ValueError:
            # No stored id holds NUL or a lone surrogate, and none is empty.
            wanted = Strings.of([each if _can_be_stored(each) else "" for each in ids])
        addresses = np.full(len(ids), ABSENT)
        for number, segment in enumerate(self.segments):
            found = segment.ids.find(wanted)
            live = (found != ABSENT) & ~segment.dead[found]
            addresses[live] = number << 32 | found[live]
        return addresses

    def locate(self, ids: Sequence[str]) -> Array:
        addresses = self.find(ids)
        if len(missing := np.flatnonzero(addresses == ABSENT)):
            others = f", nor {len(missing) - 1:,} more of those given" if len(missing) > 1 else ""
            raise UnknownDocumentError(f"the index has no document {ids[missing[0]]!r}{others}")
        return addresses

    def term_postings(self, numbers: Array) -> tuple[Array, Array]:
        """The live addresses that hold a term, in order, and its counts. Takes a `Terms` row."""
        owners = (numbers != ABSENT).nonzero()[0].tolist()
        parts = [self.segments[at].live_postings(int(numbers[at]), at << 32) for at in owners]
        both = parts[0] if len(parts) == 1 else np.hstack([np.empty((2, 0), np.int64), *parts])
        return both[0], both[1]

    def term_counts(self, numbers: Array, addresses: Array) -> Array:
        """A row of counts for each row of `Terms.numbers`. Addresses in order are fastest."""
        counts = np.empty((len(numbers), len(addresses)), np.int64)
        count_in_documents(self.postings, numbers, addresses, counts)
        return counts

    def gather(self, addresses: Array, arrays: Sequence[Array]) -> Array:
        """For each address, its element of its segment's array."""
        if len(arrays) == 1:
            return arrays[0][addresses]
        owners = addresses >> 32
        result = np.empty(len(addresses), arrays[0].dtype if arrays else np.int64)
        for number in np.bincount(owners).nonzero()[0].tolist():
            own = (owners == number).nonzero()[0]
            result[own] = arrays[number][addresses[own] & DOCUMENT_BITS]
        return result

    def sizes(self, addresses: Array) -> tuple[Array, Array]:
        """Each document's length, and how many distinct terms it has."""
        own = self.gather(addresses, [each.data["document_shapes"] for each in self.segments])
        places = addresses & ~DOCUMENT_BITS | own
        shapes = self.gather(places, [each.data["shapes"] for each in self.segments])
        return shapes >> 32, shapes & 0xFFFFFFFF

    def live_ids(self) -> list[str]:
        own = (each.ids.strings.take(each.live_in_arrival_order()) for each in self.segments)
        return list(chain.from_iterable(ids.tolist() for ids in own))

    def id_of(self, address: int) -> str:
        return self.segments[address >> 32].ids.strings[address & DOCUMENT_BITS]

    def document(self, address: int) -> Document:
        self.require_full("showing a document")
        return self.segments[address >> 32].document(address & DOCUMENT_BITS)

    def stored_bytes(self, address: int) -> int:
        """How many bytes `document` would decompress. The index must not be minimal."""
        return self.segments[address >> 32].stored_bytes(address & DOCUMENT_BITS)

    def documents(self) -> Iterator[Document]:
        self.require_full("reading documents")
        return chain.from_iterable(segment.documents() for segment in self.segments)


def _can_be_stored(identifier: str) -> bool:
    return "\0" not in identifier and identifier.encode(errors="replace").decode() == identifier
