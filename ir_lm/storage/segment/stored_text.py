"""The stored-text component: the documents as they were given, in small compressed chunks.

A chunk is a few consecutive rows as JSON, field by field, in one Zstandard frame. This one has two
rows, of which the second has no title and no metadata:

    [2, {"title": ["Tides", ""], "text": ["They turn.", "It flows."]}, [{"year": 1999}, {}]]

    stored              the frames, end to end
    stored_starts       where each frame starts, and where the last one stops
    stored_first_rows   each chunk's first row, and then the number of rows
    rows                each document's row

Rows are in order of arrival, so they can be compressed before the documents have their numbers.
"""

import threading
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
import zstandard

from ir_lm.arrays import GenericArray, Int64Array, UInt32Array
from ir_lm.jit.workers import Workers
from ir_lm.records import DocumentBatch, Text, text_sizes
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.segment.component import (
    Checks,
    Component,
    ComponentContents,
    ComponentReader,
    ComponentWriter,
    all_below,
    are_starts,
)
from ir_lm.storage.segment.draft import SortedDraft

_CHUNK_CHARACTERS = 8_000
"""Larger chunks compress better, but reading one document decompresses the whole of its chunk."""

_ROW_OVERHEAD = 50
"""What a row counts for beside its text, so that a chunk of empty rows is bounded too."""

_COMPRESSION_LEVEL = 1
"""Higher levels save little on chunks so small, and would set the pace of indexing."""

_MERGED_BYTES_AT_ONCE = 2**21
"""How much text a merge holds uncompressed. Less would make more calls, and more short chunks."""

Metadata = Mapping[str, Any]
StoredRow = tuple[dict[str, Text], Metadata]
"""A document's fields and its metadata."""


class _Chunk(msgspec.Struct, array_like=True, gc=False):
    """Consecutive rows, with a list of texts for each field."""

    rows: int
    fields: dict[str, Any]
    metadata: Any
    """A list with an item for each row, or None if no row has any."""

    def row(self, number: int) -> StoredRow:
        fields = {name: texts[number] for name, texts in self.fields.items() if texts[number]}
        return fields, self.metadata[number] if self.metadata else {}


class _UnreadChunk(msgspec.Struct, array_like=True, gc=False):
    """A `_Chunk` whose values are still JSON. Reading just one row of it takes half the time."""

    rows: int
    fields: dict[str, list[msgspec.Raw]]
    metadata: list[msgspec.Raw] | None

    def row(self, number: int, field_order: Sequence[str]) -> StoredRow:
        fields = {}
        for name, texts in _in_order(self.fields, field_order).items():
            text = _VALUE_DECODER.decode(texts[number])
            if text:
                fields[name] = text
        return fields, _VALUE_DECODER.decode(self.metadata[number]) if self.metadata else {}


OpenedChunks = dict[tuple[ComponentReader, int], _UnreadChunk]
"""Chunks that have been decompressed, by their reader and their number."""


class _Frames(NamedTuple):
    """The compressed chunks of a segment, as views, from which one item is read fastest."""

    data: memoryview
    starts: memoryview
    first_rows: memoryview


class _PerThread(threading.local):
    """Making a decompressor costs half as much as using it, and threads cannot share one."""

    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()


# msgspec needs a hook for a subclass of str, such as a term.
_ENCODER = msgspec.json.Encoder(enc_hook=str.__str__)
_DECODER = msgspec.json.Decoder(_Chunk)
_UNREAD_DECODER = msgspec.json.Decoder(_UnreadChunk)
_VALUE_DECODER = msgspec.json.Decoder()
_THIS_THREAD = _PerThread()


