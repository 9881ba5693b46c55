"""What topics, judgements and runs share: named columns, in tables and in JSON."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from ir_lm.errors import InputError
from ir_lm.formats.io.records import TOO_DEEP, Scanner
from ir_lm.formats.io.rows import SEPARATORS, Rows, blocks_from, csv_rows, tsv_rows
from ir_lm.formats.io.sources import TextSource, opening_lines

NumberedRow = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

QUERY_COLUMNS = (
    "queryid",
    "qid",
    "topicid",
    "qno",
    "queryno",
    "querynum",
    "querynumber",
    "topicnumber",
)
"""The keys that can only mean a query's id."""

_HEADER_LINES = 20
"""How far down a header is looked for, since a spreadsheet may have a title above it."""
_DECORATION = re.compile(r"""[\s_"'#.-]+""")
_DIGIT = re.compile("[0-9]")
_HALF_CHARACTER = "holds half of a character (a lone surrogate); remove it"
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[{\]])')
_EXACT_FLOATS = 2**53
"""From here on, a float may stand for several whole numbers."""


@lru_cache(maxsize=1024)
def column_key(name: object) -> str:
    """A column's name as it is compared: `Query ID`, `query-id` and `query_id` are `queryid`."""
    return _DECORATION.sub("", str(name)).lower()


def find_column(keys: Collection[str], names: Iterable[str]) -> str | None:
    """The first of the names that is among the keys."""
    return next((name for name in names if name in keys), None)


class Header(NamedTuple):
    """The line of a table that names its columns."""

    line: int
    separator: str
    """A space stands for any white space."""
    keys: list[str]


def find_header(head: bytes, id_names: Sequence[str], other_names: Sequence[str]) -> Header | None:
    """The line near the top that names two columns, one from each list."""
    for number, line in enumerate(opening_lines(head)[:_HEADER_LINES], 1):
        for separator in SEPARATORS + " ":
            keys = [column_key(cell) for cell in split_line(line, separator)]
            # A query may hold such names as words, but then its own id comes first.
            if not keys or _DIGIT.search(keys[0]):
                continue
            if separator == " " and keys[0] not in id_names:
                continue
            id_key = find_column(keys, id_names)
            if id_key and find_column(keys, [name for name in other_names if name != id_key]):
                return Header(number, separator, keys)
    return None


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line, taking no notice of quotation marks."""
    return line.split() if separator == " " else line.split(separator)


def unquoted(cell: str) -> str:
    """A cell without the quotation marks that a spreadsheet puts around it."""
    cell = cell.strip()
    if len(cell) < 2 or cell[0] != '"' or cell[-1] != '"':
        return cell
    inside = cell[1:-1]
    # A spreadsheet would have doubled a mark inside, so `"a" or "b"` is not its work.
    if '"' in inside.replace('""', ""):
        return cell
    return inside.replace('""', '"').strip()


def split_rows(
    source: TextSource, separator: str, header_line: int | None = None
) -> Iterator[NumberedRow]:
    """The cells of each row below the header. In TSV, quotation marks are left to the caller."""
    first_line = header_line or 1
    if separator == "\t":
        groups = tsv_rows(source, first_line, keep_quotes=True)
    elif separator == " ":
        groups = _word_rows(source, first_line)
    else:
        groups = csv_rows(source, separator, first_line)
    for lines, rows in groups:
        for line, cells in zip(lines, rows, strict=True):
            if cells and line != header_line:
                yield line, cells


def _word_rows(source: TextSource, first_line: int) -> Iterator[Rows]:
    for block in blocks_from(source, first_line):
        lines = block.text().split("\n")[:-1]
        yield block.lines, [line.split() for line in lines]


def is_json(head: bytes) -> bool:
    """Whether a file starts with a JSON object, or with an array of them."""
    return _JSON_START.match(head) is not None


def json_records(source: TextSource) -> Iterator[tuple[int, Mapping[str, Any]]]:
    """Each object of a JSON file, with its line."""
    for record, line, _ in Scanner(source, source.chunks()).records():
        # Python's decoder lets through what could not be searched for, or printed, later.
        try:
            msgspec.json.encode(record)
        except UnicodeEncodeError:
            raise InputError.at(source.name, line, _HALF_CHARACTER) from None
        except RecursionError:
            raise InputError.at(source.name, line, TOO_DEEP) from None
        yield line, record


def as_id(value: object, source: str, line: int | None) -> str:
    """An id as text. Tables of numbers give 7 or 7.0 for the id `7`."""
    if isinstance(value, str):
        if not value:
            raise InputError.at(source, line, "an id is empty")
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS:
        return str(int(value))
    if hasattr(value, "__index__") and not isinstance(value, bool):
        return str(value)
    raise InputError.at(source, line, f"an id must be text or a whole number, not {value!r:.40}")
