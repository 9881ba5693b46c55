"""WARC, the format of web crawls such as ClueWeb and Common Crawl, and WET, which has their text.

A record is a header, a blank line, and a block of as many bytes as the header says:

    WARC/1.0
    WARC-Type: response
    WARC-Target-URI: http://example.org/tides
    Content-Length: 63

    HTTP/1.1 200 OK
    Content-Type: text/html

    <p>The moon pulls.

This module finds each record, so that none is too large or cut short unnoticed. The library warcio
then parses the headers, and undoes HTTP's chunks and compression.
"""

import io
import re
from collections.abc import Iterator
from typing import IO

from ir_lm.errors import InputError
from ir_lm.formats.documents.declaration import BinaryFormat
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.documents.readers._crawl import Crawl
from ir_lm.formats.io import sources
from ir_lm.formats.io.records import FoundRecord
from ir_lm.formats.io.sources import ByteSource
from ir_lm.records import DocumentBatch

_MAX_HEADER_BYTES = 1 << 16
_VERSION = re.compile(rb"\s*+WARC/[01]\.[0-9]++\r?\n")
_CLUEWEB09_VERSION = b"WARC/0.18"
"""Its records' lengths may fall a little short, and its addresses may hold blank lines."""
_LENGTH = re.compile(rb"content-length:[ \t]*+([0-9]{1,18})\s*+", re.IGNORECASE)
_IS_PAGE = re.compile(
    rb"^warc-type:[ \t]*+(?:response|conversion|(resource))\b", re.IGNORECASE | re.MULTILINE
)
_IS_CRAWLERS_OWN = re.compile(
    rb"^warc-target-uri:[ \t<]*+(?:metadata|urn):", re.IGNORECASE | re.MULTILINE
)
"""Crawlers keep their logs and screenshots as resources with such addresses."""
_ID_HEADERS = ("WARC-TREC-ID", "ClueWeb22-ID", "WARC-Record-ID")


