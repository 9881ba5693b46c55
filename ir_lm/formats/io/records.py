"""The one reader of JSON, whose objects may stand one a line, over several lines, or in arrays."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.io import sources
from ir_lm.formats.io.sources import TextSource
from ir_lm.messages import LONGEST_SHOWN, shown

MAX_NESTING = 100
"""How deep the arrays and objects of a record may lie inside each other."""
TOO_DEEP = f"values are nested more than {MAX_NESTING} deep"

_START = re.compile(rb'\s*+(?:(?:\[\s*+)?\{\s*+"|(?:\[\s*+\]|\{\s*+\})\s*+\Z)')
_NOT_SPACE = re.compile(r"[^\s\ufeff]")  # Files joined by `cat` keep their byte-order marks.
_LONGEST_TOKEN = 16
"""A fault this near the end of the text in hand may be only a cut token, such as `-Infini`."""

FoundRecord = tuple[Mapping[str, Any], int, int]
"""A record, the line on which it starts, and its size in characters."""


def is_json(head: bytes) -> bool:
    """Whether a file starts with a JSON object, or with an array of them."""
    return _START.match(head) is not None


def holds_records(value: object) -> bool:
    """Whether a value is a list of objects, and of nothing else."""
    return isinstance(value, list) and set(map(type, value)) == {dict}


def read_records(source: TextSource) -> Iterator[FoundRecord]:
    """Read each object that stands alone or in an outermost array."""
    return Scanner(source, source.chunks()).records()


class Scanner:
    """Takes objects one at a time from a stream of any length, and says where one is faulty.

    It holds only a chunk or so of the text. A record that runs past the end of that fails to
    decode, and is tried again with more.

    Unlike msgspec, Python's decoder accepts the NaN and lone surrogates that its encoder writes.
    """

    _decode = json.JSONDecoder(strict=False).raw_decode

    def __init__(self, source: TextSource, chunks: Iterable[bytes], line: int = 1) -> None:
        self._source = source
        self._chunks = iter(chunks)
        self._text = ""
        self._position = 0  # In the text in hand.
        self._line = line  # Of that position, in the file.
        self._cut_character = b""  # The first bytes of a character that the next chunk ends.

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
            if found:
                self._advance(found.start())
                return found[0]
            self._advance(len(self._text))
            if not self._read_more():
                return ""

    def _read_more(self) -> bool:
        """Drop the text that is done with, and add a chunk. Return False if there is none."""
        chunk = next(self._chunks, None)
        is_at_end = chunk is None
        data = self._cut_character + (chunk or b"")
        unread = self._text[self._position :]
        try:
            text, used = codecs.utf_8_decode(data, "strict", is_at_end)
        except UnicodeDecodeError as error:
            line = self._line + unread.count("\n") + data.count(b"\n", 0, error.start)
            raise sources.undecodable(self._source.name, line) from None
        if is_at_end:
            return False
        self._text = unread + text
        self._position = 0
        self._cut_character = data[used:]
        return True

    def _record(self) -> FoundRecord:
        opening = self._peek()
        if not opening:
            raise self._error("the file ends inside an array; is it cut short?")
        if opening != "{":
            start = self._text[self._position : self._position + LONGEST_SHOWN + 1].partition("\n")[
                0
            ]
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
        line = self._line
        size = end - self._position
        if size > sources.MAX_RECORD_BYTES:
            raise self._too_large()
        self._advance(end)
        return record, line, size

    def _too_large(self) -> InputError:
        return sources.too_large(
            self._source.name, self._line, "the record", "write one object a line"
        )

    def _read_past(self, error: json.JSONDecodeError) -> None:
        """Read on if the record may only be cut off by the end of the text in hand, or raise."""
        if error.msg.startswith("Unterminated") or error.pos > len(self._text) - _LONGEST_TOKEN:
            held = len(self._text) - self._position
            if held > sources.MAX_RECORD_BYTES:
                raise self._too_large() from None
            self._source.holding(held)
            if self._read_more():
                return
        line = self._line + self._text.count("\n", self._position, error.pos)
        where = f"column {error.colno}" if line == self._line else f"line {line}"
        problem = error.msg.removesuffix(" at").lower()
        raise self._error(f"the record is not valid JSON: {problem} at {where}") from None
