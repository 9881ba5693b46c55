"""The objects in a JSON file of any layout: one a line, over several lines, or in arrays."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.io import sources
from ir_lm.formats.io.sources import TextSource
from ir_lm.messages import shown

MAX_NESTING = 100
TOO_DEEP = f"values are nested more than {MAX_NESTING} deep"
_SPACE = re.compile(r"[\s\ufeff]*")

Found = tuple[Mapping[str, Any], int, int]
"""An object, its line and its size."""


class Scanner:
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
