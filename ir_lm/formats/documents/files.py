"""Reading one file, whatever it is: choosing its reader, and going through archives."""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from ir_lm.errors import InputError, notices
from ir_lm.formats.documents import detection, discovery
from ir_lm.formats.documents.discovery import Entry
from ir_lm.formats.documents.keys import Findings, KeyRules
from ir_lm.formats.documents.options import FORMATS, PAGE_FORMATS, ReadOptions
from ir_lm.formats.documents.readers.arrow import read_parquet
from ir_lm.formats.documents.readers.json_records import read_json
from ir_lm.formats.documents.readers.pages import read_line_documents, read_page
from ir_lm.formats.documents.readers.sections import read_smart, read_trec
from ir_lm.formats.documents.readers.tables import find_header, read_table
from ir_lm.formats.documents.values import warn_once
from ir_lm.formats.io import sources
from ir_lm.formats.io.sources import STANDARD_INPUT, TextSource
from ir_lm.messages import listed
from ir_lm.records import DocumentBatch

MAX_ARCHIVE_DEPTH = 3

_COLLECTION_READERS: dict[str, Callable[[TextSource, KeyRules], Iterator[DocumentBatch]]] = {
    "jsonl": read_json,
    "json": read_json,
    "tsv": lambda source, rules: read_table(source, rules, "tsv"),
    "csv": lambda source, rules: read_table(source, rules, "csv"),
    "trec": read_trec,
    "smart": read_smart,
    "lines": read_line_documents,
}

Members = Iterator[tuple[str, Callable[[], Any]]]
"""The name of each file in an archive, and how to open it."""


@dataclass
class FileReader:
    """One pass over the files of a source."""

    options: ReadOptions
    findings: Findings
    advance: Callable[[float], None]
    skipped: list[str] = field(default_factory=list)
    collections: int = 0
    """How many files of many documents it has met."""
    first_page: str | None = None

    def read(self, entry: Entry) -> Iterator[DocumentBatch]:
        with sources.open_bytes(entry.path, self.advance) as stream:
            on_disk = entry.path != STANDARD_INPUT and Path(entry.path).is_file()
            entry = replace(entry, path=sources.source_name(entry.path))
            yield from self._read(entry, stream, on_disk, depth=0)

    def _read(
        self, entry: Entry, stream: io.BufferedReader, on_disk: bool, depth: int
    ) -> Iterator[DocumentBatch]:
        start = stream.peek(1024)[:1024]
        rules = KeyRules(self.options, self.findings, entry.label)
        container = detection.container_format(entry.label, start)
        is_utf8 = sources.check_encoding(self.options.encoding) == "utf-8"
        if discovery.is_foreign(entry.label) and (container or not self.options.format):
            self._not_text(entry)
        elif container in ("zip", "tar"):
            yield from self._read_archive(entry, stream, container, on_disk, depth)
        elif "parquet" in (container, self.options.format):
            self.collections += 1
            with self._seekable(entry, stream, on_disk) as file:
                yield from read_parquet(file, entry.path, rules)
        elif is_utf8 and not self.options.format and detection.is_binary(entry.label, start):
            if start.startswith(b"\x1f\x9d"):
                raise InputError.at(
                    entry.path, None, "is packed by `compress`; unpack it with gunzip"
                )
            self._not_text(entry)
        else:
            source = TextSource(entry.path, stream, self.options.encoding)
            if not detection.is_text(source.head):
                if not entry.found or not detection.is_binary(entry.label, start):
                    raise sources.undecodable(entry.path, None, self.options.encoding)
                self._not_text(entry)
                return
            yield from self._read_text(entry, source, rules)

    def _not_text(self, entry: Entry) -> None:
        if not entry.found:
            raise InputError.at(
                entry.path,
                None,
                f"is not in a format that can be read; convert it to one of {', '.join(FORMATS)}"
                " (a CIFF file or a Whoosh index is read by `ir-lm import`)",
            )
        self.skipped.append(entry.label)

    def _read_text(
        self, entry: Entry, source: TextSource, rules: KeyRules
    ) -> Iterator[DocumentBatch]:
        if not entry.found and not source.head.strip() and len(source.head) < 1024:
            return  # A failed export is no documents, not one empty document.
        format = self.options.format or detection.text_format(entry.label, source.head)
        format = format or self._table_or_text(entry, source, rules)
        if format in PAGE_FORMATS:
            self.first_page = self.first_page or entry.path
            yield read_page(source, rules, format, entry.page_id)
            return
        self.collections += 1
        try:
            yield from _COLLECTION_READERS[format](source, rules)
        except InputError as error:
            if not entry.found or rules.count:
                raise
            raise InputError(f"{error} (--exclude PATTERN leaves a file out)") from error

    def _table_or_text(self, entry: Entry, source: TextSource, rules: KeyRules) -> str:
        """Among a folder's text files, one with tabs is likelier to be a page than a table."""
        if entry.found:
            if source.head.count(b"\t", 0, detection.HEAD_BYTES) >= 10 and detection.has_tab_rows(
                source.head
            ):
                message = (
                    f"{entry.path} is read as one document; if it is a table, give --format tsv"
                )
                warn_once(self.findings.warned, "page", message)
            return "text"
        header = find_header(source.head, rules)
        if header and header.complete:
            return "tsv" if header.separator == "\t" else "csv"
        if detection.has_tab_rows(source.head):
            return "tsv"
        if entry.path == sources.source_name(STANDARD_INPUT):
            problem = f"cannot tell the format; give --format, one of {', '.join(FORMATS)}"
            raise InputError.at(entry.path, None, problem)
        return "text"

    @contextmanager
    def _seekable(
        self, entry: Entry, stream: io.BufferedReader, on_disk: bool
    ) -> Iterator[IO[bytes]]:
        """Zip and Parquet are read from the end, so a stream of either goes to disk first."""
        if on_disk:
            with Path(entry.path).open("rb") as file:
                if file.read(4) == stream.peek(4)[:4]:
                    yield io.BufferedReader(sources.Metered(file, entry.path, self.advance, True))
                    return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            yield copy

    def _read_archive(
        self, entry: Entry, stream: io.BufferedReader, kind: str, on_disk: bool, depth: int
    ) -> Iterator[DocumentBatch]:
        if depth == MAX_ARCHIVE_DEPTH:
            raise InputError.at(entry.path, None, f"archives are nested more than {depth} deep")
        page_ids: set[str] = set()
        collections = self.collections
        # Whether a README is a document is known only when the other files have been seen.
        companions: list[str] = []
        with ExitStack() as stack:
            held = stack.enter_context(tempfile.SpooledTemporaryFile(1 << 22))
            sizes = []
            if kind == "zip":
                file = stack.enter_context(self._seekable(entry, stream, on_disk))
                members = _zip_members(file, entry.path)
            else:
                members = _tar_members(stream, entry.path)
            for name, open_member in members:
                label = name.removeprefix("./")
                if not discovery.is_wanted(label, self.options):
                    continue
                with _opened(open_member, f"{entry.path}/{label}") as member:
                    if self.options.include or not discovery.is_companion(label):
                        inner = _member_entry(entry, label, page_ids)
                        yield from self._read(inner, member, False, depth + 1)
                        continue
                    companions.append(label)
                    if self.collections == collections:
                        sizes.append(held.write(member.read(sources.MAX_RECORD_BYTES + 1)))
            if self.collections > collections:
                discovery.notice_skipped(entry.path, companions, discovery.NOT_DOCUMENTS)
                return
            held.seek(0)
            for label, size in zip(companions, sizes, strict=True):
                inner = _member_entry(entry, label, page_ids)
                if size > sources.MAX_RECORD_BYTES:
                    raise sources.too_large(inner.path, None, "the file", "name it with --include")
                with sources.decompressed(io.BytesIO(held.read(size)), inner.path) as member:
                    yield from self._read(inner, member, False, depth + 1)

    def finish(self, entries: list[Entry]) -> None:
        """Say what a user might not expect of the pass."""
        warned = self.findings.warned
        if self.skipped and "skipped" not in warned:
            warned.add("skipped")
            notices.warning("left out as %s: %s", discovery.NOT_TEXT, listed(self.skipped, 5))
        if self.options.format or not self.first_page:
            return
        if self.collections:
            problem = "beside files of many documents; --exclude PATTERN leaves a file out"
        elif len(entries) == 1 and entries[0].path == self.first_page:
            problem = "as a whole; --format lines makes each line a document"
        else:
            return
        warn_once(warned, "page", f"{self.first_page} is read as one document, {problem}")


