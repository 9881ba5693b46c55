"""JSON documents: an object a line, objects over several lines, or arrays of objects.

There are two ways of reading. JSON Lines is decoded by msgspec, a block in one call, straight into
columns. Any other layout goes through the slower `Scanner`, and so does any block that msgspec
refuses, because the scanner accepts more and can say where a fault is.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import msgspec

from ir_lm.errors import InputError, NoDocumentsError, notices
from ir_lm.formats.documents.declaration import TextFormat
from ir_lm.formats.documents.keys import MAX_SPARSE_KEYS, KeyRules, Record
from ir_lm.formats.documents.nested import with_nested
from ir_lm.formats.io.records import FoundRecord, Scanner, holds_records, is_json, read_records
from ir_lm.formats.io.sources import LineBlock, TextSource
from ir_lm.messages import listed, shown
from ir_lm.records import DocumentBatch, Origin

# Two objects on lines of their own. A few broken lines may come first.
_TWO_OBJECT_LINES = re.compile(rb"(?=\s*\{)(?:[^\n]*\n){0,3}?(?:\s*\{[^\n]*\}[ \t]*\n){2}")
_REFUSALS = (msgspec.MsgspecError, ValueError, RecursionError)

_LINES_SAMPLED = 50
"""How many lines show which keys to expect. A key that comes later costs one slow block."""
_MOST_EXPECTED_KEYS = 4 * MAX_SPARSE_KEYS
"""Records that make up their keys as they go would otherwise widen the decoder without end."""


def is_json_lines(head: bytes) -> bool:
    """Whether a file's first objects each open and close on a line of their own."""
    return _TWO_OBJECT_LINES.match(head) is not None