class StoredTextReader(ComponentReader):
    """Reads a segment's documents. Their fields come in any `field_order` that is asked for."""

    @property
    def field_order(self) -> list[str]:
        """The names of the segment's fields, in the order in which they first arrived."""
        return list(self._file.settings["field_order"])

    @cached_property
    def rows(self) -> UInt32Array:
        """Each document's row, which is its place in the order of arrival."""
        return self._file.read("rows", np.uint32)

    def read(self, document: int, field_order: Sequence[str], opened: OpenedChunks) -> StoredRow:
        """One document's fields and metadata. Its chunk is added to those that are `opened`."""
        row = self.rows.item(document)
        number = self._chunk_of(row)
        chunk = opened.get((self, number))
        if chunk is None:
            chunk = opened[self, number] = _UNREAD_DECODER.decode(self._decompressed(number))
        return chunk.row(row - self._frames.first_rows[number], field_order)

    def read_many(
        self, documents: Int64Array, field_order: Sequence[str] = ()
    ) -> Iterator[StoredRow]:
        """The fields and metadata of documents that are given in their order of arrival."""
        for number, rows in self._rows_by_chunk(self.rows[documents]):
            yield from map(self._chunk(number, field_order).row, rows)

    def read_in_groups(self, rows: UInt32Array, group_bytes: int) -> Iterator[list[StoredRow]]:
        """Some rows, which are given in order, in lists that each hold about so many bytes."""
        group: list[StoredRow] = []
        size = 0
        for number, own_rows in self._rows_by_chunk(rows):
            group += map(self._chunk(number, ()).row, own_rows)
            size += zstandard.frame_content_size(self._frame(number))
            if size >= group_bytes:
                yield group
                group = []
                size = 0
        if group:
            yield group

    def bytes_to_read(self, document: int) -> int:
        """How many bytes `read` would decompress. Only the header of a frame is looked at."""
        number = self._chunk_of(int(self.rows[document]))
        return zstandard.frame_content_size(self._frame(number))

    def checks(self, documents: int, terms: int) -> Checks:
        """Check that each document has a row in one of the chunks."""
        data, starts, first_rows = map(np.asarray, self._frames)
        yield "chunks", are_starts(starts, len(first_rows) - 1, len(data))
        yield "rows", len(self.rows) == documents and all_below(self.rows, int(first_rows[-1]))

    def merge_memory(self) -> int:
        """About how many bytes the compressed text takes."""
        return self._file.size_of("stored")

    @cached_property
    def _frames(self) -> _Frames:
        return _Frames(
            self._file.read("stored", np.uint8).data,
            self._file.read("stored_starts", np.int64).data,
            self._file.read("stored_first_rows", np.int64).data,
        )

    def _rows_by_chunk(self, rows: UInt32Array) -> Iterator[tuple[int, list[int]]]:
        """Each chunk that holds some of the rows, and which of its own rows those are."""
        first_rows = np.asarray(self._frames.first_rows)
        for number, (start, stop) in enumerate(pairwise(rows.searchsorted(first_rows).tolist())):
            if start < stop:
                yield number, (rows[start:stop] - first_rows[number]).tolist()

    def _chunk_of(self, row: int) -> int:
        return bisect_right(self._frames.first_rows, row) - 1

    def _frame(self, number: int) -> memoryview:
        data, starts, _ = self._frames
        return data[starts[number] : starts[number + 1]]

    def _decompressed(self, number: int) -> bytes:
        return _THIS_THREAD.decompressor.decompress(self._frame(number))

    def _chunk(self, number: int, field_order: Sequence[str]) -> _Chunk:
        chunk = _DECODER.decode(self._decompressed(number))
        chunk.fields = _in_order(chunk.fields, field_order)
        return chunk


