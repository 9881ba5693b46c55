"""Reading one file, whatever it is: choosing its reader, or going through it as an archive."""

import io
import logging
import re
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

from ir_lm.errors import InputError, NoDocumentsError, notices
from ir_lm.formats.documents import detection, registry, tables
from ir_lm.formats.documents.companions import is_corpus
from ir_lm.formats.documents.declaration import (
    BinaryFormat,
    DocumentFormat,
    TextFormat,
    UnreadableFileError,
)
from ir_lm.formats.documents.detection import START_BYTES
from ir_lm.formats.documents.findings import Findings
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.documents.left_out import NO_DOCUMENTS, NOT_TEXT, LeftOut
from ir_lm.formats.documents.members import files_to_read
from ir_lm.formats.documents.naming import SourceFile
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.readers.csv import FORMAT as CSV
from ir_lm.formats.documents.readers.text import FORMAT as PLAIN_TEXT
from ir_lm.formats.documents.readers.tsv import FORMAT as TSV
from ir_lm.formats.documents.receipts import Receipt, Receipts, hash_file
from ir_lm.formats.io import sources
from ir_lm.formats.io.archives import ArchiveKind, open_archive
from ir_lm.formats.io.sources import STANDARD_INPUT, Advance, ByteSource, TextSource
from ir_lm.options import option
from ir_lm.records import DocumentBatch, as_string

MAX_ARCHIVE_DEPTH = 3
"""How deep archives may lie inside each other. An archive can be made to hold itself."""

_LETTER = re.compile(r"[^\W\d_]")
_TABS_WORTH_A_NOTICE = 10
"""A page with fewer tabs than this is too unlike a table to trouble the user about."""


class _StrayFileError(InputError):
    """A file of a folder failed before its first document, and so may be there by accident."""