def read_warc(source: ByteSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read each page that was fetched as a document. Requests and other records are passed over."""
    return rules.for_sections().from_stream(_records(source, rules), source.name)


def _records(source: ByteSource, rules: KeyRules) -> Iterator[FoundRecord]:
    crawl = Crawl(source.name, rules)
    for line, stored in _WarcFile(source, rules, crawl).pages():
        try:
            with sources.unpacking(f"{source.name}, line {line}"):
                record = _record(stored, crawl)
        except InputError as error:
            rules.broken(error)
            continue
        if record:
            yield record, line, len(str(record["text"]))
    crawl.finish()


def _record(stored: bytes, crawl: Crawl) -> dict[str, object] | None:
    """The document of a response, resource or conversion, or None if it is left out."""
    from warcio.recordloader import ArcWarcRecordLoader

    loader = ArcWarcRecordLoader(verify_http=False)
    parsed = loader.parse_record_stream(io.BytesIO(stored), known_format="warc")
    headers = parsed.rec_headers
    identifier = next(filter(None, map(headers.get_header, _ID_HEADERS)), "").strip("<>")
    url = headers.get_header("WARC-Target-URI", "").strip("<>")
    name = url or identifier

    http = parsed.http_headers
    # A page with a TREC id may have been judged, so it is kept whatever its server said.
    if http and not http.get_statuscode().startswith("2") and "WARC-TREC-ID" not in headers:
        crawl.leave_out(name, "is a redirection or an error page")
        return None
    payload = parsed.content_stream().read(sources.MAX_RECORD_BYTES + 1)
    compression = http.get_header("Content-Encoding", "").lower() if http else ""
    # Some crawlers unpack a payload and keep its header, so the bytes must agree.
    if compression == "zstd":
        with sources.decompressed(io.BytesIO(payload), name) as unpacked:
            payload = unpacked.read(sources.MAX_RECORD_BYTES + 1)
    elif compression == "br" and _looks_packed(payload):
        crawl.leave_out(name, "is compressed with Brotli, and so cannot be read")
        return None
    if len(payload) > sources.MAX_RECORD_BYTES:
        crawl.leave_out(name, _too_large())
        return None
    content_type = (http or headers).get_header("Content-Type", "")
    media_type = re.split("[;,]", content_type)[0].strip().lower()
    if parsed.rec_type == "conversion" and "charset" not in content_type:
        content_type += "; charset=utf-8"  # Whatever the text quotes of its page's markup.
    page = crawl.page(name, payload, media_type, content_type)
    if page is None:
        return None
    date = headers.get_header("WARC-Date")
    return {"id": identifier, **page.sections(), "url": url or None, "date": date}


def _looks_packed(payload: bytes) -> bool:
    """Whether it is neither markup, a PDF nor text. Brotli has no signature to tell it by."""
    start = payload[: sources.HEAD_BYTES]
    if start.lstrip().startswith((b"<", b"%PDF-")):
        return False
    return sources.looks_binary(start) or "\ufffd" in start.decode(errors="replace")[:-1]


def _too_large() -> str:
    return f"is over the limit of {sources.MAX_RECORD_BYTES >> 20} MiB"


class _WarcFile:
    """Cuts a stream into records, and counts its lines for messages."""

    def __init__(self, source: ByteSource, rules: KeyRules, crawl: Crawl) -> None:
        self._stream: IO[bytes] = source.stream
        self._name = source.name
        self._rules = rules
        self._crawl = crawl
        self._line = 1

    def pages(self) -> Iterator[tuple[int, bytes]]:
        """The first line and the bytes of each response, resource and conversion."""
        passes_over_text = False
        while text := self._read_line():
            line = self._line - text.endswith(b"\n")
            if not _VERSION.fullmatch(text):
                if text.strip() and not passes_over_text:
                    self._broken(
                        line, "no WARC record starts here; is the last one's length wrong?"
                    )
                    passes_over_text = True
                continue
            passes_over_text = text.strip() == _CLUEWEB09_VERSION
            header, length = self._header(text.lstrip())
            if length is None:
                self._broken(line, "this record's header is cut short or has no Content-Length")
                passes_over_text = True
                continue
            kind = _IS_PAGE.search(header)
            is_page = kind is not None and not (kind[1] and _IS_CRAWLERS_OWN.search(header))
            is_wanted = is_page and length <= sources.MAX_RECORD_BYTES
            block = self._block(length, is_wanted)
            if block is None:
                self._broken(line, "this record is cut short; copy or download the file again")
            elif is_wanted:
                yield line, header + block
            elif is_page:
                self._crawl.leave_out(f"the record on line {line}", _too_large())

    def _header(self, version: bytes) -> tuple[bytes, int | None]:
        """A record's header, and the length of its block if the header is whole."""
        header = bytearray(version)
        length = None
        while len(header) < _MAX_HEADER_BYTES and (text := self._read_line()):
            if text.strip():
                header += text
                if stated := _LENGTH.fullmatch(text):
                    length = int(stated[1])
            elif length is not None or not version.startswith(_CLUEWEB09_VERSION):
                return bytes(header + text), length
        return bytes(header), None

    def _block(self, length: int, is_wanted: bool) -> bytes | None:
        """So many bytes, or none if they are not wanted. None means that the file ends first."""
        chunks = []
        while length:
            chunk = self._stream.read(min(length, sources.BLOCK_BYTES))
            if not chunk:
                return None
            length -= len(chunk)
            self._line += chunk.count(b"\n")
            if is_wanted:
                chunks.append(chunk)
        return b"".join(chunks)

    def _read_line(self) -> bytes:
        text = self._stream.readline(_MAX_HEADER_BYTES)
        self._line += text.endswith(b"\n")
        return text

    def _broken(self, line: int, problem: str) -> None:
        self._rules.broken(InputError.at(self._name, line, problem))


FORMAT = BinaryFormat(
    name="warc",
    aliases=("wet",),
    summary="A web crawl in WARC, or its text in WET",
    suffixes=("warc", "wet"),
    recognises=_VERSION.match,
    read=read_warc,
)
