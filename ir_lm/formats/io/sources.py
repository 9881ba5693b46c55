"""Opening a file or standard input, compressed or not, as bytes or as numbered lines of text.

Reading goes through these layers, and a reader enters at the one that it needs:

    open_bytes           the stored bytes, decompressed
    TextSource.chunks    those bytes as UTF-8, cut anywhere
    TextSource.blocks    the same, cut between lines that end in line feeds, with their numbers
    TextSource.lines     one line at a time, as a string

A failure in any layer becomes an `InputError` that names the file.
"""

import codecs
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from ir_lm.errors import InputError, IrLmError, ParameterError
from ir_lm.options import option

PathLike = str | os.PathLike[str]

Advance = Callable[[float], None]
"""Is told the number of stored bytes after each read, to show progress."""

STANDARD_INPUT = "-"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
"""The kinds of compression that can be written as well as read."""

MAX_RECORD_BYTES = 64 << 20
"""The longest line, record or one-document file."""
BLOCK_BYTES = 256 << 10
"""How much is read at once: little enough to stay in the processor's cache while it is parsed."""
FIRST_BLOCK_BYTES = 1 << 20
"""The first read is larger, so that it shows the layout even of a file with long lines."""
HEAD_BYTES = 1 << 16
"""How much of a file is looked at to tell its format."""
_OPENING_BYTES = 100_000
"""How much of a file is looked at to find a table's header."""
_WORTH_NUMPY_BYTES = 1 << 17
"""From this size on, NumPy counts lines so much faster that importing it pays."""
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_SIGNATURE_BYTES = 4
"""Enough of a file's start to tell a compressed file from its content."""
_LZW_SIGNATURE = b"\x1f\x9d"
"""The first bytes of a file that the Unix program `compress` has packed."""
_OTHER_PACKED_SIGNATURES = (b"\x1f\x8b", b"BZh", b"\xfd7zX", b"\x28\xb5\x2f\xfd")
"""Those of gzip, bzip2, xz and Zstandard."""
# The TREC disks' `.0Z` and `.1Z` are not here, since only they tell the parts of a file apart.
_PACKED_SUFFIXES = (*COMPRESSION_SUFFIXES, ".z")
# A NUL, or four of the rarest control codes close together.
_CONTROL_BYTES = re.compile(rb"\0|(?:[\x01-\x07][^\x01-\x07]{0,8}){4}")


def looks_binary(start: bytes) -> bool:
    """Whether the first bytes of something have control codes that text does not."""
    return _CONTROL_BYTES.search(start) is not None


def source_name(path: PathLike) -> str:
    """Return what messages call a source."""
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def without_compression(name: str) -> str:
    """Drop a suffix such as `.gz` from a file's name."""
    if name.lower().endswith(_PACKED_SUFFIXES):
        return name.rpartition(".")[0]
    return name


@lru_cache(maxsize=16)  # Telling what one file is asks many times.
def suffix_of(name: str) -> str:
    """Return the suffix that tells a file's format: `csv` for both `a.CSV` and `a.csv.gz`."""
    file_name = without_compression(os.path.basename(name))  # noqa: PTH119 (a Path is slower)
    stem, _, suffix = file_name.rpartition(".")
    return suffix.lower() if stem else ""


def too_large(source: str, line: int | None, what: str, remedy: str = "") -> InputError:
    """Make the error for something that is longer than `MAX_RECORD_BYTES`."""
    problem = f"{what} is over the limit of {MAX_RECORD_BYTES >> 20} MiB"
    return InputError.at(source, line, f"{problem}; {remedy}" if remedy else problem)


