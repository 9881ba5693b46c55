"""Gathering the facets of a new segment's rows, and listing the documents of each."""

from collections.abc import Iterator, Mapping
from itertools import islice

import msgspec
import numpy as np

from ir_lm.arrays import GenericArray, Int64Array, UInt32Array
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
        self._add_facets((row, facet) for row, metadata in by_row for facet in facets_of(metadata))
        self._rows += len(batch)

    def _add_facets(self, entries: Iterator[tuple[int, str]]) -> None:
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
        lookup = Lookup.of(self._facets.strings())
        count = len(lookup.strings)
        keys: dict[str, int] = {}
        key_numbers = np.empty(count, np.uint32)
        numbers = np.empty(count, np.float64)
        for facet, (key, value, *_) in enumerate(split_facets(lookup.strings, np.arange(count))):
            key_numbers[facet] = keys.setdefault(key, len(keys))
            numbers[facet] = number_in(value)

        entries = np.frombuffer(self._entries, np.int64)
        documents = draft.document_of_row()[entries & _ROW_MASK]
        entries = ((entries & ~_ROW_MASK) | documents)[documents != DROPPED]
        arrays = {**_listing(lookup, key_numbers, entries), "facet_numbers": numbers}
        return ComponentContents(arrays, {"metadata_keys": list(keys)})

    def _numbers_of(self, facets: Strings) -> Int64Array:
        return self._facets.add(facets).astype(np.int64)

    def _enter(self, facets: Int64Array, rows: Int64Array) -> None:
        if len(self._facets) > _MAX_FACETS or rows.max() > _ROW_MASK:
            raise InputError(f"too much metadata for one segment; use a smaller {option('memory')}")
        self._entries += ((facets << _ROW_BITS) | rows).data


def list_in_memory(key: str, texts: list[str], documents: Int64Array, size: int) -> MetadataReader:
    """The facets that a segment of this size would have, if these documents had these spellings."""
    start = spelling(key) + JOINER
    packed = (b"\0" + Strings.of(texts).to_bytes()).replace(b"\0", b"\0" + start.encode())
    facets = Interner(len(texts))
    numbers = facets.add(Strings.from_bytes(packed[1 : -len(start.encode())])).astype(np.int64)
    entries = (numbers << _ROW_BITS) | documents
    arrays = _listing(Lookup.of(facets.strings()), np.zeros(len(facets), np.uint32), entries)
    settings = {"metadata_keys": [spelling(key)], "documents": size}
    data = b"".join(encode_arrays("facets", 1, arrays, settings))
    file = ArrayFile(memoryview(data), key, "facets", 1)
    # Reading every text as a number is slow, and most filters on a field or an id do without.
    file.derive({"facet_numbers": len(facets)}, _numbers_of_facets)
    return MetadataReader(file)


def _listing(facets: Lookup, keys: UInt32Array, entries: Int64Array) -> dict[str, GenericArray]:
    """The arrays that list the facets with their documents. The entries are sorted in place."""
    entries.sort()
    return {
        **facets.arrays("facets"),
        "facet_keys": keys,
        "facet_document_starts": entries.searchsorted(np.arange(len(keys) + 1) << _ROW_BITS),
        # Narrowing the entries keeps their documents and drops their facets.
        "facet_documents": entries.astype(np.uint32),
    }


def _numbers_of_facets(file: ArrayFile) -> Mapping[str, GenericArray]:
    facets = Lookup.stored(file, "facets").strings
    parts = split_facets(facets, np.arange(len(facets)))
    return {"facet_numbers": np.array([number_in(value) for _, value, *_ in parts], np.float64)}
