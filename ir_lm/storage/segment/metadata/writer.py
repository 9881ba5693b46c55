"""Gathering the facets of a new segment's rows, and listing the documents of each."""

from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec
import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.errors import InputError
from ir_lm.jit.workers import Workers
from ir_lm.options import option
from ir_lm.records import DocumentBatch
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.files.arrayfile import ArrayFile, encode_arrays
from ir_lm.storage.segment.component import ComponentContents, ComponentWriter
from ir_lm.storage.segment.draft import DROPPED, SortedDraft
from ir_lm.storage.segment.metadata.facets import (
    FACETS_AT_ONCE,
    facets_of,
    number_in,
    split_facets,
    summary_of,
)
from ir_lm.storage.segment.metadata.reader import MetadataReader, memory_to_list
from ir_lm.storage.segment.metadata.values import JOINER, spelling
from ir_lm.strings import Interner, Lookup, Strings

# An entry says that a row has a facet. It packs the facet's number above the row in a signed 64-bit
# integer, so that one sort brings each facet's rows together.
_ENTRY_BYTES = 8
_ROW_BITS = 32
_ROW_MASK = 2**_ROW_BITS - 1
_MAX_FACETS = 2**31 - 1


class MetadataWriter(ComponentWriter[MetadataReader]):
    """Numbers each distinct facet, and keeps an entry for each row that has it."""

    def __init__(self, options: BuildOptions, workers: Workers) -> None:
        super().__init__(options, workers)
        self._facets = Interner()
        self._entries = bytearray()
        self._rows = 0

    @property
    def nbytes(self) -> int:
        """What it holds, and what it needs to finish."""
        text_bytes = len(self._facets.strings().blob)
        return memory_to_list(text_bytes, len(self._facets), len(self._entries) // _ENTRY_BYTES)

    def add(self, batch: DocumentBatch) -> None:
        """Take in the metadata of new documents."""
        # As JSON's types, which is how a filter that reads the stored documents will see them.
        by_row = enumerate(msgspec.to_builtins(batch.metadata or []), self._rows)
        self.add_facets((row, facet) for row, metadata in by_row for facet in facets_of(metadata))
        self._rows += len(batch)

    def add_facets(self, entries: Iterator[tuple[int, str]]) -> None:
        """Take in some facets, each after the number of a row that has it."""
        while some := list(islice(entries, FACETS_AT_ONCE)):
            facets = Strings.of([facet for _, facet in some])
            self._enter(self._numbers_of(facets), np.array([row for row, _ in some]))

    def merge(self, source: MetadataReader, documents: Int64Array) -> None:
        """Take over the facets of these documents. Those that only others have are left behind."""
        row_of_document = np.full(source.size, DROPPED)
        row_of_document[documents] = np.arange(self._rows, self._rows + len(documents))
        used = source.facets_used_by(row_of_document != DROPPED)
        for start in range(0, len(used), FACETS_AT_ONCE):
            facets = used[start : start + FACETS_AT_ONCE]
            holders, sizes = source.documents(facets)
            numbers = np.repeat(self._numbers_of(source.facets.take(facets)), sizes)
            rows = row_of_document[holders]
            is_kept = rows != DROPPED
            self._enter(numbers[is_kept], rows[is_kept])
        self._rows += len(documents)

    def finish(self, draft: SortedDraft) -> ComponentContents:
        """The facets, with the key, the number and the documents of each."""
        return self.contents(draft.document_of_row())

    def contents(self, document_of_row: Int64Array) -> ComponentContents:
        """What `finish` gives, if the rows have become these documents."""
        entries = np.frombuffer(self._entries, np.int64)
        documents = document_of_row[entries & _ROW_MASK]
        entries = np.sort(((entries & ~_ROW_MASK) | documents)[documents != DROPPED])

        lookup = Lookup.of(self._facets.strings())
        count = len(lookup.strings)
        keys: dict[str, int] = {}
        key_numbers = np.empty(count, np.uint32)
        numbers = np.empty(count, np.float64)
        for facet, (key, value, *_) in enumerate(split_facets(lookup.strings, np.arange(count))):
            key_numbers[facet] = keys.setdefault(key, len(keys))
            numbers[facet] = number_in(value)
        arrays = {
            **lookup.arrays("facets"),
            "facet_keys": key_numbers,
            "facet_numbers": numbers,
            "facet_document_starts": entries.searchsorted(np.arange(count + 1) << _ROW_BITS),
            # Narrowing the entries keeps their documents and drops their facets.
            "facet_documents": entries.astype(np.uint32),
        }
        return ComponentContents(arrays, {"metadata_keys": list(keys)})

    def _numbers_of(self, facets: Strings) -> Int64Array:
        return self._facets.add(facets).astype(np.int64)

    def _enter(self, facets: Int64Array, rows: Int64Array) -> None:
        if len(self._facets) > _MAX_FACETS or rows.max() > _ROW_MASK:
            raise InputError(f"too much metadata for one segment; use a smaller {option('memory')}")
        self._entries += ((facets << _ROW_BITS) | rows).data


def list_in_memory(key: str, texts: Iterable[tuple[int, list[str]]], size: int) -> MetadataReader:
    """The facets that a segment of this size would have, if its documents had these texts."""
    writer = MetadataWriter(BuildOptions(), Workers(1))
    start = spelling(key) + JOINER
    writer.add_facets((row, start + summary_of(text)) for row, own in texts for text in own)
    listed = writer.contents(np.arange(size))
    data = b"".join(encode_arrays("facets", 1, listed.arrays, listed.settings))
    return MetadataReader(ArrayFile(memoryview(data), key, "facets", 1))