def undecodable(source: str, line: int | None, encoding: str = "utf-8") -> InputError:
    """Make the error for bytes that are not text in the encoding."""
    return InputError.at(
        source,
        line,
        f"is not {encoding.upper()} text; save it as UTF-8, or name its encoding with"
        f" {option('encoding')} (such as cp1252, latin-1 or utf-16)",
    )


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    """Blame the file for any failure inside the block. Each library has its own kinds of error."""
    try:
        yield
    except (IrLmError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError.at(name, None, f"cannot be read: {error.strerror}") from error
        raise InputError.at(
            name, None, f"is damaged or cut short ({error}); copy or download it again"
        ) from error


class _MeteredStream(io.RawIOBase):
    """A stream that reports how much is read from it, and whose failures name the source."""

    def __init__(
        self, stream: Any, name: str, advance: Advance | None, *, can_seek: bool = False
    ) -> None:
        self._stream = stream
        self._name = name
        self._advance = advance
        self._can_seek = can_seek

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._can_seek

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position: int = self._stream.seek(offset, whence)
        return position

    def readinto(self, buffer: object) -> int:
        with unpacking(self._name):
            size: int = self._stream.readinto(buffer)
        if self._advance:
            self._advance(size)
        return size


@contextmanager
def decompressed(
    stream: IO[bytes], name: str, advance: Advance | None = None
) -> Iterator[io.BufferedReader]:
    """Undo gzip, bzip2, xz, Zstandard or `compress`, whatever the stream's name says."""
    stored: io.BufferedReader = io.BufferedReader(_MeteredStream(stream, name, advance))
    start = stored.peek(_SIGNATURE_BYTES)
    if start.startswith(_LZW_SIGNATURE):
        from ir_lm.formats.io.lzw import LzwReader

        unpacker: IO[bytes] | LzwReader = LzwReader(stored)
    elif start.startswith(_OTHER_PACKED_SIGNATURES):
        from xopen import xopen

        unpacker = xopen(stored, "rb", threads=0)
    else:
        yield stored
        return
    with unpacker:
        yield io.BufferedReader(_MeteredStream(unpacker, name, advance=None))


@contextmanager
def open_bytes(path: PathLike, advance: Advance | None = None) -> Iterator[io.BufferedReader]:
    """Open the decompressed bytes of a path, or of standard input for `-`."""
    name = source_name(path)
    with ExitStack() as stack:
        if os.fspath(path) == STANDARD_INPUT:
            stream: IO[bytes] = sys.stdin.buffer
        else:
            with unpacking(name):
                stream = stack.enter_context(Path(path).open("rb"))
        yield stack.enter_context(decompressed(stream, name, advance))


def read_head(path: PathLike) -> bytes:
    """Read the first bytes of a file, decompressed and without a byte-order mark."""
    with open_bytes(path) as stream:
        return stream.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8)


@dataclass(frozen=True, slots=True)
class ByteSource:
    """Decompressed bytes that are read once, either from `stream` or through `seekable`."""

    name: str
    """What messages call the source."""
    stream: io.BufferedReader
    path: PathLike | None = None
    """What the stream reads. Standard input and a member of an archive have no path."""
    advance: Advance | None = None

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Open the bytes for reading in any order, as zip and Parquet need.

        Unless they lie uncompressed in a file of their own, they are copied to a temporary one.
        """
        if self.path is not None and Path(self.path).is_file():
            with Path(self.path).open("rb") as file:
                signature = self.stream.peek(_SIGNATURE_BYTES)[:_SIGNATURE_BYTES]
                if file.read(_SIGNATURE_BYTES) == signature:
                    metered = _MeteredStream(file, self.name, self.advance, can_seek=True)
                    yield io.BufferedReader(metered)
                    return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(self.stream, copy)
            copy.seek(0)
            yield copy

    def whole(self, limit: int) -> bytes | None:
        """Read all the bytes, or give None if there are more than `limit`."""
        return _joined(iter(partial(self.stream.read, BLOCK_BYTES), b""), limit)


def _joined(chunks: Iterable[bytes], limit: int) -> bytes | None:
    """The chunks as one, or None as soon as they prove to hold more than `limit` bytes."""
    kept = []
    size = 0
    for chunk in chunks:
        kept.append(chunk)
        size += len(chunk)
        if size > limit:
            return None
    return b"".join(kept)


def check_encoding(encoding: str) -> str:
    """Return an encoding's standard name, or refuse one that is unknown or not for text."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise ParameterError(
            f"unknown encoding {encoding!r}; usual ones are utf-8, cp1252, latin-1 and utf-16"
        ) from None
    return codecs.lookup(encoding).name


def count_lines(data: bytes) -> int:
    """Count the line feeds."""
    if len(data) < _WORTH_NUMPY_BYTES:
        return data.count(b"\n")
    # Several times faster than bytes.count, and other threads run meanwhile.
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def opening_lines(head: bytes) -> list[str]:
    """Split off the first lines, to tell the layout. Bad bytes are left for reading to report."""
    return head[:_OPENING_BYTES].decode(errors="replace").split("\n")


