"""The index as one commit left it. A snapshot never changes, so threads share it freely."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Element, Int64Array
from ir_lm.errors import StorageError, UnknownDocumentError
from ir_lm.formats.documents.passages import document_id, passage_id
from ir_lm.jit import Bundle, pack
from ir_lm.options import option
from ir_lm.records import Document
from ir_lm.storage.addresses import NO_ADDRESS, address_of, document_of, segment_of
from ir_lm.storage.files.arrayfile import ArrayFile, damaged
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.memo import Memo, Result
from ir_lm.storage.reader.totals import read_statistics
from ir_lm.storage.reader.vectors import CollectionVectors
from ir_lm.storage.reader.vocabulary import (
    TermDictionary,
    Terms,
    Vocabulary,
    dictionary_of,
    look_up,
    unite,
)
from ir_lm.storage.segment.component import Component
from ir_lm.storage.segment.fields import in_column_order
from ir_lm.storage.segment.passages import PASSAGES
from ir_lm.storage.segment.positions import ForwardIndex
from ir_lm.storage.segment.postings.layout import Postings, count_in_documents
from ir_lm.storage.segment.registry import components_named
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.stored_text import STORED_TEXT, OpenedChunks
from ir_lm.storage.segment.vectors import VECTORS
from ir_lm.storage.upgrade import load_deletions, load_segment, read_manifest
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT
from ir_lm.strings.packed import StringArrays

_SMALL_SHARE = 1 / 32
"""A segment with fewer documents than this share of the largest one's is small."""


