"""What topics, judgements and runs share: named columns, in tables and in JSON."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from ir_lm.errors import InputError
from ir_lm.formats.io.json_objects import TOO_DEEP, Scanner
from ir_lm.formats.io.rows import SEPARATORS, blocks_from, csv_rows, tsv_rows
from ir_lm.formats.io.sources import TextSource, opening_lines

QUERY_COLUMNS = (
    *("queryid", "qid", "topicid", "qno", "queryno", "querynum", "querynumber", "topicnumber"),
)
_HEADER_LINES = 20
_DECORATION = re.compile(r"""[\s_"'#.-]+""")
_DIGIT = re.compile("[0-9]")
_HALF_CHARACTER = "holds half of a character (a lone surrogate); remove it"
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[{\]])')


@lru_cache(maxsize=1024)
def column_key(name: object) -> str:
    """`Query ID`, `query-id` and `query_id` are one name."""
    return _DECORATION.sub("", str(name)).lower()


def find_column(keys: Collection[str], names: Iterable[str]) -> str | None:
    return next((name for name in names if name in keys), None)


class Header(NamedTuple):
    line: int
    separator: str
    keys: list[str]


def find_header(head: bytes, first: Sequence[str], second: Sequence[str]) -> Header | None:
    """The line near the top that names two columns, one from each list."""
    lines = opening_lines(head)[:_HEADER_LINES]
    for number, line in enumerate(lines, 1):
        for separator in SEPARATORS + " ":
            keys = [column_key(cell) for cell in line.split(separator.strip(" ") or None)]
            one = find_column(keys, first)
            # A query may hold such names, but then its id comes first.
            if not keys or _DIGIT.search(keys[0]) or (separator == " " and keys[0] not in first):
                continue
            if one and find_column(keys, [name for name in second if name != one]):
                return Header(number, separator, keys)
    return None


def unquoted(cell: str) -> str:
    """A cell without the quotation marks that a spreadsheet puts around it."""
    cell = cell.strip()
    inside = cell[1:-1]
    if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inside.replace('""', ""):
        return inside.replace('""', '"').strip()
    return cell


def split_rows(
    source: TextSource, separator: str, header_line: int | None = None
) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row below the header. In TSV, quotation marks are left to the caller."""
    start = header_line or 1
    if separator == "\t":
        groups = tsv_rows(source, start, keep_quotes=True)
    elif separator == " ":
        groups = (
            (block.lines, list(map(str.split, block.text().split("\n")[:-1])))
            for block in blocks_from(source, start)
        )
    else:
        groups = csv_rows(source, separator, start)
    for lines, rows in groups:
        for line, cells in zip(lines, rows, strict=True):
            if cells and line != header_line:
                yield line, cells


def is_json(head: bytes) -> bool:
    return _JSON_START.match(head) is not None


def json_records(source: TextSource) -> Iterator[tuple[int, Mapping[str, Any]]]:
    for record, line, _ in Scanner(source, source.chunks()).records():
        # Python's decoder lets through what could not be searched for, or printed, later.
        try:
            msgspec.json.encode(record)
        except (UnicodeEncodeError, RecursionError) as error:
            problem = TOO_DEEP if isinstance(error, RecursionError) else _HALF_CHARACTER
            raise InputError.at(source.name, line, problem) from None
        yield line, record


def as_id(value: object, source: str, line: int | None) -> str:
    """An id as text. Tables of numbers give 7 or 7.0 for the id `7`."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    is_whole = hasattr(value, "__index__") and not isinstance(value, bool)
    if not (isinstance(value, str) or is_whole) or value == "":
        wanted = "is empty" if value == "" else f"must be text or a whole number, not {value!r:.40}"
        raise InputError.at(source, line, f"an id {wanted}")
    return str(value)
