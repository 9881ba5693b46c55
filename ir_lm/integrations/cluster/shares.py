"""Dividing files into shares of about equal size, each a stretch of the documents in their order.

A share is made of pieces, and a piece is a file or a part of one. Files of 60, 30 and 10 MB make
these two shares:

    share 1    a.jsonl, from 0 to 5/6
    share 2    a.jsonl, from 5/6 to 1;  b.csv;  c.csv

Plain JSON Lines is cut between lines, so a worker reads only its own bytes. Any other file that
spans shares is counted once, and then each worker parses it from the start up to its own end.
"""

import codecs
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from ir_lm.errors import InputError, notices
from ir_lm.formats.documents import detection, registry
from ir_lm.formats.documents.batches import evened
from ir_lm.formats.documents.files import FileReader
from ir_lm.formats.documents.findings import Findings
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.documents.naming import SourceFile
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.readers import jsonl
from ir_lm.formats.documents.receipts import Receipt, Receipts, hash_file
from ir_lm.formats.documents.source import DocumentSource
from ir_lm.formats.io import sources
from ir_lm.formats.io.records import is_json_lines
from ir_lm.formats.io.sources import TextSource
from ir_lm.records import DocumentBatch

RunAll = Callable[[Sequence[Callable[[], Any]]], list[Any]]
"""Runs tasks on the workers, and returns their results in the same order."""

_SLACK = 0.25
"""A cut moves by up to this part of a share to fall between two files, which are best whole."""
_SLOW_TO_SHARE_BYTES = 1 << 30
"""A larger file gets a notice if it must be parsed more than once."""
_COUNTED_AT_ONCE_BYTES = 1 << 20


@dataclass(frozen=True)
class FilePiece:
    """A file, or the part of it between two fractions of its size."""

    file: SourceFile
    start: float = 0.0
    stop: float = 1.0
    first_line: int | None = None
    """The number of its first line in the file, if the fractions are of the file's bytes."""
    documents: int | None = None
    """How many documents the whole file has, if the fractions are of those."""

    @property
    def is_whole(self) -> bool:
        """Whether it is all of its file."""
        return self.start == 0 and self.stop == 1

    def edges(self, total: int) -> tuple[int, int]:
        """Return where it starts and stops, in a file of `total` bytes or documents."""
        return round(self.start * total), round(self.stop * total)


@dataclass(frozen=True)
class FileShare:
    """What one worker reads, to build one shard."""

    pieces: list[FilePiece]
    options: ReadOptions
    is_recorded: bool = False
    """Whether the index keeps a record of the files, as it does if any is in a folder."""

    def read(self, findings: Findings, receipts: Receipts | None = None) -> Iterator[DocumentBatch]:
        """Read the documents of each piece in turn, and leave a receipt for each if it is due."""
        reader = FileReader(self.options, findings)

        def read_piece(piece: FilePiece) -> Iterator[DocumentBatch]:
            if not (receipts and self.is_recorded):
                return _read(piece, reader)
            stamp, digest, _ = hash_file(piece.file.path)
            return reader.noting(Receipt(piece.file, stamp, digest), _read(piece, reader), receipts)

        yield from evened(chain.from_iterable(map(read_piece, self.pieces)))
        reader.finish()


def file_sizes(source: DocumentSource) -> list[int]:
    """Return the bytes of each file, counting an empty one as 1, and refuse a pipe."""
    for file in source.files:
        if not file.is_file():
            problem = "workers can read only files; save the documents to shared storage first"
            raise InputError.at(sources.source_name(file), None, problem)
    return [max(file.stat().st_size, 1) for file in source.files]


def divide(source: DocumentSource, sizes: list[int], count: int, run: RunAll) -> list[FileShare]:
    """Divide files of these sizes into at most `count` shares."""
    # The workers have working folders of their own.
    files = [replace(file, path=str(Path(file.path).absolute())) for file in source.entries]
    shares = _cut(files, sizes, count)
    parts = [piece for piece in chain.from_iterable(shares) if not piece.is_whole]
    located = iter(_located(parts, source.options, run))
    is_recorded = any(file.folder for file in files)
    divided = []
    for pieces in shares:
        if pieces:
            pieces = [piece if piece.is_whole else next(located) for piece in pieces]
            divided.append(FileShare(pieces, source.options, is_recorded))
    return divided


