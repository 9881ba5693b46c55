"""The stored-text component: the documents as they were given, in small compressed chunks.

A chunk is a few consecutive rows in one Zstandard frame, as `chunks.py` describes.

    stored              the frames, end to end
    stored_starts       where each frame starts, and where the last one stops
    stored_first_rows   each chunk's first row, and then the number of rows
    rows                each document's row
    dropped_bounds      the field bounds of each row that is no document, as a later one replaced it

Rows are in order of arrival, so they can be compressed before the documents have their numbers.
"""

import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
import zstandard

from ir_lm.analysis.term_numbers import TextTerms
from ir_lm.arrays import GenericArray, Int64Array, UInt32Array
from ir_lm.jit import Bundle, pack
from ir_lm.jit.workers import Workers
from ir_lm.records import DocumentBatch, Text
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.segment.abridging import END, SegmentTerms, expand
from ir_lm.storage.segment.chunks import DECODER, UNREAD_DECODER, Chunk, UnreadChunk, cut, joined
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
from ir_lm.storage.segment.positions import PositionsReader
from ir_lm.storage.segment.postings.reader import PostingsReader
from ir_lm.storage.segment.token_codes import SAME_NUMBERS, decode_tokens

_MERGED_BYTES_AT_ONCE = 2**21
"""How much text a merge holds uncompressed. Less would make more calls, and more short chunks."""

_USUAL_TERM_BYTES = 6
"""About how much a mark grows when it is expanded."""

StoredRow = tuple[dict[str, Text], Mapping[str, Any]]
"""A document's fields and its metadata."""


OpenedChunks = dict[tuple[ComponentReader, int], tuple[UnreadChunk, bytes]]
"""Chunks that have been decompressed, with any abridged texts, by their reader and number."""


class _Frames(NamedTuple):
    """The compressed chunks of a segment, as views, from which one item is read fastest."""

    data: memoryview
    starts: memoryview
    first_rows: memoryview


class _PerThread(threading.local):
    """Making a decompressor costs half as much as using it, and threads cannot share one."""

    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()


_VALUE_DECODER = msgspec.json.Decoder()
_THIS_THREAD = _PerThread()


