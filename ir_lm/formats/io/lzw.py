"""Reading files that the Unix program `compress` has packed, as those of the TREC disks are.

The library can only write all of its output to a stream. So that a file is never held whole, it
runs on a thread of its own, which waits whenever it is a few chunks ahead of the reader.

No exception may pass through the library, since on Windows that aborts the process. So it is
stopped by ending its input, and a failure to read is raised once it has returned.
"""

import io
import sys
import threading
from queue import Queue
from typing import IO, Any

_CHUNK_BYTES = 256 << 10
_CHUNKS_AHEAD = 2


class LzwReader(io.RawIOBase):
    """The unpacked bytes of a stream. It must be closed, which ends its thread."""

    def __init__(self, packed: IO[bytes]) -> None:
        # An empty chunk marks the end, and an exception a failure.
        self._chunks: Queue[bytes | Exception] = Queue(_CHUNKS_AHEAD)
        self._chunk = io.BytesIO()
        self._has_ended = False
        self._input = _EndableInput(packed)
        threading.Thread(target=self._unpack, daemon=True).start()

    def readable(self) -> bool:
        """Say that it can be read."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill some of the buffer, and none only at the end."""
        size = self._chunk.readinto(buffer)
        if size or self._has_ended:
            return size
        chunk = self._take()
        if isinstance(chunk, Exception):
            raise chunk
        self._chunk = io.BytesIO(chunk)
        return self._chunk.readinto(buffer)

    def close(self) -> None:
        """Stop the thread, wherever it has got to."""
        self._input.is_wanted = False
        # While Python shuts down, other threads do not run, so there is none to wait for.
        while not self._has_ended and not sys.is_finalizing():
            self._take()
        super().close()

    def _take(self) -> bytes | Exception:
        chunk = self._chunks.get()
        self._has_ended = isinstance(chunk, Exception) or not chunk
        return chunk

    def _unpack(self) -> None:
        try:
            import ncompress

            output = _ChunkWriter(self._chunks)
            ncompress.decompress(self._input, output)
            output.hand_over()
        except Exception as error:
            self._chunks.put(self._input.failure or error)
        else:
            self._chunks.put(self._input.failure or b"")


class _EndableInput:
    """The packed bytes, which end early if they are no longer wanted or cannot be read."""

    def __init__(self, packed: IO[bytes]) -> None:
        self.is_wanted = True
        self.failure: Exception | None = None
        self._packed = packed

    def read(self, size: int) -> bytes:
        try:
            return self._packed.read(size) if self.is_wanted else b""
        except Exception as error:
            self.failure = error
            self.is_wanted = False
            return b""


class _ChunkWriter:
    """Joins the library's small writes into chunks, since each change of thread takes time."""

    def __init__(self, chunks: Queue[bytes | Exception]) -> None:
        self._chunks = chunks
        self._gathered = bytearray()

    def write(self, data: bytes) -> None:
        self._gathered += data
        if len(self._gathered) >= _CHUNK_BYTES:
            self.hand_over()

    def hand_over(self) -> None:
        if self._gathered:
            self._chunks.put(bytes(self._gathered))
            self._gathered.clear()
