"""SMART and TREC documents, whose sections become the keys of a record."""

import re
from collections.abc import Iterator
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.documents.keys import KeyRules, Record, named_keys
from ir_lm.formats.documents.readers.pages import html_sections
from ir_lm.formats.io import sgml, sources
from ir_lm.formats.io.smart import smart_records
from ir_lm.formats.io.sources import TextSource
from ir_lm.messages import shown
from ir_lm.records import DocumentBatch

_SMART_SECTIONS = {
    "T": "title",
    "W": "text",
    "A": "author",
    "K": "keywords",
    "B": "source",
    "C": "categories",
    "N": "entry",
    "X": "citations",
}

# Any other element is searched as text: in an unfamiliar collection that loses the least.
_BOOKKEEPING = """
    bib co correction-date date date1 date_time datetime dd do docid docoldno doctype edition fileid
    first gv ht in lang language length ms ns page parent profile pub pubdate pubyear re second
    section so source st tp type url wordcount year
"""
_TREC_SECTIONS = {
    **{name: name for name in _BOOKKEEPING.split()},
    **dict.fromkeys(("title", "headline", "head", "hl", "ti", "ttl", "doctitle"), "title"),
    **dict.fromkeys(("author", "authors", "byline", "au"), "author"),
    **dict.fromkeys(("keywords", "keyword"), "keywords"),
    "docno": "docno",
    "id": "id",
}

_DOC_TAG = re.compile(r"<(/?)[Dd][Oo][Cc](\s[^<>]*+)?>")
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_WEB_PAGE = re.compile(r"<(?:(dochdr)>|html[\s>]|!doctype html)", re.IGNORECASE)
_WEB_HEADER_END = re.compile(r"</dochdr>", re.IGNORECASE)
_BARE_DOCUMENT = re.compile(
    r"\s*+<(DOCNO|docno)>([^<&]*+)</\1>\s*+(?:<(TEXT|text)>([^<]*+)</\3>\s*+|([^<]*+))"
)


def read_smart(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    wants_citations = "citations" in named_keys(rules.options)

    def records() -> Iterator[tuple[Record, int, int]]:
        for identifier, sections, line in smart_records(source):
            record, size = {"id": identifier, "text": ""}, 0
            for tag, text in sections.items():
                if text and (tag != "X" or wants_citations):
                    record[_SMART_SECTIONS.get(tag) or tag.lower()] = text
                    size += len(text)
            yield record, line, size

    return rules.for_sections().from_stream(records(), source.name)


def read_trec(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    named = named_keys(rules.options) | {(rules.options.id_field or "docno").lower()}
    # A user who names HEADLINE gets it as the key `headline`, which becomes the title.
    keys = _TREC_SECTIONS | {name: name for name in named}

    def records() -> Iterator[tuple[Record, int, int]]:
        for attributes, body, line in _trec_documents(source):
            record = _trec_record(body, keys)
            for name, *values in _ATTRIBUTE.findall(attributes) if attributes else ():
                record.setdefault(name.lower(), sgml.unescape("".join(values)))
            if "docno" in record and "id" in record and not rules.options.id_field:
                record["doc.id"] = record.pop("id")
            if (
                "docno" not in record
                and rules.id_key(record) is None
                and not rules.options.numbered
            ):
                raise InputError.at(source.name, line, "the document has no <DOCNO>...</DOCNO>")
            yield record, line, len(body)

    return rules.for_sections().from_stream(records(), source.name)


def _trec_documents(source: TextSource) -> Iterator[tuple[str | None, str, int]]:
    """The attributes, contents and line of each DOC element."""
    line, unfinished = 1, ""
    opened_at, attributes = 0, None
    for block in source.blocks():
        parts = _DOC_TAG.split(unfinished + block.text())
        unfinished = parts.pop()
        for text, closes, tag_attributes in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            if not opened_at and text != "\n":
                _require_no_text(text, source.name, line)
            line += text.count("\n")
            if closes and opened_at:
                yield attributes, text, opened_at
                opened_at = 0
            elif opened_at:
                problem = f"this <DOC> has no </DOC> before the next one, on line {line}"
                raise InputError.at(source.name, opened_at, problem)
            elif closes:
                raise InputError.at(source.name, line, "this </DOC> has no <DOC>")
            else:
                opened_at, attributes = line, tag_attributes
            if tag_attributes:
                line += tag_attributes.count("\n")
        source.holding(len(unfinished))
        if len(unfinished) > sources.MAX_RECORD_BYTES:
            raise sources.too_large(source.name, line, "the document", "is a </DOC> missing?")
    if opened_at:
        raise InputError.at(
            source.name, opened_at, "this <DOC> has no </DOC>; is the file cut short?"
        )
    _require_no_text(unfinished, source.name, line)


def _require_no_text(between: str, source: str, line: int) -> None:
    """Between documents there may be comments and a root element, but no words to lose."""
    if words := sgml.plain_text(between).strip("\0\x1a").strip():
        start = words.partition("\n")[0]
        line += between.count("\n", 0, max(between.find(start.split()[0]), 0))
        raise InputError.at(source, line, f"the text {shown(start)} is outside any <DOC>...</DOC>")


def _trec_record(body: str, keys: dict[str, str]) -> dict[str, Any]:
    if bare := _BARE_DOCUMENT.fullmatch(body):
        return {"docno": bare[2].strip(), "text": sgml.unescape(bare[4] or bare[5] or "").strip()}
    page = _WEB_PAGE.search(body)
    if not page:
        return _elements(body, keys)
    record, start = _elements(body[: page.start()], keys), page.start()
    if page[1] and (header_end := _WEB_HEADER_END.search(body, start)):
        header, start = body[page.end() : header_end.start()].split(), header_end.end()
        if header and "://" in header[0]:
            record["url"] = header[0]
    # DOCNO may follow the page's header, and is no part of its text.
    parts = re.split(r"(?i)<docno>([^<]*)</docno>", body[start:], maxsplit=1)
    if len(parts) == 3:
        record.setdefault("docno", parts.pop(1).strip())
    for key, text in html_sections(" ".join(parts)).items():
        record[key] = f"{record.get(key, '')}\n{text}".strip()
    return record


def _elements(markup: str, keys: dict[str, str]) -> dict[str, Any]:
    """The text of the elements that have a key of their own, and all the rest as `text`."""
    first, *parts = sgml.TAG.split(sgml.without_comments(markup))
    slashes, names = parts[::3], list(map(str.lower, parts[1::3]))
    last_closing = {name: number for number, name in enumerate(names) if slashes[number]}
    pieces: dict[str, list[str]] = {"text": [first]}
    inside, target = None, pieces["text"]
    for number, (closes, name, text) in enumerate(zip(slashes, names, parts[2::3], strict=True)):
        if inside is None:
            target = pieces["text"]
            if not closes and name in keys and name != "text":
                target = pieces.setdefault(keys[name], [])
                if last_closing.get(name, -1) > number:
                    inside = name
                else:  # Left open, it holds one line: what follows may be the whole text.
                    value, _, text = text.lstrip().partition("\n")
                    target.append(value)
                    target = pieces["text"]
        elif closes and name == inside:
            inside, target = None, pieces["text"]
        target.append(text)
    return {
        key: sgml.unescape("\n".join(filter(None, map(str.strip, texts))))
        for key, texts in pieces.items()
    }