class StoredTextWriter(ComponentWriter[StoredTextReader]):
    """Compresses each batch of documents on another thread, while the next batch is read."""

    def __init__(self, options: BuildOptions, workers: Workers) -> None:
        super().__init__(options, workers)
        self._compressing: Future[zstandard.BufferWithSegmentsCollection] | None = None
        self._data = bytearray()
        self._starts = [0]
        self._first_rows = [0]
        self._field_order: dict[str, None] = {}

    @property
    def nbytes(self) -> int:
        """The size of the compressed text."""
        return len(self._data)

    def add(self, batch: DocumentBatch) -> None:
        """Store the fields and the metadata of new documents."""
        self._add_rows(len(batch), batch.fields, batch.metadata or ())

    def merge(self, source: StoredTextReader, documents: Int64Array) -> None:
        """Store these documents again, in new chunks that hold nothing of the deleted ones."""
        for group in source.read_in_groups(source.rows[documents], _MERGED_BYTES_AT_ONCE):
            names = dict.fromkeys(name for fields, _ in group for name in fields)
            columns = {name: [fields.get(name, "") for fields, _ in group] for name in names}
            metadata = [metadata for _, metadata in group]
            self._add_rows(len(group), columns, metadata if any(metadata) else ())

    def finish(self, draft: SortedDraft) -> ComponentContents:
        """The frames, and the way from a document to its own."""
        self._collect_frames()
        arrays: dict[str, GenericArray] = {
            "stored": np.frombuffer(self._data, np.uint8),
            "stored_starts": np.array(self._starts, np.int64),
            "stored_first_rows": np.array(self._first_rows, np.int64),
            "rows": draft.rows.astype(np.uint32),
        }
        return ComponentContents(arrays, {"field_order": list(self._field_order)})

    def _add_rows(
        self, count: int, columns: Mapping[str, Sequence[Text]], metadata: Sequence[Metadata]
    ) -> None:
        """Cut rows into chunks, and start to compress them. `metadata` is empty if none has any."""
        self._field_order.update(dict.fromkeys(columns))
        sizes = np.full(count, _ROW_OVERHEAD)
        for texts in columns.values():
            sizes += text_sizes(texts)
        encoded_metadata = list(map(_ENCODER.encode, metadata))
        if encoded_metadata:
            sizes += list(map(len, encoded_metadata))
        chunks = []
        for start, stop in pairwise(_chunk_edges(sizes)):
            fields = {name: texts[start:stop] for name, texts in columns.items()}
            chunk_metadata = list(map(msgspec.Raw, encoded_metadata[start:stop])) or None
            chunks.append(_ENCODER.encode(_Chunk(stop - start, fields, chunk_metadata)))
            self._first_rows.append(self._first_rows[-1] + stop - start)
        self._collect_frames()
        self._compressing = self._workers.start(_compress, chunks)

    def _collect_frames(self) -> None:
        """Wait for the chunks that are being compressed, and append them."""
        if self._compressing is None:
            return
        frames = self._compressing.result()
        for number in range(len(frames)):
            self._data += frames[number].tobytes()
            self._starts.append(len(self._data))
        self._compressing = None


STORED_TEXT = Component("stored_text", StoredTextReader, StoredTextWriter)


def _in_order(fields: dict[str, Any], field_order: Sequence[str]) -> dict[str, Any]:
    """The fields in this order, and then any others."""
    if len(fields) < 2:
        return fields
    return {name: fields[name] for name in field_order if name in fields} | fields


def _chunk_edges(sizes: Int64Array) -> list[int]:
    """The first row of each chunk, and then the number of rows.

    A document that would fill a chunk has one to itself, so no other costs as much to read.
    """
    # A chunk holds the rows that start within one stretch, so a large row is always its last.
    stretches = (np.cumsum(sizes) - sizes) // _CHUNK_CHARACTERS
    starts_chunk = (np.diff(stretches, prepend=-1) > 0) | (sizes >= _CHUNK_CHARACTERS)
    return [*np.flatnonzero(starts_chunk).tolist(), len(sizes)]


def _compress(chunks: list[bytes]) -> "zstandard.BufferWithSegmentsCollection":
    # One call for them all, since each call must win the GIL back from the reading thread.
    compressor = zstandard.ZstdCompressor(level=_COMPRESSION_LEVEL)
    return compressor.multi_compress_to_buffer(list(chunks))
