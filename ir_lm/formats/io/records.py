"""The one reader of JSON, whose objects may stand one a line, over several lines, or in arrays.

msgspec decodes JSON Lines, a block in one call. Any other layout goes through Python's slower
decoder, and so does a block that msgspec refuses. That decoder can say where a fault is, and it
accepts the NaN and lone surrogates that Python's encoder writes.
"""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from ir_lm.errors import InputError, OnBroken, notices, stop
from ir_lm.formats.io import sources
from ir_lm.formats.io.columns import InputTable
from ir_lm.formats.io.sources import LineBlock, TextSource
from ir_lm.messages import LONGEST_SHOWN, listed, shown
from ir_lm.records import Origin

MAX_NESTING = 100
"""How deep the arrays and objects of a record may lie inside each other."""
TOO_DEEP = f"values are nested more than {MAX_NESTING} deep"

_START = re.compile(rb'\s*+(?:(?:\[\s*+)?\{\s*+"|(?:\[\s*+\]|\{\s*+\})\s*+\Z)')
# Two objects on lines of their own. A few broken lines may come first.
_TWO_OBJECT_LINES = re.compile(rb"(?=\s*\{)(?:[^\n]*\n){0,3}?(?:\s*\{[^\n]*\}[ \t]*\n){2}")
_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # Files joined by `cat` keep their byte-order marks.
_LONGEST_TOKEN = 16
"""A fault this near the end of the text in hand may be only a cut token, such as `-Infini`."""
_COMMENT_KEYS = ("//", "#", "_comment", "__comment")
"""JSON has no comments, so files of settings repeat such a key."""
_GROUP_SIZE = 1 << 20
_RECORD_OVERHEAD = 32
"""What a record counts for beside its size, so that a group of empty ones is bounded too."""

_decode_lines = msgspec.json.Decoder(dict).decode_lines
_decode_object = json.JSONDecoder(strict=False).raw_decode

Record = Mapping[Any, Any]
FoundRecord = tuple[Record, int, int]
"""A record, the line on which it starts, and its size in characters."""


class Records(NamedTuple):
    """Some records of a file or of a program."""

    rows: Sequence[Record]
    origin: Origin
    is_plain: bool = False
    """Whether the values are sure to be of JSON's types and valid Unicode."""

    def table(self, keys: Iterable[Any]) -> InputTable:
        """Make a column of each key, with None where a record lacks it."""
        columns = {key: [row.get(key) for row in self.rows] for key in keys}
        size = len(self.rows)
        return InputTable(columns, size, self.origin, is_plain=self.is_plain, are_records=True)

    def tables(self) -> Iterator[InputTable]:
        """Make a table of each stretch of records that have the same keys."""
        start = 0
        for keys, alike in groupby(self.rows, key=tuple):
            rows = list(alike)
            origin = self.origin.part(slice(start, start + len(rows)))
            yield Records(rows, origin, self.is_plain).table(keys)
            start += len(rows)


def is_json(head: bytes) -> bool:
    """Whether a file starts with a JSON object, or with an array of them."""
    return _START.match(head) is not None


def is_json_lines(head: bytes) -> bool:
    """Whether a file's first objects each open and close on a line of their own."""
    return _TWO_OBJECT_LINES.match(head) is not None


def holds_records(value: object) -> bool:
    """Whether a value is a list of objects, and of nothing else."""
    return isinstance(value, list) and set(map(type, value)) == {dict}


def only_array(whole: Record, source: str) -> list[Record] | None:
    """Open up an object such as `{"version": 2, "queries": [...]}`, and name what is left out."""
    keys = [key for key, value in whole.items() if holds_records(value)]
    if len(keys) != 1:
        return None
    if others := [key for key in whole if key not in keys]:
        notices.warning("%s: read %s and left out %s", source, shown(keys[0]), listed(others))
    return list(whole[keys[0]])


def refuse_columns(whole: Record, source: str) -> None:
    """Stop if each key maps the same row numbers to values, as in `{"text": {"0": "..."}}`."""
    if holds_records(list(whole.values())):
        rows, *others = (column.keys() for column in whole.values())
        if rows and all(map(str.isdigit, rows)) and all(rows == other for other in others):
            problem = "holds a table column by column; save it row by row"
            remedy = 'as pandas does with to_json(orient="records")'
            raise InputError.at(source, None, f"{problem}, {remedy}")


