"""Opening a file or standard input, compressed or not, as numbered lines of text."""

import codecs
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from ir_lm.errors import InputError, IrLmError, ParameterError

PathLike = str | os.PathLike[str]

STANDARD_INPUT = "-"
BLOCK_BYTES = 256 << 10
"""Small enough to stay in the processor's cache while it is parsed."""
FIRST_BLOCK_BYTES = 1 << 20
HEAD_BYTES = 1 << 16
_COMPRESSION = re.compile(r"\.(?:gz|bz2|xz|zst)\Z", re.IGNORECASE)
_OPENING_BYTES = 100_000
MAX_RECORD_BYTES = 64 << 20
"""The longest line, record or one-document file."""


def source_name(path: PathLike) -> str:
    """What messages call this source."""
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def too_large(source: str, line: int | None, what: str, remedy: str = "") -> InputError:
    problem = f"{what} is over the limit of {MAX_RECORD_BYTES >> 20} MiB"
    return InputError.at(source, line, f"{problem}; {remedy}" if remedy else problem)


def check_encoding(encoding: str) -> str:
    """The encoding's standard name."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise ParameterError(
            f"unknown encoding {encoding!r}; usual ones are utf-8, cp1252, latin-1 and utf-16"
        ) from None
    return codecs.lookup(encoding).name


def count_lines(data: bytes) -> int:
    if len(data) < 1 << 17:
        return data.count(b"\n")
    # Several times faster than bytes.count, and other threads run meanwhile.
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    """Blames the file for a failure to unpack it. Each library has its own kinds of error."""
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


class Metered(io.RawIOBase):
    """A stream that reports how much is read from it, and whose failures name the source."""

    def __init__(
        self, stream: Any, name: str, advance: Callable[[float], None] | None, seeks: bool = False
    ) -> None:
        self._stream, self._name, self._advance, self._seeks = stream, name, advance, seeks

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._seeks

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position: int = self._stream.seek(offset, whence)
        return position

    def readinto(self, buffer: Any) -> int:
        with unpacking(self._name):
            size: int = self._stream.readinto(buffer)
        if self._advance:
            self._advance(size)
        return size


@contextmanager
def decompressed(
    stream: IO[bytes], name: str, advance: Callable[[float], None] | None = None
) -> Iterator[io.BufferedReader]:
    """The stream without its gzip, bzip2, xz or Zstandard layer, whatever its name says."""
    from xopen import xopen

    packed: io.BufferedReader = io.BufferedReader(Metered(stream, name, advance))
    with xopen(packed, "rb", threads=0) as plain:
        yield packed if plain is packed else io.BufferedReader(Metered(plain, name, None))


@contextmanager
def open_bytes(
    path: PathLike, advance: Callable[[float], None] | None = None
) -> Iterator[io.BufferedReader]:
    """The decompressed bytes of a path or `-`. `advance` is told of each stored byte read."""
    name = source_name(path)
    with ExitStack() as stack:
        if os.fspath(path) == STANDARD_INPUT:
            stream: IO[bytes] = sys.stdin.buffer
        else:
            with unpacking(name):
                stream = stack.enter_context(Path(path).open("rb"))
        yield stack.enter_context(decompressed(stream, name, advance))


def read_head(path: PathLike) -> bytes:
    """The first bytes of a file, decompressed and without a byte-order mark."""
    with open_bytes(path) as stream:
        return stream.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8)


def without_compression(name: str) -> str:
    return _COMPRESSION.sub("", name)


def suffix_of(name: str) -> str:
    stem, _, suffix = without_compression(name.rpartition("/")[2]).rpartition(".")
    return suffix.lower() if stem else ""


class LineBlock(NamedTuple):
    """Whole lines as UTF-8 that is not yet checked, each ending in a line feed."""

    source: str
    lines: range
    data: bytes

    def text(self) -> str:
        # Files joined by `cat` keep their byte-order marks.
        text = decode(self.data, self.source, self.lines.start)
        if "\ufeff" in text:
            return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
        return text


Block = LineBlock


def decode(data: bytes, source: str, first_line: int = 1) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise undecodable(source, line) from None


def opening_lines(head: bytes) -> list[str]:
    """The first lines, for telling the layout. Reading them properly reports any bad bytes."""
    return head[:_OPENING_BYTES].decode(errors="replace").split("\n")


def undecodable(source: str, line: int | None, encoding: str = "utf-8") -> InputError:
    return InputError.at(
        source,
        line,
        f"is not {encoding.upper()} text; save it as UTF-8, or name its encoding with --encoding"
        " (such as cp1252, latin-1 or utf-16)",
    )


class TextSource:
    """Text that is read once, by any one of its methods. Every line end becomes a line feed."""

    def __init__(self, name: str, stream: IO[bytes], encoding: str = "utf-8") -> None:
        self.name = name
        self._next_size = FIRST_BLOCK_BYTES
        self._rest = _with_line_feeds(_as_utf8(name, self._read(stream), check_encoding(encoding)))

    def _read(self, stream: IO[bytes]) -> Iterator[bytes]:
        while chunk := stream.read(self._next_size):
            self._next_size = BLOCK_BYTES
            yield chunk

    def holding(self, size: int) -> None:
        """Say how much is held of an unfinished record.

        Reads grow with it, so a parser that starts a long record over takes linear time.
        """
        self._next_size = max(self._next_size, min(size // 2, MAX_RECORD_BYTES - size))

    @cached_property
    def head(self) -> bytes:
        """The first megabyte, for telling the format. Looking does not use it up."""
        return next(self._rest, b"").removeprefix(codecs.BOM_UTF8)

    def chunks(self) -> Iterator[bytes]:
        """Unchecked UTF-8, cut anywhere."""
        return chain([self.head], self._rest)

    def blocks(self) -> Iterator[Block]:
        line, unfinished = 1, b""
        for chunk in self.chunks():
            end = chunk.rfind(b"\n") + 1
            if len(unfinished) + (chunk.find(b"\n") if end else len(chunk)) > MAX_RECORD_BYTES:
                raise too_large(self.name, line, "the line")
            if end:
                data, unfinished = unfinished + memoryview(chunk)[:end], b""
                lines = range(line, line + count_lines(data))
                yield Block(self.name, lines, data)
                line = lines.stop
            unfinished += chunk[end:]
            self.holding(len(unfinished))
        if unfinished:
            yield Block(self.name, range(line, line + 1), unfinished + b"\n")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Every line with its number, blank ones too, without its line end."""
        for block in self.blocks():
            yield from zip(block.lines, block.text().split("\n"), strict=False)

    def text(self, remedy: str = "") -> str:
        """The whole text, for a file that is parsed in one piece."""
        data = b""
        for chunk in self.chunks():
            data += chunk
            self.holding(len(data))
            if len(data) > MAX_RECORD_BYTES:
                raise too_large(self.name, None, "the file", remedy)
        return decode(data, self.name)


def _as_utf8(name: str, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    if encoding == "utf-8":
        yield from chunks
        return
    try:
        yield from map(str.encode, codecs.iterdecode(chunks, encoding))
    except UnicodeError:
        raise undecodable(name, None, encoding) from None


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A lone carriage return ends a line only in a file that has no line feeds at first."""
    held, returns_only = b"", None
    for chunk in chunks:
        chunk, held = held + chunk, b""
        if returns_only is None and (b"\n" in chunk or b"\r" in chunk[:-1]):
            returns_only = b"\n" not in chunk
        if b"\r" in chunk:
            if chunk.endswith(b"\r"):  # Its line feed may open the next chunk.
                chunk, held = chunk[:-1], b"\r"
            chunk = chunk.replace(b"\r\n", b"\n")
            if returns_only:
                chunk = chunk.replace(b"\r", b"\n")
        yield chunk
    if held:
        yield b"\n"


@contextmanager
def open_text(path: PathLike, encoding: str = "utf-8") -> Iterator[TextSource]:
    with open_bytes(path) as stream:
        yield TextSource(source_name(path), stream, encoding)


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    with open_text(path, encoding) as source:
        yield from source.lines()


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    with open_text(path, encoding) as source:
        return source.text()
