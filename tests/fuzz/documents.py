"""Feeds mutated files to the document readers, which may raise only this package's errors.

python -m tests.fuzz.documents SECONDS [--seed N] [SAMPLE...]
"""

import argparse
import gzip
import io
import logging
import random
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

import msgspec
import ncompress

from ir_lm.errors import IrLmError
from ir_lm.formats.documents.source import read_documents
from ir_lm.formats.io import sources
from ir_lm.formats.io.ids import MAX_ID_LENGTH
from tests.formats.documents.made_files import (
    PICTURE,
    docx,
    lines,
    paragraph,
    pdf,
    response,
    warc_record,
)

SAMPLES = {
    "a.jsonl": b'{"id": "a", "title": "T", "text": "one", "metadata": {"n": [1, 2.5]}}\n' * 3
    + b'{"_id": 7, "contents": ["\\u00e9", null], "x": true}\n',
    "a.json": b'[{"id": "a", "text": "one"},\n {"id": 2, "text": "two", "m": {"k": NaN}}]',
    "wrapped.json": b'{"d": [{"id": "a", "text": "one"}], "e": {"text": "two"}}',
    "a.csv": b'Title,\nid,text,n\n1,"a, ""b""\nc",1.5\n2,d,"1,200.5"\n',
    "a.tsv": b'1\t"a\tb ""c""\nd"\n2\t"e\n3\tf"\n',
    "header.tsv": b"id\ttitle\ttext\n1\ta\tb\n2\tc\td\n",
    "trec": b"<!-- c --><DOC id='x'><HL>a</HL><TEXT><P>b &amp; &#233;<![CDATA[<c>]]></TEXT></DOC>\n"
    b"<doc><docno>2</docno><DOCHDR>http://a</DOCHDR><html><title>t</title>b</doc>\n"
    b"<DOC><DOCNO>3</DOCNO>plain</DOC>\n",
    "smart": b".I 01\n.T\na\n.W b\nc\n.A\nd\n.A\ne\n.X\n1 2\n.I 2\n.W\nf\n",
    "a.html": b"<html><title>a</title><script>x<y</script><!-- c --><p a='>'>b<i>&eacute;&#9;",
    "a.md": b"---\ntitle: a\ntags: [b, c]\nn:\n - 1\n---\n```\n# d\n```\n# e #\nf\n===\n[g](h)",
    "b.html": b"<meta charset=koi8-r><h1>a<a href=#>#</a></h1><main><nav>b</nav><svg><title>c"
    b"</title></svg><table><td hidden>\xe9<a>d</a><a>e</a></main><frameset>",
    "a.xml": b'<?xml version="1.0" encoding="utf-8"?><a><title>b</title><![CDATA[c]]>&#9;</a>',
    "a.rst": b"T\n=\n\n.. py:x:: a\n   :b:\n\n   :c:`~d.e` [1]_ |f|\n\n== ==\ng  h\n== ==\n",
    "a.warc": warc_record("a", response(b"<p>a", "text/html; charset=utf-8"))
    + warc_record("b", response(b"1\r\nb\r\n0\r\n\r\n", extra="Transfer-Encoding: chunked\r\n"))
    + warc_record("c", b"c", "conversion", "WARC-TREC-ID: c\n", version="0.18", end="\n"),
    "a.pdf": pdf(lines(b"\x01a-", b"b"), PICTURE, title=b"c"),
    "a.docx": docx(paragraph("a", "b"), paragraph("c"), "d"),
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;:<>&#[]{}\\/.-=\x1a\x85\xc3\xff"),
    *(b"\xef\xbb\xbf", b"\xe2\x80\xa8", b"\xc2\xa0", b"\\ud800", b"\\u0000", b"1e999", b"null"),
    *(b"9" * 5000, b"[" * 2000, b"[" * 150 + b"]" * 150, b"id", b"text", b"metadata", b"\n.I "),
]
OPTIONS = [
    *[{}] * 8,
    {"numbered": True},
    {"skip_broken": True},
    {"encoding": "cp1252"},
    {"encoding": "utf-16"},
    {"text_fields": ["title"], "metadata_fields": ["n"]},
    {"id_field": "text"},
    {"columns": ["id", "text"]},
    *({"format": name} for name in ("json", "csv", "tsv", "trec", "smart", "lines", "parquet")),
    *({"format": name} for name in ("html", "markdown", "rst", "warc")),
]


def packed_samples():
    as_zip, as_tar = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(as_zip, "w") as zipped, tarfile.open(fileobj=as_tar, mode="w") as tarred:
        for name, data in {"README": b"a", "b/a.md": b"# a", "c.gz": gzip.compress(b"c")}.items():
            zipped.writestr(name, data)
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tarred.addfile(member, io.BytesIO(data))
    import pyarrow.parquet

    as_parquet = io.BytesIO()
    table = pyarrow.table({"id": [1, 2], "text": ["a", None], "n": [[1.5], []]})
    pyarrow.parquet.write_table(table, as_parquet)
    return {
        "a.zip": as_zip.getvalue(),
        "a.tar": as_tar.getvalue()[:4096],
        "a.jsonl.gz": gzip.compress(SAMPLES["a.jsonl"]),
        "trec.0Z": ncompress.compress(SAMPLES["trec"]),
        "a.parquet": as_parquet.getvalue(),
    }


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 4, 8])):
        start, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        piece = chance.choice(
            [
                b"",
                chance.choice(PIECES),
                chance.randbytes(1),
                data[other : other + chance.randrange(40)],
            ]
        )
        data[start : start + chance.choice([0, 1, len(piece), chance.randrange(30)])] = piece
    return bytes(data)


def check(path, options):
    for batch in read_documents(path, **options).batches():
        assert all(0 < len(each) <= MAX_ID_LENGTH and "\0" not in each for each in batch.ids)
        assert all(len(texts) == len(batch) for texts in batch.fields.values())
        assert all(type(text) is str for texts in batch.fields.values() for text in texts)
        assert batch.metadata is None or len(batch.metadata) == len(batch)
        assert batch.origin.describe(len(batch) - 1).startswith(str(path))
        msgspec.json.encode([batch.ids, batch.fields, batch.metadata])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("samples", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_intermixed_args()
    logging.disable()
    samples, chance = SAMPLES | packed_samples(), random.Random(arguments.seed)
    end, tried, refused = time.monotonic() + arguments.seconds, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < end:
            name = chance.choice(arguments.samples or list(samples))
            path, data = Path(folder, name), mutated(samples[name], chance)
            path.write_bytes(data)
            options = chance.choice(OPTIONS)
            sources.FIRST_BLOCK_BYTES, sources.BLOCK_BYTES = chance.choice(
                [(160, 16), (9999, 9999)]
            )
            tried += 1
            try:
                check(path, options)
            except IrLmError:
                refused += 1
            except Exception as error:
                error.add_note(f"{name} with {options}: {data[:1500]!r}")
                raise
    print(f"{tried:,} files: {refused:,} refused, the rest read")


if __name__ == "__main__":
    main()
