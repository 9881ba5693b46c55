"""The documents as they were given, in small compressed blocks."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import zstandard

from ir_lm.arrays import Array
from ir_lm.jit.workers import Workers
from ir_lm.records import DocumentBatch, Text, text_sizes
from ir_lm.storage.segment.component import Component

_BLOCK_CHARACTERS = 8_000
_ROW_OVERHEAD = 50
_LEVEL = 1

Record = tuple[dict[str, Text], Mapping[str, Any]]
"""A document's fields and metadata."""


class Block(msgspec.Struct, array_like=True, gc=False):
    rows: int
    fields: dict[str, Any]
    metadata: Any

    def record(self, row: int) -> Record:
        fields = {name: texts[row] for name, texts in self.fields.items() if texts[row]}
        return fields, self.metadata[row] if self.metadata else {}


class _PerThread(threading.local):
    """Making a decompressor costs half as much as using it, and threads cannot share one."""

    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()


# msgspec needs a hook for a subclass of str, such as a term.
_ENCODER = msgspec.json.Encoder(enc_hook=str.__str__)
_DECODER, _THREAD = msgspec.json.Decoder(Block), _PerThread()


class StoredWriter:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._compressing: Future[Any] | None = None
        self._data = bytearray()
        self._starts, self._first_rows = [0], [0]

    @property
    def nbytes(self) -> int:
        return len(self._data)

    def add(self, batch: DocumentBatch) -> None:
        sizes = np.full(len(batch), _ROW_OVERHEAD)
        for texts in batch.fields.values():
            sizes += text_sizes(texts)
        encoded = list(map(_ENCODER.encode, batch.metadata or ()))
        if encoded:
            sizes += list(map(len, encoded))
        blocks = []
        for start, stop in pairwise(_block_edges(sizes)):
            fields = {name: texts[start:stop] for name, texts in batch.fields.items()}
            metadata = list(map(msgspec.Raw, encoded[start:stop])) if encoded else None
            blocks.append(_ENCODER.encode(Block(stop - start, fields, metadata)))
            self._first_rows.append(self._first_rows[-1] + stop - start)
        self._collect()
        self._compressing = self._workers.start(_compress, blocks)

    def finish(self) -> dict[str, Array]:
        self._collect()
        return {
            "stored": np.frombuffer(self._data, np.uint8),
            "stored_starts": np.array(self._starts, np.int64),
            "stored_first_rows": np.array(self._first_rows, np.int64),
        }

    def _collect(self) -> None:
        for frame in self._compressing.result() if self._compressing else ():
            self._data += frame
            self._starts.append(len(self._data))
        self._compressing = None


def _block_edges(sizes: Array) -> list[int]:
    """The first row of each block, and then the number of rows.

    A document that would fill a block has one to itself, so no other costs as much to read.
    """
    # A block holds the rows that start within one stretch, so a large row is always its last.
    stretches = (np.cumsum(sizes) - sizes) // _BLOCK_CHARACTERS
    starts_block = (np.diff(stretches, prepend=-1) > 0) | (sizes >= _BLOCK_CHARACTERS)
    return [*np.flatnonzero(starts_block).tolist(), len(sizes)]


def _compress(blocks: Sequence[bytes]) -> Any:
    # One call for them all, since each call must win the GIL back from the reader.
    return zstandard.ZstdCompressor(level=_LEVEL).multi_compress_to_buffer(list(blocks))


class StoredReader:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._data, self._starts = arrays["stored"], arrays["stored_starts"]
        self._first_rows = arrays["stored_first_rows"]

    def record(self, row: int) -> Record:
        number = self._block_of(row)
        return self._block(number).record(row - int(self._first_rows[number]))

    def records(self) -> Iterator[Record]:
        for block in map(self._block, range(len(self._starts) - 1)):
            yield from map(block.record, range(block.rows))

    def block_bytes(self, row: int) -> int:
        """How many bytes reading a row decompresses. Only the block's header is read."""
        return zstandard.frame_content_size(self._data[self._starts[self._block_of(row)] :].data)

    def _block_of(self, row: int) -> int:
        return int(self._first_rows.searchsorted(row, "right")) - 1

    def _block(self, number: int) -> Block:
        frame = self._data[self._starts[number] : self._starts[number + 1]]
        return _DECODER.decode(_THREAD.decompressor.decompress(frame.data))


STORED_TEXT = Component("stored_text")