def read_records(source: TextSource) -> Iterator[Records]:
    """Read the objects that stand alone or in an outermost array, many at a time."""
    if is_json_lines(source.head):
        blocks = source.blocks()
        return (records for block in blocks for records in block_records(source, block, stop))
    return gathered(_JsonScanner(source, source.chunks()).records(), source.name)


def block_records(source: TextSource, block: LineBlock, broken: OnBroken) -> Iterable[Records]:
    """Read a block of JSON Lines. If it has a fault, each line is tried on its own."""
    if decoded := _decoded(block, _decode_lines):
        if block.lines.start == 1:  # Only the scanner sees a repeated key.
            next(_JsonScanner(source, io.BytesIO(block.data)).records())
        return [decoded]
    with suppress(InputError):
        scanner = _JsonScanner(source, [block.data], block.lines.start)
        return gathered(list(scanner.records()), source.name)
    found: list[FoundRecord] = []
    for line, data in zip(block.lines, block.data.split(b"\n"), strict=False):
        try:
            found += list(_JsonScanner(source, [data], line).records())
        except InputError as error:
            broken(error)
    return gathered(found, source.name)


def block_table(block: LineBlock, keys: tuple[str, ...], required: object) -> InputTable | None:
    """Read a block without making dicts, if each line has the `required` key and no unknown one."""
    decoded = _decoded(block, lambda data: _struct_decoder(keys, required)(data))
    # Many keys that few records have would make the columns far larger than the block.
    if not decoded or len(decoded.rows) * len(keys) > len(block.data):
        return None
    columns = {
        key: list(map(attrgetter(f"key{number}"), decoded.rows)) for number, key in enumerate(keys)
    }
    return InputTable(columns, len(decoded.rows), decoded.origin)


@lru_cache(maxsize=8)
def _struct_decoder(keys: tuple[str, ...], required: object) -> Callable[[bytes], list[Any]]:
    """A key need not be a name that Python allows for an attribute, so attributes are numbered."""
    names = {f"key{number}": key for number, key in enumerate(keys)}
    members = [(name, Any) if key == required else (name, Any, None) for name, key in names.items()]
    row_type = msgspec.defstruct(
        "Row", members, rename=names, kw_only=True, forbid_unknown_fields=True, gc=False
    )
    return msgspec.json.Decoder(row_type).decode_lines


def gathered(
    found: Iterable[FoundRecord], source: str, *, is_plain: bool = False
) -> Iterator[Records]:
    """Gather records that come one at a time into groups of about a megabyte."""
    rows: list[Record] = []
    lines: list[int] = []
    held = 0
    for record, line, size in found:
        rows.append(record)
        lines.append(line)
        held += size + _RECORD_OVERHEAD
        if held >= _GROUP_SIZE:
            yield Records(rows, Origin(source, lines), is_plain)
            rows = []
            lines = []
            held = 0
    if rows:
        yield Records(rows, Origin(source, lines), is_plain)


def _decoded(block: LineBlock, decode: Callable[[bytes], list[Any]]) -> Records | None:
    """The records of a block, if msgspec finds one on each line that is not blank."""
    try:
        rows = decode(block.data)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None
    lines: Sequence[int] = block.lines
    if len(rows) != len(lines):
        numbered = zip(lines, block.data.split(b"\n"), strict=False)
        lines = [line for line, text in numbered if text.strip()]
    if not rows or len(rows) != len(lines):
        return None
    return Records(rows, Origin(block.source, lines), is_plain=True)


def _without_repeats(members: list[tuple[str, Any]]) -> Record:
    """An object's members as a dict, or a `KeyError` if that would lose a value."""
    record = dict(members)
    if len(record) < len(members):
        for key, value in members:
            is_lost = value is not record[key] and value != record[key]
            if is_lost and key not in _COMMENT_KEYS:
                raise KeyError(key)
    return record