class FileReader:
    """One pass over the files of a source: `read` each of them, and then `finish`."""

    def __init__(
        self, options: ReadOptions, findings: Findings, advance: Advance | None = None
    ) -> None:
        self.options = options
        self.findings = findings
        self._advance = advance
        self._named_format = registry.format_named(options.format) if options.format else None
        self._expects_utf8 = sources.check_encoding(options.encoding) == "utf-8"
        # What the pass has met so far.
        self._left_out = LeftOut()
        self._first_refusal: InputError | None = None
        self._documents = 0
        self._collections = 0
        self._archives = 0
        self._first_page: str | None = None
        self._was_given_plain_text = False

    @property
    def containers(self) -> int:
        """How many of the files so far were collections or archives, and so no pages."""
        return self._collections + self._archives

    def read(self, file: SourceFile) -> Generator[DocumentBatch, None, None]:
        """Read the documents of a file or archive, in batches of any size."""
        with sources.open_bytes(file.path, self._advance) as stream:
            path: str | None = file.path
            if path == STANDARD_INPUT:
                path = None
                file = replace(file, path=sources.source_name(STANDARD_INPUT))
            yield from self._read(file, ByteSource(file.path, stream, path, self._advance), depth=0)

    def read_with_receipt(self, file: SourceFile, receipts: Receipts) -> Iterator[DocumentBatch]:
        """Read a file as `read` does, and leave a receipt for it."""
        if file.folder is None:  # Only its ids matter, and it may be a pipe.
            return self.noting(Receipt(file), self.read(file), receipts)
        stamp, digest, content = hash_file(file.path)
        batches = self.read(file) if content is None else self._read_content(file, content)
        return self.noting(Receipt(file, stamp, digest), batches, receipts)

    def noting(
        self, receipt: Receipt, batches: Iterable[DocumentBatch], receipts: Receipts
    ) -> Iterator[DocumentBatch]:
        """Pass on what is read from a file, and fill in its receipt and leave it."""
        containers_before = self.containers
        yield from receipt.noting(batches)
        receipt.is_collection = self.containers > containers_before
        receipts.files.append(receipt)

    def finish(self, files: Sequence[SourceFile] = ()) -> None:
        """Say what a user might not expect of the pass. `files` are given if it read them all."""
        if files and self._first_refusal and not self._documents:
            raise self._first_refusal  # With nothing else to read, it was no stray file.
        warned = self.findings.warned
        if "left out" not in warned and self._left_out:
            warned.add("left out")
            self._left_out.report()
        if self._named_format or not self._first_page:
            return
        if self._collections:
            remark = f"beside files of many documents; {_how_to_exclude()}"
        elif len(files) == 1 and files[0].path == self._first_page and self._was_given_plain_text:
            remark = f"as a whole; {option('format', 'lines')} makes each line a document"
        else:
            return
        self.findings.warn_once(f"{self._first_page} is read as one document, {remark}", "page")

    def _read_content(self, file: SourceFile, content: bytes) -> Iterator[DocumentBatch]:
        with sources.decompressed(io.BytesIO(content), file.path, self._advance) as stream:
            yield from self._read(file, ByteSource(file.path, stream), depth=0)

    def _read(self, file: SourceFile, source: ByteSource, depth: int) -> Iterator[DocumentBatch]:
        """Read an open file that lies inside `depth` archives, or leave it out if it is a stray."""
        documents_before = self._documents
        named_before = len(self._left_out) + self.findings.skipped
        try:
            for batch in self._read_any(file, source, depth):
                self._documents += len(batch)
                yield batch
        except (NoDocumentsError, UnreadableFileError) as error:
            if not file.found or self._documents > documents_before or is_corpus(file.label):
                raise
            self._first_refusal = self._first_refusal or error
            reason = NO_DOCUMENTS
            if isinstance(error, UnreadableFileError):
                reason = f"unreadable (it {error.problem})"
            self._left_out.add(file.label, reason)
        except InputError as error:
            is_at_start = self._documents == documents_before
            if file.found and is_at_start and not isinstance(error, _StrayFileError):
                raise _StrayFileError(f"{error} ({_how_to_exclude()})") from error
            raise
        is_named_already = len(self._left_out) + self.findings.skipped > named_before
        if file.found and self._documents == documents_before and not is_named_already:
            self._left_out.add(file.label, NO_DOCUMENTS)

    def _read_any(
        self, file: SourceFile, source: ByteSource, depth: int
    ) -> Iterator[DocumentBatch]:
        start = source.stream.peek(START_BYTES)[:START_BYTES]
        kind = detection.binary_kind(file.label, start)
        # Naming a format has a `.js` file read as text, but never has a spreadsheet unzipped.
        if detection.is_foreign(file.label) and (kind or not self._named_format):
            self._pass_over(file)
        elif isinstance(kind, str):
            yield from self._read_archive(file, source, kind, depth)
        elif kind is not None:
            yield from self._read_binary(file, source, kind)
        elif isinstance(self._named_format, BinaryFormat):
            yield from self._read_binary(file, source, self._named_format)
        else:
            try:
                text = self._as_text(file, source, start)
            except InputError as error:
                format = self._named_format or detection.text_format_of(file.label, b"")
                self._skip_page(file, format, error)
                return
            if text is None:
                self._pass_over(file)
            else:
                yield from self._read_text(file, text)

    def _pass_over(self, file: SourceFile) -> None:
        """Leave out a file that no format reads, or refuse it if the user named it."""
        if not file.found:
            raise InputError.at(
                file.path,
                None,
                "is not in a format that can be read; convert it to one of"
                f" {', '.join(registry.format_names())}"
                " (a CIFF file or a Whoosh index must be imported instead)",
            )
        self._left_out.add(file.label, NOT_TEXT)

    def _read_archive(
        self, archive: SourceFile, source: ByteSource, kind: ArchiveKind, depth: int
    ) -> Iterator[DocumentBatch]:
        if depth == MAX_ARCHIVE_DEPTH:
            raise InputError.at(archive.path, None, f"archives are nested more than {depth} deep")
        self._archives += 1
        collections_before = self._collections

        def has_collection() -> bool:
            return self._collections > collections_before

        with (
            open_archive(source, kind) as members,
            closing(files_to_read(archive, members, self.options, has_collection)) as files,
        ):
            for file, member_source in files:
                yield from self._read(file, member_source, depth + 1)

    def _read_binary(
        self, file: SourceFile, source: ByteSource, format: BinaryFormat
    ) -> Iterator[DocumentBatch]:
        yield from self._counting(file, format, format.read(source, self._rules(file)))

    def _as_text(self, file: SourceFile, source: ByteSource, start: bytes) -> TextSource | None:
        """The file's text, or None if it proves to be binary."""
        text = TextSource(file.path, source.stream, self.options.encoding)
        decoded = start if self._expects_utf8 else text.head[:START_BYTES]
        if not self._named_format and detection.is_unknown_binary(file.label, decoded):
            return None
        if not detection.is_full_of_nuls(text.head):
            return text
        if file.found and detection.is_unknown_binary(file.label, start):
            return None
        raise sources.undecodable(file.path, None, self.options.encoding)

    def _read_text(self, file: SourceFile, source: TextSource) -> Iterator[DocumentBatch]:
        if not file.found and len(source.head) < START_BYTES and not source.head.strip():
            return  # A failed export is no documents, not one empty document.
        rules = self._rules(file)
        format = self._text_format(file, source.head, rules)
        try:
            batches = format.read(source, rules)
            if file.found and format in (CSV, TSV) and not self._named_format:
                batches = _unless_only_numbers(batches, file, format)
            yield from self._counting(file, format, batches)
        except (NoDocumentsError, UnreadableFileError):
            raise
        except InputError as error:
            self._skip_page(file, format, error)

    def _skip_page(self, file: SourceFile, format: DocumentFormat, error: InputError) -> None:
        """Treat a folder's page as one broken record. The error of any other file stops all."""
        if not (file.found and format.one_document):
            raise error
        self.findings.broken(error, self.options)

    def _text_format(self, file: SourceFile, head: bytes, rules: KeyRules) -> TextFormat:
        if isinstance(self._named_format, TextFormat):
            return self._named_format
        format = detection.text_format_of(file.label, head)
        if format is not PLAIN_TEXT:
            return format
        if file.found:
            # Among a folder's text files, one with tabs is likelier to be a page than a table.
            self._notice_tabs(file, head)
            return PLAIN_TEXT
        if separator := tables.evident_separator(head, rules):
            return TSV if separator == "\t" else CSV
        if file.path == sources.source_name(STANDARD_INPUT):
            names = ", ".join(registry.format_names())
            problem = f"cannot tell the format; give {option('format')}, one of {names}"
            raise InputError.at(file.path, None, problem)
        return PLAIN_TEXT

    def _notice_tabs(self, file: SourceFile, head: bytes) -> None:
        tabs = head.count(b"\t", 0, sources.HEAD_BYTES)
        if tabs >= _TABS_WORTH_A_NOTICE and tables.has_tab_rows(head):
            remedy = f"if it is a table, give {option('format', TSV.name)}"
            self.findings.warn_once(f"{file.path} is read as one document; {remedy}", "page")

    def _rules(self, file: SourceFile) -> KeyRules:
        return KeyRules(self.options, self.findings, label=file.label, page_id=file.page_id)

    def _counting(
        self, file: SourceFile, format: DocumentFormat, batches: Iterable[DocumentBatch]
    ) -> Iterator[DocumentBatch]:
        """Pass on a file's documents. With the first of them, it counts as a page or collection."""
        for number, batch in enumerate(filter(None, batches)):
            if format.one_document:
                self._first_page = self._first_page or file.path
                self._was_given_plain_text |= format is PLAIN_TEXT and not file.found
            elif number == 0:
                self._collections += 1
            yield batch