class Snapshot:
    """The segments of one commit, read as one collection. Documents are known by their addresses.

    `reusable` are segments that are already open, whose files need not be mapped or checked again.
    """

    def __init__(self, folder: Folder, manifest: bytes, reusable: Sequence[Segment] = ()) -> None:
        self.folder = folder
        self.encoded_manifest = manifest
        """The manifest's bytes, which tell this commit from every other."""
        self.manifest = read_manifest(manifest, folder)
        self.components = components_named(self.manifest.components, folder)
        self.segments = list(self._open_segments(reusable))
        self.has_deletions = any(segment.live < segment.size for segment in self.segments)
        self._statistics_file = folder.load(self.manifest.statistics)
        self.statistics = read_statistics(self._statistics_file)
        self.folder_files = [folder.load(entry) for entry in self.manifest.folders]
        """The records of the folders that were indexed, which only writers read."""
        self.memo = Memo()
        """What others have worked out from this commit."""

    @classmethod
    def latest(cls, folder: Folder, previous: "Snapshot | None" = None) -> "Snapshot":
        """The folder's last commit, which is `previous` itself if there has been no other since."""
        manifest = folder.read_manifest()
        while manifest is not None:
            if previous and manifest == previous.encoded_manifest:
                return previous
            try:
                return cls(folder, manifest, previous.segments if previous else ())
            except FileNotFoundError as error:
                # A writer may have committed, and removed the file, since the manifest was read.
                tried = manifest
                manifest = folder.read_manifest()
                if manifest == tried:
                    raise damaged(folder, f"{error.filename} is missing") from None
        raise StorageError(f"there is no index at {folder}; build one there first")

    def _open_segments(self, reusable: Sequence[Segment]) -> Iterator[Segment]:
        by_file = {segment.entry.data: segment for segment in reusable}
        for entry in self.manifest.segments:
            known = by_file.get(entry.data)
            if known and known.entry == entry:
                yield known
                continue
            data = known.data if known else load_segment(self.folder, entry.data)
            deletions = None
            if entry.deletions:
                deletions = load_deletions(self.folder, entry.deletions, data)
            yield Segment(entry, self.components, data, deletions, known)

    # What the index holds

    def has(self, component: Component[Any]) -> bool:
        """Whether the index holds this component."""
        return component in self.components

    def require(self, component: Component[Any], purpose: str) -> None:
        """Refuse a purpose, such as "suggesting", that needs a component which the index lacks."""
        if component not in self.components:
            raise StorageError(f"{purpose} needs an index built {component.how_to_choose()}")

    @cached_property
    def fields(self) -> list[str]:
        """The fields in which a live document has a word: the title, then the rest by name."""
        return in_column_order(name for segment in self.segments for name in segment.live_fields)

    @cached_property
    def field_order(self) -> list[str]:
        """The order of a stored document's fields: the title, then the rest as they first came."""
        return extended_field_order(self.manifest.field_order, self.segments)

    @cached_property
    def metadata_keys(self) -> list[str]:
        """The keys under which a live document has a value, in order."""
        return sorted({key for segment in self.segments for key in segment.live_metadata_keys})

    @cached_property
    def vectors(self) -> CollectionVectors:
        """The documents' vectors, which the index must have."""
        self.require(VECTORS, "ranking by meaning")
        return CollectionVectors(self.segments)

    def files(self) -> list[ArrayFile]:
        """The files of the statistics, the folders' records, the segments and their deletions."""
        files = [self._statistics_file, *self.folder_files]
        for segment in self.segments:
            files.append(segment.data)
            if segment.deletions:
                files.append(segment.deletions)
        return files

    # A table of all the segments at once, such as their united words, would have to be made again
    # after each commit. So it is made of the large ones, and the small ones are then added to it.

    @cached_property
    def large_segments(self) -> list[Segment]:
        """The segments that are of about the largest size, which few commits replace."""
        least = _SMALL_SHARE * max((segment.size for segment in self.segments), default=0)
        return [segment for segment in self.segments if segment.size >= least]

    def recall_of_large(self, kind: Hashable, work_out: Callable[[], Result]) -> Result:
        """Something that is true of the large segments' files, for as long as they stay."""
        files = tuple(segment.entry.data for segment in self.large_segments)
        return self.large_segments[0].file_memo.recall(kind, files, work_out, most=1)

    # For kernels: bundles with a record for each segment

    @cached_property
    def postings(self) -> Bundle[Postings]:
        """Every segment's postings."""
        return pack(Postings, [segment.postings.arrays for segment in self.segments])

    @cached_property
    def ids(self) -> Bundle[StringArrays]:
        """Every segment's ids."""
        packed = [segment.ids.strings for segment in self.segments]
        return pack(StringArrays, [StringArrays(ids.blob, ids.starts) for ids in packed])

    @cached_property
    def forward_index(self) -> Bundle[ForwardIndex]:
        """Every segment's terms by document. Only an index with positions has them in order."""
        return pack(ForwardIndex, [segment.forward_index for segment in self.segments])

    @cached_property
    def dictionaries(self) -> Bundle[TermDictionary]:
        """Every segment's terms, with their live frequencies."""
        return pack(TermDictionary, map(dictionary_of, self.segments))

    # Terms

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Every term of the index, with its frequencies."""
        return unite(self.segments)

    def look_up(self, terms: Strings) -> Terms:
        """The numbers and the frequencies of these terms."""
        return look_up(self.dictionaries, len(self.segments), terms)

    def term_postings(self, numbers: Int64Array) -> tuple[Int64Array, Int64Array]:
        """The live addresses that hold a term, in order, and its counts there.

        `numbers` is the term's row of `Terms.numbers`.
        """
        parts = [
            self.segments[segment].live_postings(term, address_of(segment, 0))
            for segment, term in enumerate(numbers.tolist())
            if term != ABSENT
        ]
        postings = parts[0] if len(parts) == 1 else np.hstack([np.empty((2, 0), np.int64), *parts])
        return postings[0], postings[1]

    def term_counts(self, numbers: Int64Array, addresses: Int64Array) -> Int64Array:
        """A row of counts for each row of `Terms.numbers`. Addresses in order are fastest."""
        counts = np.empty((len(numbers), len(addresses)), np.int64)
        count_in_documents(self.postings, numbers, addresses, counts)
        return counts

    # Documents

    def find(self, ids: Sequence[str]) -> Int64Array:
        """The address of each id, or `NO_ADDRESS`."""
        try:
            wanted = Strings.of(ids)
        except ValueError:
            # No stored id holds NUL or a lone surrogate, and none is empty.
            wanted = Strings.of([name if _can_be_stored(name) else "" for name in ids])
        addresses = np.full(len(ids), NO_ADDRESS)
        for number, segment in enumerate(self.segments):
            documents = segment.ids.find(wanted)
            is_live = (documents != ABSENT) & ~segment.dead[documents]
            addresses[is_live] = address_of(number, documents[is_live])
        return addresses

    def locate(self, ids: Sequence[str]) -> Int64Array:
        """The address of each id. Raises `UnknownDocumentError` if the index lacks one."""
        return self._all_found(ids, self.find(ids))

    def _all_found(self, ids: Sequence[str], addresses: Int64Array) -> Int64Array:
        missing = np.flatnonzero(addresses == NO_ADDRESS)
        if not len(missing):
            return addresses
        first = ids[missing[0]]
        self.refuse_passages([first])
        if self.has_passages and self.find_documents([first])[0] != NO_ADDRESS:
            raise UnknownDocumentError(
                f"{first!r} is a whole document, where a passage is needed;"
                f" its first passage is {passage_id(first, 1)!r}, and to score or rerank"
                f" whole documents, give {option('by_document', True)}"
            )
        others = f", nor {len(missing) - 1:,} more of those given" if len(missing) > 1 else ""
        raise UnknownDocumentError(f"the index has no document {first!r}{others}")

    def live_addresses(self) -> Int64Array:
        """The address of every live document, in order."""
        parts = [np.empty(0, np.int64)]
        for number, segment in enumerate(self.segments):
            parts.append(address_of(number, np.flatnonzero(~segment.dead)))
        return np.concatenate(parts)

    def live_ids(self) -> list[str]:
        """The id of every live document, in the order of `documents`."""
        ids = []
        for segment in self.segments:
            ids += segment.ids.strings.take(segment.live_in_arrival_order()).tolist()
        return ids

    def id_of(self, address: int) -> str:
        """The id of the document at an address."""
        return self.segments[segment_of(address)].ids.strings[document_of(address)]

    def gather(self, addresses: Int64Array, arrays: Sequence[NDArray[Element]]) -> NDArray[Element]:
        """For each address, its document's element of its segment's array."""
        if len(arrays) == 1:
            return arrays[0][addresses]
        segments = segment_of(addresses)
        result = np.empty(len(addresses), arrays[0].dtype if arrays else np.int64)
        for number in np.bincount(segments).nonzero()[0].tolist():
            inside = (segments == number).nonzero()[0]
            result[inside] = arrays[number][document_of(addresses[inside])]
        return result

    def sizes(self, addresses: Int64Array) -> tuple[Int64Array, Int64Array]:
        """Each document's length, and how many distinct terms it has."""
        lengths, distinct_terms = self.shape_sizes
        shapes = self.shapes_of(addresses)
        return lengths[shapes], distinct_terms[shapes]

    @property
    def shape_sizes(self) -> tuple[Int64Array, Int64Array]:
        """The same two sizes for each shape of each segment."""
        return self._shape_table[:2]

    def shapes_of(self, addresses: Int64Array) -> Int64Array:
        """Each document's place in `shape_sizes`."""
        own = self.gather(addresses, [segment.shapes.of_document for segment in self.segments])
        shapes = own.astype(np.int64)
        if len(self.segments) > 1:
            shapes += self._shape_table[2][segment_of(addresses)]
        return shapes

    @cached_property
    def _shape_table(self) -> tuple[Int64Array, Int64Array, Int64Array]:
        """The two sizes of all segments' shapes, end to end, and where each segment's start."""
        lengths = [segment.shapes.lengths for segment in self.segments]
        distinct_terms = [segment.shapes.distinct_terms for segment in self.segments]
        nothing = np.empty(0, np.int64)
        return (
            np.concatenate([nothing, *lengths]),
            np.concatenate([nothing, *distinct_terms]),
            np.cumsum([0, *map(len, lengths)]),
        )

    def document(self, address: int, opened: OpenedChunks | None = None) -> Document:
        """The stored document at an address. Calls that share `opened` read no chunk twice."""
        self.require(STORED_TEXT, "showing a document")
        segment = self.segments[segment_of(address)]
        opened = {} if opened is None else opened
        return segment.document(document_of(address), self.field_order, opened)

    def documents(self) -> Iterator[Document]:
        """Every live stored document, segment by segment."""
        self.require(STORED_TEXT, "reading documents")
        return chain.from_iterable(segment.documents(self.field_order) for segment in self.segments)

    def stored_bytes(self, address: int) -> int:
        """How many bytes `document` would decompress. The index must have stored text."""
        stored_text = self.segments[segment_of(address)].reader(STORED_TEXT)
        return stored_text.bytes_to_read(document_of(address))

    # Whole documents. If they are cut into passages, the methods above deal in passages, and here
    # a document's address is its first passage's. If not, each is its own only passage.

    @cached_property
    def has_passages(self) -> bool:
        """Whether documents are cut into passages."""
        return self.has(PASSAGES)

    def find_documents(self, ids: Sequence[str]) -> Int64Array:
        """The address of each whole document, or `NO_ADDRESS`."""
        return self.find([passage_id(id, 1) for id in ids] if self.has_passages else ids)

    def locate_documents(self, ids: Sequence[str]) -> Int64Array:
        """The address of each whole document, or else `UnknownDocumentError`."""
        return self._all_found(ids, self.find_documents(ids))

    def refuse_passages(self, ids: Sequence[str]) -> None:
        """Stop if one of these ids, which are no whole document's, is a passage's."""
        if not self.has_passages:
            return
        found = np.flatnonzero(self.find(ids) != NO_ADDRESS)
        if len(found):
            passage = ids[found[0]]
            raise UnknownDocumentError(
                f"{passage!r} is a passage, where a whole document is needed;"
                f" its document is {document_id(passage)!r}"
            )

    def first_passages(self, addresses: Int64Array) -> Int64Array:
        """For each passage, the address of its document."""
        if not self.has_passages:
            return addresses
        firsts = [segment.reader(PASSAGES).firsts for segment in self.segments]
        return address_of(segment_of(addresses), self.gather(addresses, firsts).astype(np.int64))

    def all_passages(self, addresses: Int64Array) -> Int64Array:
        """Every passage of the documents that these are passages of."""
        if not self.has_passages:
            return addresses
        owners = segment_of(addresses)
        parts = [np.empty(0, np.int64)]
        for owner in np.unique(owners).tolist():
            numbers = self.segments[owner].all_passages(document_of(addresses[owners == owner]))
            parts.append(address_of(owner, np.asarray(numbers)))
        return np.concatenate(parts)

    # For a cluster, whose workers each read only some of the segments

    def part(self, segments: range) -> "Snapshot":
        """A snapshot of these segments alone, numbered from 0, with the whole one's statistics."""
        part = Snapshot(self.folder, self.encoded_manifest, self.segments)
        part.field_order = self.field_order
        part.segments = self.segments[segments.start : segments.stop]
        return part

    def verify_files(self) -> None:
        """Check every byte of the snapshot's files against its checksum."""
        for file in self.files():
            file.verify()

    def trust_files(self) -> None:
        """Read arrays without checking them first, as other processes have verified the files."""
        for file in self.files():
            file.trusted = True


def extended_field_order(known: Iterable[str], segments: Iterable[Segment]) -> list[str]:
    """The title, the known fields in their order, and then any others that the segments store."""
    names = list(known)
    for segment in segments:
        if segment.has(STORED_TEXT):
            names += segment.reader(STORED_TEXT).field_order
    return sorted(dict.fromkeys(names), key=lambda name: name != "title")


def _can_be_stored(identifier: str) -> bool:
    return "\0" not in identifier and identifier.encode(errors="replace").decode() == identifier
