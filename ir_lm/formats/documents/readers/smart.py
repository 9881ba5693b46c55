"""SMART documents, as in Cranfield, CACM, CISI and Medline. Each section is a key of a record."""

from collections.abc import Iterator

from ir_lm.formats.documents.declaration import TextFormat
from ir_lm.formats.documents.keys import KeyRules, named_keys
from ir_lm.formats.io.records import FoundRecord
from ir_lm.formats.io.smart import is_smart, smart_records
from ir_lm.formats.io.sources import TextSource
from ir_lm.records import DocumentBatch

_KEYS_BY_TAG = {
    "T": "title",
    "W": "text",
    "A": "author",
    "K": "keywords",
    "B": "source",
    "C": "categories",
    "N": "entry",
    "X": "citations",
}


def read_smart(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read each record as a document. A tag that has no usual meaning is kept under its letter."""
    # Citations are long tables of numbers, which few users want.
    wants_citations = "citations" in named_keys(rules.options)
    return rules.for_sections().from_stream(_records(source, wants_citations), source.name)


def _records(source: TextSource, wants_citations: bool) -> Iterator[FoundRecord]:
    for identifier, sections, line in smart_records(source):
        record = {"id": identifier, "text": ""}
        size = 0
        for tag, text in sections.items():
            key = _KEYS_BY_TAG.get(tag) or tag.lower()
            if text and (key != "citations" or wants_citations):
                record[key] = text
                size += len(text)
        yield record, line, size


FORMAT = TextFormat(
    name="smart", summary="SMART records, each opened by .I", recognises=is_smart, read=read_smart
)
