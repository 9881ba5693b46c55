"""SMART files, of documents or queries: `.I 7` opens a record and `.W` a section of it."""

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
    id: str
    sections: dict[str, str]
    """Text by tag letter. The parts of a repeated tag are joined."""
    line: int


def is_smart(head: bytes) -> bool:
    return _START.match(head) is not None


def smart_id(text: str) -> str:
    """SMART ids are integers, so `0756` is `756`. Anything else stays as it is."""
    return text.lstrip("0") or "0" if text.isascii() and text.isdigit() else text


def smart_records(source: TextSource) -> Iterator[SmartRecord]:
    line, unfinished, started = 0, "\n", False
    for block in source.blocks():
        *finished, unfinished = _RECORD.split(unfinished + block.text())
        for text in finished:
            if started:
                yield _record(text, source.name, line)
            else:
                _require_blank(text, source.name)
            started = True
            line += text.count("\n") + 1
        source.holding(len(unfinished))
        if len(unfinished) > sources.MAX_RECORD_BYTES:
            raise sources.too_large(source.name, line or 1, "the record")
    if started:
        yield _record(unfinished, source.name, line)
    else:
        _require_blank(unfinished, source.name)


def _require_blank(text: str, source: str) -> None:
    if text.strip():
        line = text.count("\n", 0, len(text) - len(text.lstrip()))
        raise InputError.at(source, line, "a SMART file starts with a line like '.I 1'")


def _record(text: str, source: str, line: int) -> SmartRecord:
    opening, *parts = _SECTION.split(text)
    identifier, _, untagged = opening.partition("\n")
    if len(identifier.split()) != 1:
        raise InputError.at(source, line, "'.I' must be followed by the record's number alone")
    if untagged.strip():
        parts[:0] = "W", untagged
    tags, contents = parts[::2], parts[1::2]
    sections = dict(zip(tags, map(str.strip, contents), strict=True))
    if len(sections) < len(tags):
        pieces: dict[str, list[str]] = {}
        for tag, content in zip(tags, contents, strict=True):
            pieces.setdefault(tag, []).append(content.strip())
        sections = {tag: "\n".join(texts) for tag, texts in pieces.items()}
    return SmartRecord(smart_id(identifier.strip()), sections, line)