def _member_entry(archive: Entry, label: str, page_ids: set[str]) -> Entry:
    path = f"{archive.path}/{label}"
    folder, slash, _ = archive.label.rpartition("/")
    label = folder + slash + label  # As if it were unpacked where it lies.
    entry = discovery.new_entry(path, label, found=True)
    if entry.page_id in page_ids:
        return replace(entry, page_id=entry.label)
    page_ids.add(entry.page_id)
    return entry


def _opened(open_member: Callable[[], Any], name: str) -> AbstractContextManager[io.BufferedReader]:
    with sources.unpacking(name):
        member = open_member()
    return sources.decompressed(member, name)


def _zip_members(file: IO[bytes], name: str) -> Members:
    import zipfile

    with sources.unpacking(name), zipfile.ZipFile(file) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if member.flag_bits & 1:
                raise InputError.at(name, None, "has a password; unpack it first")
            if not member.is_dir():
                yield member.filename, partial(archive.open, member)


def _tar_members(stream: io.BufferedReader, name: str) -> Members:
    import tarfile

    class StrictMember(tarfile.TarInfo):
        """tarfile takes a damaged or missing header for the end of the archive."""

        @classmethod
        def fromtarfile(cls, archive: Any) -> Any:
            try:
                return super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                    raise
                raise tarfile.ReadError(str(error)) from None

    with (
        sources.unpacking(name),
        tarfile.open(fileobj=stream, mode="r|", tarinfo=StrictMember) as archive,
    ):
        links = []
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            if member.isfile():
                yield member.name, partial(archive.extractfile, member)
            elif member.islnk() or member.issym():
                links.append(member.name)
        discovery.notice_skipped(name, links, "links")
        # A compressed file's checksum is checked at its end.
        while padding := stream.read(sources.BLOCK_BYTES):
            if padding.strip(b"\0"):
                raise InputError.at(
                    name, None, "has data after its end; give joined archives singly"
                )
