"""Dividing files into shares of about equal size, each a stretch of the documents in their order.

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
from typing import IO, Any, cast

from ir_lm.errors import InputError, notices
from ir_lm.formats.documents import detection
from ir_lm.formats.documents.batches import evened, part_of
from ir_lm.formats.documents.discovery import Entry
from ir_lm.formats.documents.files import FileReader
from ir_lm.formats.documents.keys import Findings, KeyRules
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.readers.json_records import OBJECT_LINES, read_json
from ir_lm.formats.documents.source import DocumentSource
from ir_lm.formats.io import sources
from ir_lm.formats.io.sources import Block, TextSource
from ir_lm.records import DocumentBatch

RunAll = Callable[[Sequence[Callable[[], Any]]], list[Any]]

# A cut moves this share of a shard's size to fall between two files.
_SLACK = 0.25
_SLOW_TO_SHARE_BYTES = 1 << 30


@dataclass(frozen=True)
class Piece:
    """A file, or the part of it between two fractions of its size."""

    entry: Entry
    start: float = 0.0
    stop: float = 1.0
    first_line: int | None = None
    """Set where it is cut by bytes."""
    documents: int | None = None
    """Those of the whole file, where it is cut by documents."""

    def edges(self, total: int) -> tuple[int, int]:
        return round(self.start * total), round(self.stop * total)


@dataclass(frozen=True)
class FileShare:
    pieces: list[Piece]
    options: ReadOptions

    def read(self, findings: Findings) -> Iterator[DocumentBatch]:
        reader = FileReader(self.options, findings, lambda _: None)
        yield from evened(chain.from_iterable(_read(piece, reader) for piece in self.pieces))
        reader.finish([])


def file_sizes(source: DocumentSource) -> list[int]:
    for file in source.files:
        if not file.is_file():
            problem = "workers can read only files; save the documents to shared storage first"
            raise InputError.at(sources.source_name(file), None, problem)
    return [max(file.stat().st_size, 1) for file in source.files]


def divide(source: DocumentSource, sizes: list[int], count: int, run: RunAll) -> list[FileShare]:
    # The workers have working folders of their own.
    entries = [replace(each, path=str(Path(each.path).absolute())) for each in source.entries]
    shares = _cut(entries, sizes, count)
    parts = [piece for piece in chain(*shares) if piece != Piece(piece.entry)]
    surveyed = iter(_surveyed(parts, source.options, run))
    return [
        FileShare([it if it == Piece(it.entry) else next(surveyed) for it in own], source.options)
        for own in shares
        if own
    ]


def _cut(entries: list[Entry], sizes: list[int], count: int) -> list[list[Piece]]:
    shares: list[list[Piece]] = [[]]
    target, before = sum(sizes) / count, 0
    for entry, size in zip(entries, sizes, strict=True):
        start = 0.0
        while len(shares) < count and (cut := len(shares) * target - before) < size:
            if min(cut, size - cut) <= _SLACK * target:
                cut = 0 if cut < size - cut else size
            if cut / size > start:
                shares[-1].append(Piece(entry, start, cut / size))
                start = cut / size
            shares.append([])
        if start < 1:
            shares[-1].append(Piece(entry, start))
        before += size
    return shares


def _surveyed(parts: list[Piece], options: ReadOptions, run: RunAll) -> list[Piece]:
    """The parts of files, with what a worker must know to find each."""
    lines = run([partial(_count_lines, piece, options) for piece in parts])
    others = list({it.entry: None for it, own in zip(parts, lines, strict=True) if own is None})
    for entry in others:
        if Path(entry.path).stat().st_size > _SLOW_TO_SHARE_BYTES:
            notices.warning(
                f"{entry.path} must be parsed from its start for each of its shards; it is faster"
                " as several files, or as uncompressed JSON Lines"
            )
    totals = run([partial(_count_documents, entry, options) for entry in others])
    documents, surveyed = dict(zip(others, totals, strict=True)), []
    line = 1
    for piece, own in zip(parts, lines, strict=True):
        line = line if piece.start else 1
        if own is None:
            surveyed.append(replace(piece, documents=documents[piece.entry]))
        else:
            surveyed.append(replace(piece, first_line=line))
            line += own
    return surveyed


def _count_lines(piece: Piece, options: ReadOptions) -> int | None:
    """None unless the file can be cut between any two lines."""
    if options.numbered or sources.check_encoding(options.encoding) != "utf-8":
        return None
    with _opened(piece.entry) as file:
        head = file.read(sources.FIRST_BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        format = options.format or detection.text_format(piece.entry.label, head)
        if format not in ("json", "jsonl") or not OBJECT_LINES.match(head.replace(b"\r\n", b"\n")):
            return None
        stretch = _Stretch(file, piece)
        return sum(map(sources.count_lines, iter(partial(stretch.read, 1 << 20), b"")))


def _count_documents(entry: Entry, options: ReadOptions) -> int:
    return sum(map(len, FileReader(options, Findings(), lambda _: None).read(entry)))


def _read(piece: Piece, reader: FileReader) -> Iterator[DocumentBatch]:
    if piece.first_line is not None:
        # Only a file's first records must have text, and the first piece checks those.
        rules = KeyRules(reader.options, reader.findings, count=int(piece.start > 0))
        with _opened(piece.entry) as file:
            yield from read_json(_Lines(file, piece), rules)
    elif piece.documents is not None:
        yield from _between(reader.read(piece.entry), *piece.edges(piece.documents))
    else:
        yield from reader.read(piece.entry)


def _between(batches: Iterator[DocumentBatch], start: int, stop: int) -> Iterator[DocumentBatch]:
    done = 0
    for batch in batches:
        rows = slice(max(start - done, 0), stop - done)
        yield DocumentBatch(
            batch.ids[rows],
            {name: texts[rows] for name, texts in batch.fields.items()},
            batch.metadata and batch.metadata[rows],
            part_of(batch.origin, rows),
        )
        done += len(batch)
        if done >= stop:
            return


def _opened(entry: Entry) -> IO[bytes]:
    with sources.unpacking(entry.path):
        return Path(entry.path).open("rb")


class _Stretch:
    """The lines that start within a piece's bytes."""

    def __init__(self, file: IO[bytes], piece: Piece) -> None:
        self._file = file
        start, self._stop = map(self._line_start, piece.edges(file.seek(0, io.SEEK_END)))
        file.seek(start)

    def _line_start(self, position: int) -> int:
        if position:
            self._file.seek(position - 1)
            self._file.readline(2 * sources.MAX_RECORD_BYTES)
        return position and self._file.tell()

    def read(self, size: int) -> bytes:
        return self._file.read(min(size, self._stop - self._file.tell()))


class _Lines(TextSource):
    """A piece's lines under their numbers in the file. Its head is the file's."""

    def __init__(self, file: IO[bytes], piece: Piece) -> None:
        self._first_line = piece.first_line or 1
        file_head = TextSource(piece.entry.path, file).head
        self._own = TextSource(piece.entry.path, cast(IO[bytes], _Stretch(file, piece)))
        self.name, self.head = piece.entry.path, file_head

    def holding(self, size: int) -> None:
        self._own.holding(size)

    def blocks(self) -> Iterator[Block]:
        shift = self._first_line - 1
        for block in self._own.blocks():
            yield block._replace(lines=range(block.lines.start + shift, block.lines.stop + shift))
