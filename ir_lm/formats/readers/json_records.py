"""JSON documents: an object a line, objects over several lines, or arrays of objects."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import msgspec

from ir_lm.errors import InputError, notices
from ir_lm.formats import sources
from ir_lm.formats.readers.keys import MAX_SPARSE_KEYS, KeyRules, Record
from ir_lm.formats.readers.values import TOO_DEEP, listed, shown
from ir_lm.formats.records import DocumentBatch, Origin
from ir_lm.formats.sources import Block, TextSource

# Objects that open and close on their own lines, for as far as we look.
OBJECT_LINES = re.compile(rb"(?:\s*\{[^\n]*\}[ \t]*\n){2}")
_SPACE = re.compile(r"[\s\ufeff]*")
_REFUSALS = (msgspec.MsgspecError, ValueError, RecursionError)

Found = tuple[Record, int, int]
"""A record, its line and its size."""


def read_json(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    if not OBJECT_LINES.match(source.head):
        records = _unwrapped(_Scanner(source, source.chunks()).records(), source.name, rules)
        yield from rules.from_stream(records, source.name, plain=False)
        return
    shape = _Shape(_first_keys(source.head), rules)
    for block in source.blocks():
        if batch := shape.read(block):
            yield batch
            continue
        found = list(_Scanner(source, [block.data], block.lines.start).records())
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


class _Scanner:
    """Takes values one at a time from a stream of any length, and says where one is faulty.

    Unlike msgspec, Python's decoder accepts the NaN and lone surrogates that its encoder writes.
    """

    _decode = json.JSONDecoder(strict=False).raw_decode

    def __init__(self, source: TextSource, chunks: Iterable[bytes], line: int = 1) -> None:
        self._source, self._chunks, self._line = source, iter(chunks), line
        self._text, self._position, self._cut_character = "", 0, b""

    def records(self) -> Iterator[Found]:
        while opening := self._peek():
            if opening != "[":
                yield self._record()
                continue
            self._position += 1
            while self._peek() != "]":
                yield self._record()
                if self._peek() == ",":
                    self._position += 1
                elif self._peek() not in ("]", ""):
                    raise self._error("expected ',' or ']' after a record")
            self._position += 1

    def _error(self, problem: str) -> InputError:
        return InputError.at(self._source.name, self._line, problem)

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            character = self._text[self._position : self._position + 1]
            if character in ("{", ","):
                return character
            self._advance(_SPACE.match(self._text, self._position).end())  # type: ignore[union-attr]
            if self._position < len(self._text):
                return self._text[self._position]
            if not self._read_more():
                return ""

    def _read_more(self) -> bool:
        chunk = next(self._chunks, None)
        data, rest = self._cut_character + (chunk or b""), self._text[self._position :]
        try:
            text, used = codecs.utf_8_decode(data, "strict", chunk is None)
        except UnicodeDecodeError as error:
            line = self._line + rest.count("\n") + data.count(b"\n", 0, error.start)
            raise sources.undecodable(self._source.name, line) from None
        if chunk is not None:
            self._text, self._position, self._cut_character = rest + text, 0, data[used:]
        return chunk is not None

    def _record(self) -> Found:
        if not (opening := self._peek()):
            raise self._error("the file ends inside an array; is it cut short?")
        if opening != "{":
            start = self._text[self._position : self._position + 61].partition("\n")[0]
            raise self._error(
                f'expected a JSON object like {{"id": "d1", "text": "..."}}, not {shown(start)}'
            )
        while True:
            try:
                record, end = self._decode(self._text, self._position)
                break
            except json.JSONDecodeError as error:
                self._read_past(error)
            except RecursionError:
                raise self._error(TOO_DEEP) from None
            except ValueError:
                raise self._error("a number has too many digits") from None
        found = record, self._line, end - self._position
        if end - self._position > sources.MAX_RECORD_BYTES:
            raise self._too_large()
        self._advance(end)
        return found

    def _too_large(self) -> InputError:
        return sources.too_large(
            self._source.name, self._line, "the record", "write one object a line"
        )

    def _read_past(self, error: json.JSONDecodeError) -> None:
        """Read on if the record may only be cut off by the end of the text in hand."""
        if error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16:
            if len(self._text) - self._position > sources.MAX_RECORD_BYTES:
                raise self._too_large() from None
            self._source.holding(len(self._text) - self._position)
            if self._read_more():
                return
        line = self._line + self._text.count("\n", self._position, error.pos)
        where = f"column {error.colno}" if line == self._line else f"line {line}"
        problem = error.msg.removesuffix(" at").lower()
        raise self._error(f"the record is not valid JSON: {problem} at {where}") from None


def _unwrapped(records: Iterator[Found], source: str, rules: KeyRules) -> Iterator[Found]:
    """Opens up a file that is one object: `{"documents": [...]}` or `{"d1": {...}, ...}`."""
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
    else:
        return iter(first)
    return ((record, line, size // len(inner)) for record in inner)


def _holds_records(value: object) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {dict}