def _cut(files: list[SourceFile], sizes: list[int], count: int) -> list[list[FilePiece]]:
    """The pieces of each share, as if the files lay end to end. A share may get none."""
    shares: list[list[FilePiece]] = [[]]
    share_size = sum(sizes) / count
    bytes_before = 0
    for file, size in zip(files, sizes, strict=True):
        start = 0.0  # The fraction of this file that is in earlier shares.
        while len(shares) < count:
            cut = len(shares) * share_size - bytes_before  # Where the last share should end.
            if cut >= size:
                break
            if min(cut, size - cut) <= _SLACK * share_size:
                cut = 0 if cut < size - cut else size
            stop = cut / size
            if stop > start:
                shares[-1].append(FilePiece(file, start, stop))
                start = stop
            shares.append([])
        if start < 1:
            shares[-1].append(FilePiece(file, start))
        bytes_before += size
    return shares


def _located(parts: list[FilePiece], options: ReadOptions, run: RunAll) -> list[FilePiece]:
    """The parts of files, each with its `first_line` or else its file's `documents`."""
    line_counts = run([partial(_count_lines, piece, options) for piece in parts])
    counted = list(zip(parts, line_counts, strict=True))
    not_by_lines = [piece.file for piece, lines in counted if lines is None]
    documents = _documents_by_file(list(dict.fromkeys(not_by_lines)), options, run)
    located = []
    line = 1
    for piece, lines in counted:
        if piece.start == 0:
            line = 1
        if lines is None:
            located.append(replace(piece, documents=documents[piece.file]))
        else:
            located.append(replace(piece, first_line=line))
            line += lines
    return located


def _count_lines(piece: FilePiece, options: ReadOptions) -> int | None:
    """The lines of a piece, or None unless its file can be cut between any two lines."""
    if options.numbered or sources.check_encoding(options.encoding) != "utf-8":
        return None
    with _open_stored(piece.file) as stream:
        head = stream.read(sources.FIRST_BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        if options.format:
            format = registry.format_named(options.format)
        else:
            format = detection.text_format_of(piece.file.label, head)
        # These are the stored bytes, so a compressed file does not pass.
        if format is not jsonl.FORMAT or not is_json_lines(head.replace(b"\r\n", b"\n")):
            return None
        stretch = _LineStretch(stream, piece)
        lines = 0
        while chunk := stretch.read(_COUNTED_AT_ONCE_BYTES):
            lines += sources.count_lines(chunk)
        return lines


def _documents_by_file(
    files: list[SourceFile], options: ReadOptions, run: RunAll
) -> dict[SourceFile, int]:
    for file in files:
        if Path(file.path).stat().st_size > _SLOW_TO_SHARE_BYTES:
            notices.warning(
                f"{file.path} must be parsed from its start for each of its shards; it is faster"
                " as several files, or as uncompressed JSON Lines"
            )
    counts = run([partial(_count_documents, file, options) for file in files])
    return dict(zip(files, counts, strict=True))


def _count_documents(file: SourceFile, options: ReadOptions) -> int:
    return sum(map(len, FileReader(options, Findings()).read(file)))


def _read(piece: FilePiece, reader: FileReader) -> Iterator[DocumentBatch]:
    if piece.first_line is not None:
        # Only a file's first records must have text, so a later piece counts some as read.
        documents_before = 0 if piece.start == 0 else 1
        rules = KeyRules(reader.options, reader.findings, count=documents_before)
        with _open_stored(piece.file) as stream:
            stretch = _LineStretch(stream, piece)
            text = TextSource(piece.file.path, stretch, first_line=piece.first_line)
            yield from jsonl.read_json_lines(text, rules)
    elif piece.documents is not None:
        start, stop = piece.edges(piece.documents)
        yield from _between(reader.read(piece.file), start, stop)
    else:
        yield from reader.read(piece.file)


def _between(batches: Iterator[DocumentBatch], start: int, stop: int) -> Iterator[DocumentBatch]:
    """The documents from number `start` up to `stop`. Reading ends there."""
    done = 0
    for batch in batches:
        yield batch.part(slice(max(start - done, 0), stop - done))
        done += len(batch)
        if done >= stop:
            return


def _open_stored(file: SourceFile) -> IO[bytes]:
    with sources.unpacking(file.path):
        return Path(file.path).open("rb")


class _LineStretch:
    """A stream of the lines that start within a piece's bytes."""

    def __init__(self, stream: IO[bytes], piece: FilePiece) -> None:
        self._stream = stream
        file_size = stream.seek(0, io.SEEK_END)
        start, stop = piece.edges(file_size)
        self._stop = self._line_start(stop)
        stream.seek(self._line_start(start))

    def _line_start(self, position: int) -> int:
        """Where the first line starts that does not start before this position."""
        if position == 0:
            return 0
        self._stream.seek(position - 1)
        # A longer line is refused anyway, when it is read.
        self._stream.readline(2 * sources.MAX_RECORD_BYTES)
        return self._stream.tell()

    def read(self, size: int) -> bytes:
        return self._stream.read(min(size, self._stop - self._stream.tell()))
