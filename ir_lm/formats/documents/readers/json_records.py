"""JSON documents: an object a line, objects over several lines, or arrays of objects."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import msgspec

from ir_lm.errors import notices
from ir_lm.formats.documents.keys import MAX_SPARSE_KEYS, KeyRules, Record
from ir_lm.formats.io.json_objects import Found, Scanner
from ir_lm.formats.io.sources import Block, TextSource
from ir_lm.messages import listed, shown
from ir_lm.records import DocumentBatch, Origin

# Objects that open and close on their own lines, for as far as we look.
OBJECT_LINES = re.compile(rb"(?:\s*\{[^\n]*\}[ \t]*\n){2}")
_REFUSALS = (msgspec.MsgspecError, ValueError, RecursionError)


def read_json(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    if not OBJECT_LINES.match(source.head):
        records = _unwrapped(Scanner(source, source.chunks()).records(), source.name, rules)
        yield from rules.from_stream(records, source.name, plain=False)
        return
    shape = _Shape(_first_keys(source.head), rules)
    for block in source.blocks():
        if batch := shape.read(block):
            yield batch
            continue
        found = list(Scanner(source, [block.data], block.lines.start).records())
        yield from rules.from_stream(found, source.name, plain=False)
        shape = _Shape(chain(shape.keys, *(record for record, _, _ in found)), rules)


def _first_keys(head: bytes) -> Iterable[str]:
    """The keys of the first few lines. Faults are left for the scanner to describe."""
    keys: list[str] = []
    for line in islice(re.finditer(rb"[^\n]+", head), 50):
        try:
            keys += msgspec.json.decode(line[0], type=dict[str, msgspec.Raw])
        except _REFUSALS:
            break
    return keys


class _Shape:
    """Decodes a whole block in one call, if its lines have no keys but the given ones."""

    def __init__(self, keys: Iterable[str], rules: KeyRules) -> None:
        self.keys = list(dict.fromkeys(keys))[: 4 * MAX_SPARSE_KEYS]
        self._rules = rules
        self._attributes = {f"key{number}": key for number, key in enumerate(self.keys)}
        id_key = rules.id_key(self.keys)
        members = [
            (attribute, str | int) if key == id_key else (attribute, Any, None)
            for attribute, key in self._attributes.items()
        ]
        self._decoder: msgspec.json.Decoder[Any] | None = None
        try:
            row = msgspec.defstruct(
                "Row",
                members,
                rename=self._attributes,
                kw_only=True,
                forbid_unknown_fields=True,
                gc=False,
            )
            self._decoder = msgspec.json.Decoder(row)
        except ValueError:  # msgspec takes no key with a quotation mark or a control code.
            pass

    def read(self, block: Block) -> DocumentBatch | None:
        if self._decoder is None or not self.keys:
            return None
        try:
            rows = self._decoder.decode_lines(block.data)
        except _REFUSALS:
            return None
        lines: range | list[int] = block.lines
        if len(rows) != len(lines):
            texts = block.data.split(b"\n")
            lines = [line for line, text in zip(lines, texts, strict=False) if text.strip()]
        # Many keys that few records have would make the columns far larger than the block.
        if not rows or len(rows) != len(lines) or len(rows) * len(self.keys) > len(block.data):
            return None
        columns = {
            key: list(map(attrgetter(attribute), rows))
            for attribute, key in self._attributes.items()
        }
        return self._rules.from_columns(columns, Origin(block.source, lines))


def _unwrapped(records: Iterator[Found], source: str, rules: KeyRules) -> Iterator[Found]:
    """Opens up a file that is one object: `{"documents": [...]}`, or records or texts by id."""
    first = list(islice(records, 2))
    if len(first) != 1 or rules.text_keys(first[0][0]):
        return chain(first, records)
    whole, line, size = first[0]
    arrays = [key for key, value in whole.items() if _holds_records(value)]
    if len(arrays) == 1:
        inner = whole[arrays[0]]
        if others := [key for key in whole if key != arrays[0]]:
            notices.warning("%s: read %s and left out %s", source, shown(arrays[0]), listed(others))
    elif _holds_records(list(whole.values())):
        inner = [
            record if rules.id_key(record) else {"id": key, **record}
            for key, record in whole.items()
        ]
    elif _holds_texts_by_id(whole, rules):
        inner = [{"id": key, "text": text} for key, text in whole.items()]
    else:
        return iter(first)
    return ((record, line, size // len(inner)) for record in inner)


def _holds_texts_by_id(whole: Record, rules: KeyRules) -> bool:
    """Only a digit tells ids from the keys of one record that has unfamiliar ones."""
    if not whole or rules.options.id_field or rules.options.text_fields:
        return False
    return all(type(text) is str and any(map(str.isdigit, key)) for key, text in whole.items())


def _holds_records(value: object) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {dict}