class StoredTextReader(ComponentReader):
    """Reads a segment's documents. Their fields come in any `field_order` that is asked for."""

    def __init__(self, file: ArrayFile) -> None:
        super().__init__(file)
        self._positions = PositionsReader(file)
        self._columns_by_names: dict[tuple[str, ...], Int64Array] = {}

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
        row -= self._frames.first_rows[number]
        known = opened.get((self, number))
        if known is None:
            json, _, abridged = self._decompressed(number).partition(END)
            known = opened[self, number] = UNREAD_DECODER.decode(json), abridged
        chunk, abridged = known
        texts: Iterable[tuple[str, Text]]
        if abridged:
            bounds = self._positions.bounds[document : document + 1]
            texts = zip(chunk.abridged, self._whole(chunk, abridged, row, bounds), strict=True)
        else:
            texts = [(name, _VALUE_DECODER.decode(own[row])) for name, own in chunk.fields.items()]
        fields = _in_order({name: text for name, text in texts if text}, field_order)
        return fields, _VALUE_DECODER.decode(chunk.metadata[row]) if chunk.metadata else {}

    def read_many(self, documents: Int64Array) -> Iterator[StoredRow]:
        """The fields and metadata of documents that are given in their order of arrival."""
        for fields, metadata in self.read_by_chunk(documents):
            yield from zip(fields, metadata, strict=True)

    def read_by_chunk(
        self, documents: Int64Array, field_order: Sequence[str] = ()
    ) -> Iterator[tuple[list[dict[str, Text]], list[Mapping[str, Any]]]]:
        """The same for one chunk at a time, as a list of the fields and one of the metadata."""
        for number, rows in self._rows_by_chunk(self.rows[documents]):
            chunk = self._read_rows(number, rows)
            fields = _by_row(_in_order(chunk.fields, field_order), len(rows))
            yield fields, chunk.metadata or [{} for _ in rows]

    def read_in_groups(self, rows: UInt32Array, group_bytes: int) -> Iterator[Chunk]:
        """Some rows, which are given in order, in groups that each hold about so many bytes."""
        chunks = []
        size = 0
        for number, own_rows in self._rows_by_chunk(rows):
            chunks.append(self._read_rows(number, own_rows))
            size += max(chunks[-1].size, zstandard.frame_content_size(self._frame(number)))
            if size >= group_bytes:
                yield joined(chunks)
                chunks = []
                size = 0
        if chunks:
            yield joined(chunks)

    def terms_of(self, documents: Int64Array, names: Iterable[str]) -> TextTerms:
        """The terms of these fields, for each of the documents in turn."""
        spans = self._positions.bounds[documents][:, self._edges_of(names)].reshape(-1, 2)
        sizes = spans[:, 1] - spans[:, 0]
        tokens = np.empty(sizes.sum(), np.uint32)
        forward_index = self._positions.forward_index
        decode_tokens(forward_index.tokens, np.ascontiguousarray(spans), SAME_NUMBERS, tokens)
        return TextTerms(PostingsReader(self._file).terms.strings, tokens, sizes)

    def bytes_to_read(self, document: int) -> int:
        """About how many bytes `read` would write out. Only a frame's header is looked at."""
        frame = self._frame(self._chunk_of(int(self.rows[document])))
        bounds = self._positions.bounds[document].tolist()
        return zstandard.frame_content_size(frame) + _USUAL_TERM_BYTES * int(bounds[-1] - bounds[0])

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

    @cached_property
    def _segment_terms(self) -> Bundle[SegmentTerms]:
        terms = PostingsReader(self._file).terms.strings
        tokens = self._positions.forward_index.tokens
        return pack(SegmentTerms, [SegmentTerms(*tokens, terms.blob, terms.starts)])

    @cached_property
    def _bounds_by_row(self) -> UInt32Array:
        kept = self._positions.bounds
        bounds = np.empty((self._frames.first_rows[-1], kept.shape[1]), np.uint32)
        bounds[self.rows] = kept
        if len(kept) < len(bounds):
            dropped = np.delete(np.arange(len(bounds)), self.rows)
            bounds[dropped] = self._file.read("dropped_bounds", np.uint32)
        return bounds

    def _edges_of(self, names: Iterable[str]) -> Int64Array:
        """The columns of each field's start and stop. A field without words may have none."""
        edges = {name: (column, column + 1) for column, name in enumerate(self._positions.fields)}
        return np.array([edges.get(name, (0, 0)) for name in names], np.int64).reshape(-1, 2)

    def _rows_by_chunk(self, rows: UInt32Array) -> Iterator[tuple[int, list[int]]]:
        """Each chunk that holds some of the rows, and which of its own rows those are."""
        first_rows = np.asarray(self._frames.first_rows)
        edges = rows.searchsorted(first_rows)
        own_rows = rows - first_rows[:-1].repeat(np.diff(edges))
        for number, (start, stop) in enumerate(pairwise(edges.tolist())):
            if start < stop:
                yield number, own_rows[start:stop].tolist()

    def _chunk_of(self, row: int) -> int:
        return bisect_right(self._frames.first_rows, row) - 1

    def _frame(self, number: int) -> memoryview:
        data, starts, _ = self._frames
        return data[starts[number] : starts[number + 1]]

    def _decompressed(self, number: int) -> bytes:
        return _THIS_THREAD.decompressor.decompress(self._frame(number))

    def _read_rows(self, number: int, rows: list[int]) -> Chunk:
        """A chunk with only these of its rows, and their whole texts."""
        json, _, abridged = self._decompressed(number).partition(END)
        chunk = DECODER.decode(json)
        if abridged:
            start = self._frames.first_rows[number]
            bounds = self._bounds_by_row[start + rows[0] : start + rows[-1] + 1]
            width = len(chunk.abridged)
            # The rows before the first that is wanted are not expanded, but keep their places.
            texts = [""] * (rows[0] * width) + self._whole(chunk, abridged, rows[0], bounds)
            chunk.fields = {name: texts[place::width] for place, name in enumerate(chunk.abridged)}
        if len(rows) < chunk.rows:
            chunk.keep(rows)
        return chunk

    def _whole(
        self, chunk: Chunk | UnreadChunk, abridged: bytes, first_row: int, bounds: UInt32Array
    ) -> list[str]:
        """The whole text of each field, for consecutive rows of a chunk that have these bounds."""
        columns = self._columns_by_names.get(chunk.abridged)
        if columns is None:
            columns = self._edges_of(chunk.abridged)[:, 0].copy()
            self._columns_by_names[chunk.abridged] = columns
        texts = expand(self._segment_terms, abridged, first_row, bounds, columns, chunk.size)
        if texts is None:
            raise self._file.damaged("its stored text does not agree with its tokens")
        return texts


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

    def add_analysed(self, batch: DocumentBatch, terms: TextTerms) -> None:
        """Store the fields and the metadata of new documents."""
        self._add(Chunk(len(batch), dict(batch.fields), batch.metadata), terms)

    def merge(self, source: StoredTextReader, documents: Int64Array) -> None:
        """Store these documents again, in new chunks that hold nothing of the deleted ones."""
        done = 0
        for group in source.read_in_groups(source.rows[documents], _MERGED_BYTES_AT_ONCE):
            self._add(group, source.terms_of(documents[done : done + group.rows], group.fields))
            done += group.rows

    def finish(self, draft: SortedDraft) -> ComponentContents:
        """The frames, and the way from a document to its own."""
        self._collect_frames()
        arrays: dict[str, GenericArray] = {
            "stored": np.frombuffer(self._data, np.uint8),
            "stored_starts": np.array(self._starts, np.int64),
            "stored_first_rows": np.array(self._first_rows, np.int64),
            "rows": draft.rows.astype(np.uint32),
            "dropped_bounds": draft.dropped_bounds,
        }
        return ComponentContents(arrays, {"field_order": list(self._field_order)})

    def _add(self, rows: Chunk, terms: TextTerms) -> None:
        """Cut rows into chunks, and start to compress them."""
        self._field_order.update(dict.fromkeys(rows.fields))
        edges, compress = cut(rows, terms)
        first_row = self._first_rows[-1]
        self._first_rows += [first_row + edge for edge in edges[1:]]
        self._collect_frames()
        self._compressing = self._workers.start(compress)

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


def _by_row(columns: dict[str, list[Text]], rows: int) -> list[dict[str, Text]]:
    """Each row's fields, without those that are empty."""
    if len(columns) == 1:  # The usual case, which is quicker this way.
        [(name, texts)] = columns.items()
        return [{name: text} if text else {} for text in texts]
    fields: list[dict[str, Text]] = [{} for _ in range(rows)]
    for name, texts in columns.items():
        for own, text in zip(fields, texts, strict=True):
            if text:
                own[name] = text
    return fields