def read_json(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read each object of a file as a document, whatever the layout."""
    if is_json_lines(source.head):
        return read_json_lines(source, rules)
    if source.head.lstrip().startswith(b"[") and not is_json(source.head):
        problem = 'expected JSON objects like {"id": "d1", "text": "..."} in the array'
        raise NoDocumentsError.at(source.name, None, problem)
    records = read_records(source)
    first_two = list(islice(records, 2))
    if len(first_two) == 1:
        return _read_lone_object(first_two[0], source.name, rules)
    return rules.from_stream(chain(first_two, records), source.name, plain=False)


def read_json_lines(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read a file, or a stretch of one, in which no object goes on past its line."""
    decoder = _BlockDecoder(_first_keys(source.head), rules)
    for block in source.blocks():
        batch = decoder.read(block)
        if batch is not None:
            yield batch
            continue
        found = _scanned(source, block, rules)
        yield from rules.from_stream(found, source.name, plain=False)
        # A new key may be why the block was refused.
        keys_found = chain.from_iterable(record for record, _, _ in found)
        decoder = _BlockDecoder(chain(decoder.keys, keys_found), rules)


def _scanned(source: TextSource, block: LineBlock, rules: KeyRules) -> list[FoundRecord]:
    """The records of a block. If it has a fault, each line is tried on its own."""
    with suppress(InputError):
        return list(Scanner(source, [block.data], block.lines.start).records())
    found: list[FoundRecord] = []
    for line, data in zip(block.lines, block.data.split(b"\n"), strict=False):
        try:
            found += list(Scanner(source, [data], line).records())
        except InputError as error:
            rules.broken(error)
    return found


def _first_keys(head: bytes) -> list[str]:
    """The keys of the first few lines. Faults are left for the scanner to describe."""
    keys: list[str] = []
    for line in islice(re.finditer(rb"[^\n]+", head), _LINES_SAMPLED):
        try:
            keys += msgspec.json.decode(line[0], type=dict[str, msgspec.Raw])
        except _REFUSALS:
            break
    return keys


class _BlockDecoder:
    """Decodes a whole block in one call, if its lines have no keys but the given ones."""

    def __init__(self, keys: Iterable[str], rules: KeyRules) -> None:
        self.keys = list(dict.fromkeys(keys))[:_MOST_EXPECTED_KEYS]
        self._rules = rules
        # A key need not be a name that Python allows for an attribute.
        self._keys_by_attribute = {f"key{number}": key for number, key in enumerate(self.keys)}
        self._decoder = self._struct_decoder()

    def _struct_decoder(self) -> msgspec.json.Decoder[Any] | None:
        """A decoder of lines into structs, which are much quicker to make than dicts."""
        id_key = self._rules.id_key(self.keys)
        # The id is required, and any other key is None where it is missing.
        members = [
            (attribute, str | int) if key == id_key else (attribute, Any, None)
            for attribute, key in self._keys_by_attribute.items()
        ]
        try:
            row_type = msgspec.defstruct(
                "Row",
                members,
                rename=self._keys_by_attribute,
                kw_only=True,
                forbid_unknown_fields=True,
                gc=False,
            )
            return msgspec.json.Decoder(row_type)
        except ValueError:  # msgspec takes no key with a quotation mark or a control code.
            return None

    def read(self, block: LineBlock) -> DocumentBatch | None:
        """The block's documents, or None if the scanner must read them."""
        if self._decoder is None or not self.keys:
            return None
        try:
            rows = self._decoder.decode_lines(block.data)
        except _REFUSALS:
            return None
        lines = block.lines if len(rows) == len(block.lines) else _filled_lines(block)
        if not rows or len(rows) != len(lines):
            return None
        # Many keys that few records have would make the columns far larger than the block.
        if len(rows) * len(self.keys) > len(block.data):
            return None
        columns = {
            key: list(map(attrgetter(attribute), rows))
            for attribute, key in self._keys_by_attribute.items()
        }
        return self._rules.from_columns(columns, Origin(block.source, lines))


def _filled_lines(block: LineBlock) -> list[int]:
    """The numbers of the lines that are not blank."""
    numbered = zip(block.lines, block.data.split(b"\n"), strict=False)
    return [line for line, text in numbered if text.strip()]


def _read_lone_object(found: FoundRecord, source: str, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read a file that is one object, which may be a record, hold records, or be no document."""
    whole, line, size = found
    inner = _records_inside(whole, source, rules)
    records = ((record, line, size // len(inner)) for record in inner)
    try:
        yield from rules.from_stream(records, source, plain=False)
    except InputError as error:
        if inner[0] is whole and rules.count == 0:  # It lacks an id or a text, as settings do.
            raise NoDocumentsError(str(error)) from None
        raise


def _records_inside(whole: Record, source: str, rules: KeyRules) -> list[Record]:
    """Open up `{"documents": [...]}`, `{"d1": {...}}` or `{"d1": "text"}`, and nothing else."""
    array_keys = [key for key, value in whole.items() if holds_records(value)]
    # A collection may have a title or a description of its own, but then it has no id.
    is_titled_collection = not rules.id_keys(whole) and any(
        rules.id_keys(whole[key][0]) and rules.text_keys(whole[key][0]) for key in array_keys
    )
    columns = with_nested({key: [value] for key, value in whole.items()}, rules.options.text_fields)
    if rules.text_keys(whole) and _holds_columns(whole):
        problem = "holds a table column by column; save it row by row"
        remedy = 'as pandas does with to_json(orient="records")'
        raise InputError.at(source, None, f"{problem}, {remedy}")
    if rules.text_keys(columns) and not is_titled_collection:
        return [whole]
    if len(array_keys) == 1:
        array_key = array_keys[0]
        others = [key for key in whole if key != array_key]
        if others:
            notices.warning("%s: read %s and left out %s", source, shown(array_key), listed(others))
        return list(whole[array_key])
    if holds_records(list(whole.values())):
        return [
            record if rules.id_key(record) else {"id": key, **record}
            for key, record in whole.items()
        ]
    if _holds_texts_by_id(whole, rules):
        return [{"id": key, "text": text} for key, text in whole.items()]
    return [whole]


def _holds_texts_by_id(whole: Record, rules: KeyRules) -> bool:
    """Only a digit tells ids from the keys of one record that has unfamiliar ones."""
    if not whole or rules.options.id_field or rules.options.text_fields:
        return False
    return all(type(text) is str and any(map(str.isdigit, key)) for key, text in whole.items())


def _holds_columns(whole: Record) -> bool:
    """Whether each key maps the same row numbers to values, as in `{"text": {"0": "..."}}`."""
    if not holds_records(list(whole.values())):
        return False
    rows, *other_rows = (column.keys() for column in whole.values())
    return bool(rows) and all(map(str.isdigit, rows)) and all(rows == other for other in other_rows)


FORMAT = TextFormat(
    name="jsonl",
    summary="JSON objects, one a line or in arrays",
    aliases=("json",),
    suffixes=("jsonl", "ndjson", "jsonlines", "json"),
    recognises=is_json,
    read=read_json,
)