def _unless_only_numbers(
    batches: Iterable[DocumentBatch], file: SourceFile, format: TextFormat
) -> Iterator[DocumentBatch]:
    """Refuse a table of measurements, which without a header would pass for ids and texts."""
    for number, batch in enumerate(batches):
        texts = (as_string(text) for column in batch.fields.values() for text in column)
        if number == 0 and batch and not any(map(_LETTER.search, texts)):
            remedy = f"to read it all the same, give {option('format', format.name)}"
            raise NoDocumentsError.at(file.path, None, f"has no words in its first rows; {remedy}")
        yield batch


def is_collection(file: SourceFile, options: ReadOptions) -> bool:
    """Read the start of a folder's file, to see whether it is a collection or an archive."""
    reader = FileReader(options, Findings())
    try:
        with _without_notices(), closing(reader.read(file)) as batches:
            next(batches, None)
    except InputError:
        return True  # It is a broken one, which will stop the reading in its turn.
    return reader.containers > 0


@contextmanager
def _without_notices() -> Iterator[None]:
    """Drop this thread's notices, which would come again when the file is read in earnest."""
    thread = threading.get_ident()

    def is_from_another_thread(record: logging.LogRecord) -> bool:
        return record.thread != thread

    notices.addFilter(is_from_another_thread)
    try:
        yield
    finally:
        notices.removeFilter(is_from_another_thread)


def _how_to_exclude() -> str:
    return f"{option('exclude', 'PATTERN')} leaves a file out"
