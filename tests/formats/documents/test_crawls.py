"""Collections as they are distributed: the TREC disks, TREC's web collections, and WARC."""

import gzip
import io
import random
import threading

import ncompress
import pytest
import zstandard

from ir_lm.errors import InputError
from ir_lm.formats.io import sources
from tests.formats.documents.made_files import lines, pdf, response, warc_record

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR words"


def texts(documents):
    return {identifier: fields.get("text", "") for identifier, fields, _ in documents}


@pytest.mark.parametrize("name", ["FT911_1.Z", "fr940104.0z", "FR940104.1Z", "la010189.z", "plain"])
def test_a_file_packed_by_compress(name, read):
    expected = {f"D{number}": f"tide {number}" for number in range(9000)}
    content = "".join(
        f"<DOC>\n<DOCNO>{key}</DOCNO>{text}</DOC>\n" for key, text in expected.items()
    )
    assert texts(read(name, ncompress.compress(content.encode()))) == expected


def test_a_packed_file_is_unpacked_only_as_far_as_it_is_read():
    packed = io.BytesIO(ncompress.compress(random.Random(0).randbytes(4 << 20)))
    sizes = []
    threads = set(threading.enumerate())
    with sources.decompressed(packed, "a.Z", sizes.append) as stream:
        assert len(stream.read(10)) == 10
        [unpacker] = set(threading.enumerate()) - threads
    unpacker.join()
    assert sum(sizes) < 2 << 20


def test_a_packed_file_that_fails_to_be_read_does_not_just_end():
    class Failing(io.BytesIO):
        def readinto(self, buffer):
            if self.tell():
                raise OSError(5, "Input/output error")
            return super().readinto(buffer)

    packed = Failing(ncompress.compress(random.Random(0).randbytes(1 << 20)))
    with sources.decompressed(packed, "a.Z") as stream, pytest.raises(InputError, match="output"):
        stream.read()


def test_a_damaged_packed_file_is_refused(read):
    with pytest.raises(InputError, match=r"a\.Z: is damaged"):
        read("a.Z", b"\x1f\x9d\x90" + b"\xff" * 99)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize("name", ["data", "data.txt"])
def test_binary_data_is_not_text_in_any_encoding(name, encoding, read):
    with pytest.raises(InputError, match="not in a format that can be read"):
        read(name, random.Random(1).randbytes(4000), encoding=encoding)


def web_document(name, header, payload):
    opening = f"<DOC>\n<DOCNO>{name}</DOCNO>\n<DOCHDR>\nhttp://example.org/\n{header}\n</DOCHDR>\n"
    return opening.encode() + payload + b"\n</DOC>\n"


def test_each_page_of_a_web_collection_has_its_own_encoding(read, caplog):
    content = (
        web_document("a", "Content-Type: text/html; charset=koi8-r", "сова".encode("koi8-r"))
        + web_document("b", "", "<meta charset=utf-8><nav>no</nav>é".encode())
        + web_document("c", "", b"th\xe9")
        + web_document("d", "Content-Type: application/pdf", b"its text")
        + web_document("e", "", PNG)
    )
    expected = {"a": "сова", "b": "é", "c": "th\ufffd", "d": "its text"}
    assert texts(read("web", content)) == expected
    assert "bytes of c that are not utf-8" in caplog.text
    assert "left out e, which is not text" in caplog.text
    assert texts(read("web", content, encoding="latin-1")) == expected | {"c": "thé"}


def test_broken_trec_documents_stop_or_are_skipped(read):
    good = b"<DOC><DOCNO>%d</DOCNO>a</DOC>\n"
    content = (
        good % 1 + b"<DOC><DOCNO>2</DOCNO>\n\xe9</DOC><DOC>b</DOC>c<DOC>" + good % 3 + b"<DOC>"
    )
    with pytest.raises(InputError, match="line 3: is not UTF-8"):
        read("news", content)
    assert texts(read("news", content, skip_broken=True)) == {"1": "a", "3": "a"}


