"""SMART files, of documents or of queries.

A line such as `.I 7` opens a record, and a full stop with another capital letter opens a section:

    .I 7
    .T
    Tides
    .W
    The moon pulls the sea.

This record has the id `7` and the sections `{"T": "Tides", "W": "The moon pulls the sea."}`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ir_lm.errors import InputError
from ir_lm.formats.io import sources
from ir_lm.formats.io.sources import TextSource

_RECORD = re.compile(r"\n\.I(?=[\s0-9])")
# Text may follow only a well-known tag on its line, as other lines can start with a full stop.
_SECTION = re.compile(r"\n\.([ABCKNTWX](?=[ \t])|[A-Z](?=[ \t]*(?:\n|\Z)))")
_START = re.compile(rb"\s*\.I[ \t]*[0-9]")


class SmartRecord(NamedTuple):
    """One document or query, with the line on which it starts."""

    id: str
    sections: dict[str, str]
    """Text by tag letter. The parts of a repeated tag are joined."""
    line: int


def is_smart(head: bytes) -> bool:
    """Whether a file with these first bytes opens with a SMART record."""
    return _START.match(head) is not None


def smart_id(text: str) -> str:
    """Drop an integer's leading zeros, so that `0756` is `756`. Any other id stays as it is."""
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    return text


def smart_records(source: TextSource) -> Iterator[SmartRecord]:
    """Read the records of a file. Only white space may come before the first."""
    pieces = _cut_at_records(source)
    preamble, _ = next(pieces)
    if preamble.strip():
        indent = len(preamble) - len(preamble.lstrip())
        line = preamble.count("\n", 0, indent)
        raise InputError.at(source.name, line, "a SMART file starts with a line like '.I 1'")
    for text, line in pieces:
        yield _record(text, source.name, line)


def _cut_at_records(source: TextSource) -> Iterator[tuple[str, int]]:
    """The text before the first `.I`, and then the text after each, with its first line."""
    # An empty line 0 is put first, so that a line feed comes before every `.I`.
    line = 0
    unfinished = "\n"
    for block in source.blocks():
        *finished, unfinished = _RECORD.split(unfinished + block.text())
        for text in finished:
            yield text, line
            line += text.count("\n") + 1
        source.holding(len(unfinished))
        if len(unfinished) > sources.MAX_RECORD_BYTES:
            raise sources.too_large(source.name, line or 1, "the record")
    yield unfinished, line


def _record(text: str, source: str, line: int) -> SmartRecord:
    """Parse what follows one `.I`."""
    opening, *tags_and_contents = _SECTION.split(text)
    identifier, _, untagged = opening.partition("\n")
    if len(identifier.split()) != 1:
        raise InputError.at(source, line, "'.I' must be followed by the record's number alone")
    if untagged.strip():  # Text before any tag is taken for the body.
        tags_and_contents = ["W", untagged, *tags_and_contents]
    tags = tags_and_contents[::2]
    contents = tags_and_contents[1::2]
    sections = dict(zip(tags, map(str.strip, contents), strict=True))
    if len(sections) < len(tags):
        sections = _with_repeats_joined(tags, contents)
    return SmartRecord(smart_id(identifier.strip()), sections, line)


def _with_repeats_joined(tags: list[str], contents: list[str]) -> dict[str, str]:
    parts: dict[str, list[str]] = {}
    for tag, content in zip(tags, contents, strict=True):
        parts.setdefault(tag, []).append(content.strip())
    return {tag: "\n".join(texts) for tag, texts in parts.items()}