_decode_checked = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats).raw_decode


class _JsonScanner:
    """Takes objects one at a time from a stream of any length, and says where one is faulty.

    It holds only a chunk or so of the text. A record that runs past the end of that fails to
    decode, and is tried again with more.

    Looking for repeated keys is slow, so only a file's first object is checked. That one is either
    the whole file, whose keys may be ids, or shows what the program that wrote the file does.
    """

    def __init__(self, source: TextSource, chunks: Iterable[bytes], line: int = 1) -> None:
        self._source = source
        self._texts = codecs.iterdecode(chunks, "utf-8")
        self._text = ""
        self._position = 0  # In the text in hand.
        self._line = line  # Of that position, in the file.
        self._decode = _decode_checked if line == 1 else _decode_object

    def records(self) -> Iterator[FoundRecord]:
        """Read each object that stands alone or in an outermost array."""
        while opening := self._peek():
            if opening == "[":
                yield from self._array()
            else:
                yield self._record()

    def _array(self) -> Iterator[FoundRecord]:
        self._position += len("[")
        while self._peek() != "]":
            yield self._record()
            following = self._peek()
            if following == ",":
                self._position += 1
            elif following not in ("]", ""):
                raise self._error("expected ',' or ']' after a record")
        self._position += len("]")

    def _error(self, problem: str) -> InputError:
        return InputError.at(self._source.name, self._line, problem)

    def _line_at(self, position: int) -> int:
        return self._line + self._text.count("\n", self._position, position)

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _peek(self) -> str:
        """Skip white space, and return the next character, or nothing at the end."""
        while True:
            character = self._text[self._position : self._position + 1]
            if character in ("{", ","):  # The usual cases need no search.
                return character
            found = _NOT_SPACE.search(self._text, self._position)
            self._advance(found.start() if found else len(self._text))
            if found or not self._read_more():
                return found[0] if found else ""

    def _read_more(self) -> bool:
        """Drop the text that is done with, and add a chunk. Return False if there is none."""
        try:
            text = next(self._texts, "")
        except UnicodeDecodeError as error:
            line = self._line_at(len(self._text)) + error.object.count(b"\n", 0, error.start)
            raise sources.undecodable(self._source.name, line) from None
        if text:
            self._text = self._text[self._position :] + text
            self._position = 0
        return bool(text)

    def _record(self) -> FoundRecord:
        opening = self._peek()
        if not opening:
            raise self._error("the file ends inside an array; is it cut short?")
        if opening != "{":
            start = self._text[self._position :][: LONGEST_SHOWN + 1].partition("\n")[0]
            example = '{"id": "d1", "text": "..."}'
            raise self._error(f"expected a JSON object like {example}, not {shown(start)}")
        while True:
            try:
                record, end = self._decode(self._text, self._position)
                break
            except json.JSONDecodeError as error:
                self._read_past(error)
            except KeyError as error:
                problem = f"an object has the key {shown(error.args[0])} twice; keep one"
                raise self._error(problem) from None
            except RecursionError:
                raise self._error(TOO_DEEP) from None
            except ValueError:
                raise self._error("a number has too many digits") from None
        found = record, self._line, self._size_up_to(end)
        self._advance(end)
        self._decode = _decode_object
        return found

    def _size_up_to(self, end: int) -> int:
        size = end - self._position
        if size > sources.MAX_RECORD_BYTES:
            remedy = "write one object a line"
            raise sources.too_large(self._source.name, self._line, "the record", remedy) from None
        return size

    def _read_past(self, error: json.JSONDecodeError) -> None:
        """Read on if the record may only be cut off by the end of the text in hand, or raise."""
        if error.msg.startswith("Unterminated") or error.pos > len(self._text) - _LONGEST_TOKEN:
            # The record may be the whole file, and each try decodes it from its start.
            self._source.holding(self._size_up_to(len(self._text)), growth=3)
            if self._read_more():
                return
        line = self._line_at(error.pos)
        where = f"column {error.colno}" if line == self._line else f"line {line}"
        problem = error.msg.removesuffix(" at").lower()
        raise self._error(f"the record is not valid JSON: {problem} at {where}") from None