PACKED = gzip.compress(b"<p>packed")
RECORDS = [
    warc_record("info", b"software: no", "warcinfo"),
    warc_record("a", b"GET /a HTTP/1.1\r\n\r\n", "request"),
    warc_record("a", response(b"<title>T</title>th\xe9", "Text/HTML; charset=latin1")),
    warc_record("b", response(b"a <b> c\nWARC/1.0\n", "text/plain"), extra="WARC-TREC-ID: B-1\n"),
    warc_record("c", response(pdf(lines(b"paper")), "application/pdf")),
    warc_record(
        "d",
        response(
            b"%x\r\n%s\r\n0\r\n\r\n" % (len(PACKED), PACKED),
            extra="Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n",
        ),
    ),
    warc_record("e", "é <i>".encode(), "conversion", "Content-Type: text/plain\n"),
    warc_record("f", response(PNG, "image/png")),
    warc_record("g", response(PNG)),
    warc_record("h", response(b"moved", status="301 Moved")),
    warc_record("i", response(b"var no", "text/javascript")),
]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.warc", b"".join(RECORDS)), ("crawl", b"".join(map(gzip.compress, RECORDS)))],
    ids=["plain", "gzip"],
)
def test_warc(name, content, read, caplog):
    documents = read(name, content)
    assert documents[0] == ("urn:a", {"title": "T", "text": "thé"}, {"url": "http://example.org/a"})
    assert texts(documents[1:]) == {
        "B-1": "a <b> c\nWARC/1.0",
        "urn:c": "paper",
        "urn:d": "packed",
        "urn:e": "é <i>",
    }
    assert "left out http://example.org/f (and 1 more like it)" in caplog.text
    assert "example.org/g, which is not text" in caplog.text
    assert "example.org/h, which is a redirection" in caplog.text


def test_a_resource_is_a_page_unless_it_is_the_crawlers_own(read):
    page = warc_record("a", b"<p>saved", "resource", "Content-Type: text/html\n")
    log = warc_record("log", b"no", "resource", "Content-Type: text/plain\n")
    assert texts(read("a.warc", page + log.replace(b"http:", b"metadata:"))) == {"urn:a": "saved"}


def test_a_compressed_response_is_unpacked_or_named(read, caplog, monkeypatch):
    monkeypatch.setattr(sources, "MAX_RECORD_BYTES", 2000)
    payloads = [
        ("zstd", zstandard.compress(b"<p>packed")),
        ("zstd", b"<p>plain"),
        ("br", b"<p>plain"),
        ("br", b"\x0b\x04\x80<p>packed\x03"),
        ("zstd", zstandard.compress(b"a " * 9000)),
    ]
    content = b"".join(
        warc_record(number, response(payload, extra=f"Content-Encoding: {compression}\r\n"))
        for number, (compression, payload) in enumerate(payloads)
    )
    assert texts(read("a.warc", content)) == {"urn:0": "packed", "urn:1": "plain", "urn:2": "plain"}
    assert "example.org/3, which is compressed with Brotli" in caplog.text
    assert "example.org/4, which is over the limit" in caplog.text


def test_clueweb09_bends_the_rules(read):
    def record(name, address):
        block = response(b"<p>page " + name.encode()).replace(b"\r", b"")
        return warc_record(
            address, block, extra=f"WARC-TREC-ID: {name}\n", version="0.18", end="\n"
        )

    first = record("one", "a").replace(b"org/a", b"org/\xff\n\n\x08")
    content = first.removesuffix(b"\n\n") + b"</p>\n\n" + record("two", "b")
    assert texts(read("00.warc", content)) == {"one": "page one", "two": "page two"}


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (RECORDS[2][:-9], "line 10: this record is cut short"),
        (RECORDS[2][:40], "line 10: this record's header is cut short"),
        (b"stray\n" + RECORDS[0], "line 10: no WARC record starts here"),
    ],
    ids=["block", "header", "between"],
)
def test_a_broken_warc_record_stops_or_is_skipped(broken, cause, read):
    content = RECORDS[6] + broken
    with pytest.raises(InputError, match=cause):
        read("a.warc", content)
    assert list(texts(read("a.warc", content, skip_broken=True))) == ["urn:e"]


def test_a_page_past_the_limit_is_left_out_unread(read, monkeypatch, caplog):
    monkeypatch.setattr(sources, "MAX_RECORD_BYTES", 2000)
    swelling = response(gzip.compress(b"a " * 9000), extra="Content-Encoding: gzip\r\n")
    content = warc_record("x", swelling) + warc_record("y", response(b"a " * 9000)) + RECORDS[6]
    assert list(texts(read("a.warc", content))) == ["urn:e"]
    assert "example.org/x (and 1 more like it), which is over the limit" in caplog.text