def decode_utf8(data: bytes, source: str, first_line: int = 1) -> str:
    """Decode lines of a file, or say which of them is not UTF-8."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise undecodable(source, line) from None


class LineBlock(NamedTuple):
    """Whole lines as UTF-8 that is not yet checked, each ending in a line feed."""

    source: str
    lines: range
    """The numbers of the lines in their file."""
    data: bytes

    def text(self) -> str:
        """Decode the lines, or say which of them is not UTF-8."""
        text = decode_utf8(self.data, self.source, self.lines.start)
        # Files joined by `cat` keep their byte-order marks.
        if "\ufeff" in text:
            return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
        return text


class Readable(Protocol):
    """As much of a binary stream as a `TextSource` needs."""

    def read(self, size: int, /) -> bytes:
        """Read up to `size` bytes, and none only at the end."""


class TextSource:
    """Text that is read once, by any one of its methods. Every line end becomes a line feed.

    `name` is what messages call it. A stream that starts in the middle of a file gives the number
    of its `first_line` there.
    """

    def __init__(
        self, name: str, stream: Readable, encoding: str = "utf-8", first_line: int = 1
    ) -> None:
        self.name = name
        self._first_line = first_line
        self._next_size = FIRST_BLOCK_BYTES
        self.encoding = check_encoding(encoding)
        self._unread = self._read(stream)

    def _read(self, stream: Readable) -> Iterator[bytes]:
        while chunk := stream.read(self._next_size):
            self._next_size = BLOCK_BYTES
            yield chunk

    def holding(self, size: int, growth: int = 1) -> None:
        """Say how much is held of an unfinished record, to have `growth` times that read next.

        As reads grow with it, a parser that starts a long record over takes linear time.
        """
        self._next_size = max(self._next_size, min(growth * size, MAX_RECORD_BYTES - size))

    @cached_property
    def _first_stored(self) -> bytes:
        return next(self._unread, b"")

    @cached_property
    def head(self) -> bytes:
        """The first megabyte, for telling the format. Looking does not use it up.

        Bytes that are not in the encoding are left for reading to report.
        """
        stored = iter([self._first_stored])
        return _without_crlf(next(self._as_utf8(stored, errors="ignore")))

    def stored(self, remedy: str = "") -> bytes:
        """Read the whole file undecoded, for a format that declares its own encoding."""
        return self._whole(chain([self._first_stored], self._unread), remedy)

    def chunks(self) -> Iterator[bytes]:
        """Read UTF-8 that is not yet checked, and that may be cut inside a character or a CRLF."""
        return self._as_utf8(chain([self._first_stored], self._unread))

    def _as_utf8(self, chunks: Iterator[bytes], errors: str = "strict") -> Iterator[bytes]:
        if self.encoding != "utf-8":
            chunks = map(str.encode, codecs.iterdecode(chunks, self.encoding, errors))
        returns_end_lines = None  # They do only in a file that has no line feeds at first.
        try:
            for chunk in chain([next(chunks, b"").removeprefix(codecs.BOM_UTF8)], chunks):
                if returns_end_lines is None and (b"\n" in chunk or b"\r" in chunk[:-1]):
                    returns_end_lines = b"\n" not in chunk
                yield chunk.replace(b"\r", b"\n") if returns_end_lines else chunk
        except UnicodeError:
            raise undecodable(self.name, None, self.encoding) from None

    def blocks(self) -> Iterator[LineBlock]:
        """Read whole lines, many at a time."""
        line = self._first_line
        unfinished = b""  # The start of a line that a later chunk ends.
        for chunk in self.chunks():
            end = chunk.rfind(b"\n") + 1
            rest_of_line = chunk.find(b"\n") if end else len(chunk)
            if len(unfinished) + rest_of_line > MAX_RECORD_BYTES:
                raise too_large(self.name, line, "the line")
            if end:
                # The view saves a copy.
                data = _without_crlf(unfinished + memoryview(chunk)[:end])
                unfinished = b""
                lines = range(line, line + count_lines(data))
                yield LineBlock(self.name, lines, data)
                line = lines.stop
            unfinished += chunk[end:]
            self.holding(len(unfinished))
        if unfinished:
            yield LineBlock(self.name, range(line, line + 1), _without_crlf(unfinished + b"\n"))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Read every line with its number, blank ones too, without its line end."""
        for block in self.blocks():
            yield from zip(block.lines, block.text().split("\n"), strict=False)

    def text(self, remedy: str = "") -> str:
        """Read the whole text. If it is too large, the message ends with the `remedy`."""
        data = _without_crlf(self._whole(self.chunks(), remedy))
        return decode_utf8(data, self.name, self._first_line)

    def _whole(self, chunks: Iterable[bytes], remedy: str) -> bytes:
        data = _joined(chunks, MAX_RECORD_BYTES)
        if data is None:
            raise too_large(self.name, None, "the file", remedy)
        return data


def _without_crlf(chunk: bytes) -> bytes:
    """Deleting one byte is ten times quicker than replacing two, but would take lone ones too."""
    if b"\r" not in chunk:
        return chunk
    if _LONE_RETURN.search(chunk):
        return chunk.replace(b"\r\n", b"\n")
    return chunk.replace(b"\r", b"")


@contextmanager
def open_text(path: PathLike, encoding: str = "utf-8") -> Iterator[TextSource]:
    """Open the text of a path, or of standard input for `-`."""
    with open_bytes(path) as stream:
        yield TextSource(source_name(path), stream, encoding)


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Read each line of a file with its number, counted from 1."""
    with open_text(path, encoding) as source:
        yield from source.lines()


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    """Read the whole text of a file that is no larger than `MAX_RECORD_BYTES`."""
    with open_text(path, encoding) as source:
        return source.text()
