"""Whatever other libraries write comes back exactly, wherever the blocks are cut."""

import bz2
import csv
import gzip
import html
import io
import json
import lzma
import sys

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from ir_lm.errors import InputError
from ir_lm.formats.documents.source import read_documents
from ir_lm.formats.io import sources

IDS = st.text("ab07#é字/", min_size=1, max_size=6)
TEXTS = st.text("ab é字😀\"',;\t\n<>&\\{}\u2028", max_size=40).map(lambda text: f"x{text}x")
PAIRS = st.lists(st.tuples(IDS, TEXTS), min_size=1, max_size=40)


def records(pairs):
    return [{"id": identifier, "text": text} for identifier, text in pairs]


def table(pairs, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([("id", "text"), *pairs])
    return out.getvalue()


WRITERS = {
    "a.jsonl": lambda pairs: "".join(
        json.dumps(r, ensure_ascii=False) + "\n" for r in records(pairs)
    ),
    "escaped.jsonl": lambda pairs: "\n\n".join(map(json.dumps, records(pairs))),
    "array.json": lambda pairs: json.dumps(records(pairs), ensure_ascii=False),
    "pretty.json": lambda pairs: "\n".join(json.dumps(r, indent=1) for r in records(pairs)),
    "wrapped.json": lambda pairs: json.dumps({"documents": records(pairs)}),
    "a.csv": table,
    "semicolons.csv": lambda pairs: table(pairs, delimiter=";", quoting=csv.QUOTE_ALL),
    "a.tsv": lambda pairs: table(pairs, delimiter="\t"),
    "trec": lambda pairs: "".join(
        f"<DOC>\n<DOCNO> {i} </DOCNO>\n<TEXT>{html.escape(t)}</TEXT>\n</DOC>\n" for i, t in pairs
    ),
}
PLAIN = [(f"d{number}", f"café number {number}") for number in range(30)]


def pairs_of(source):
    return [(document.id, document.text) for document in source]


@pytest.mark.parametrize("name", WRITERS)
@given(pairs=PAIRS)
def test_ids_and_texts_come_back(name, pairs, write, tiny_blocks):
    if name.endswith(".tsv"):  # A tab after a line break reads as the next row.
        pairs = [(i, text.replace("\t", " ") if "\n" in text else text) for i, text in pairs]
    assert pairs_of(read_documents(write(name, WRITERS[name](pairs)))) == pairs


SAVED_AS = {
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "zstd": lambda text: zstandard.compress(text.encode()),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_saved(name, form, write, tiny_blocks):
    content = SAVED_AS[form](WRITERS[name](PLAIN).replace("\r\n", "\n"))
    assert pairs_of(read_documents(write(name, content))) == PLAIN


@pytest.mark.parametrize("name", WRITERS)
def test_standard_input_is_told_by_its_content_and_read_once(name, monkeypatch):
    data = gzip.compress(WRITERS[name](PLAIN).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    source = read_documents("-")
    assert pairs_of(source) == PLAIN
    with pytest.raises(InputError, match="only once"):
        list(source)


@pytest.mark.parametrize("name", ["a.jsonl", "array.json", "a.csv", "a.tsv", "trec"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_the_flag(name, encoding, write, tiny_blocks):
    path = write(name, WRITERS[name](PLAIN).encode(encoding))
    with pytest.raises(InputError, match=rf"{name}.*not UTF-8.*encoding="):
        list(read_documents(path))
    assert pairs_of(read_documents(path, encoding=encoding)) == PLAIN


@pytest.mark.parametrize("name", sorted(set(WRITERS) - {"wrapped.json"}))
def test_each_document_knows_its_line(name, write, tiny_blocks):
    content = WRITERS[name](PLAIN)
    path = write(name, content)
    (batch,) = read_documents(path).batches()
    opening = 1 if name in ("trec", "pretty.json") else 0
    for row, identifier in enumerate(batch.ids):
        line = content.count("\n", 0, content.index(identifier)) + 1 - opening
        assert batch.origin.describe(row) == f"{path}, line {line}"


@pytest.mark.parametrize("name", WRITERS)
def test_a_text_of_megabytes_is_read_and_one_past_the_limit_is_refused(name, write, monkeypatch):
    pairs = [("first", "short"), ("second", "short"), ("long", "two\nwords, " * 400_000 + "end")]
    path = write(name, WRITERS[name](pairs))
    assert pairs_of(read_documents(path)) == pairs
    monkeypatch.setattr(sources, "MAX_RECORD_BYTES", 1 << 20)
    # In TSV, a quotation mark that stays open for so long is taken for a plain character.
    message = "expected 2 cells" if name.endswith(".tsv") else "over the limit of 1 MiB"
    with pytest.raises(InputError, match=message):
        list(read_documents(path))


@pytest.mark.parametrize("form", ["gzip", "bzip2", "xz", "zstd"])
def test_a_cut_download_is_refused(form, write):
    path = write("a.jsonl", SAVED_AS[form](WRITERS["a.jsonl"](PLAIN))[:-6])
    with pytest.raises(InputError, match=r"a\.jsonl: is damaged or cut short"):
        list(read_documents(path))


def test_batches_are_a_few_megabytes(write):
    line = json.dumps({"id": "d", "text": "word " * 200}) + "\n"
    batches = list(read_documents(write("a.jsonl", line * 20_000)).batches())
    assert sum(map(len, batches)) == 20_000
    assert all(3_000 < len(batch) < 8_000 for batch in batches[:-1])
    assert batches[-1].origin.describe(len(batches[-1]) - 1).endswith("line 20000")
