"""What topics, judgements and runs share: named columns, in tables and in JSON."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from ir_lm.errors import InputError, notices
from ir_lm.formats.sources import TextSource

QUERY_COLUMNS = ("queryid", "qid", "topicid", "qno", "queryno", "querynumber", "topicnumber")
DELIMITERS = "\t,;|"
_HEADER_LINES = 20
_DECORATION = re.compile(r"""[\s_"'#.-]+""")
_DIGIT = re.compile("[0-9]")
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[{\]])')


def column_key(name: object) -> str:
    """`Query ID`, `query-id` and `query_id` are one name."""
    return _DECORATION.sub("", str(name)).lower()


def find_column(keys: Collection[str], names: Iterable[str]) -> str | None:
    return next((name for name in names if name in keys), None)


class Header(NamedTuple):
    line: int
    delimiter: str
    keys: list[str]


def find_header(head: bytes, first: Sequence[str], second: Sequence[str]) -> Header | None:
    """The line near the top that names two columns, one from each list."""
    lines = head[:100_000].decode(errors="replace").split("\n", _HEADER_LINES)[:_HEADER_LINES]
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS + " ":
            keys = [column_key(cell) for cell in line.split(delimiter.strip(" ") or None)]
            one = find_column(keys, first)
            # A query may hold such names, but then its id comes first.
            if not keys or _DIGIT.search(keys[0]) or (delimiter == " " and keys[0] not in first):
                continue
            if one and find_column(keys, [name for name in second if name != one]):
                return Header(number, delimiter, keys)
    return None


def unquoted(cell: str) -> str:
    """A cell without the quotation marks that a spreadsheet puts around it."""
    cell = cell.strip()
    inside = cell[1:-1]
    if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inside.replace('""', ""):
        return inside.replace('""', '"').strip()
    return cell


def split_rows(
    source: TextSource, delimiter: str, after: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row that has any. In TSV, quotation marks are left to the caller."""
    if after > 1 and b"".join(source.head.split(b"\n", after)[: after - 1]).strip(b" \t,;|"):
        notices.warning(f"{source.name}: left out what is above the header on line {after}")
    lines: Iterator[tuple[int, str]] = (
        (number, line) for number, line in source.lines() if number > after
    )
    if delimiter in " \t":
        lines = _with_quoted_breaks(lines) if delimiter == "\t" else lines
        rows = ((number, line.split(delimiter.strip(" ") or None)) for number, line in lines)
        yield from ((number, cells) for number, cells in rows if any(map(str.strip, cells)))
        return
    texts = (line.rstrip() + "\n" for _, line in lines)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = after + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = after + reader.line_num + 1
    except csv.Error as error:
        problem = f"is not valid CSV ({error}); check its quotation marks, or save it with tabs"
        raise InputError.at(source.name, line, problem) from None


def _with_quoted_breaks(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Join the lines of a TSV cell that a spreadsheet has quoted because it holds a line break."""
    held: list[tuple[int, str]] = []
    for number, line in lines:
        if held and "\t" not in line.partition('"')[0]:
            held.append((number, line))
            if line.count('"') % 2:
                yield held[0][0], " ".join(text for _, text in held)
                held = []
            continue
        yield from held
        held = [(number, line)] if '\t"' in line and line.count('"') % 2 else []
        if not held:
            yield number, line
    yield from held


def is_json(head: bytes) -> bool:
    return _JSON_START.match(head) is not None


def json_records(source: TextSource) -> Iterator[tuple[int | None, Mapping[str, Any]]]:
    """The objects of JSON lines, of a JSON array, or the one object that a file holds."""
    first = source.head.lstrip().partition(b"\n")[0].rstrip()
    if first.startswith(b"{") and first.endswith(b"}") and first.count(b"{") <= first.count(b"}"):
        texts: Iterable[tuple[int | None, str]] = source.lines()
    else:
        texts = [(None, source.text())]
    for line, text in texts:
        if not text.strip():
            continue
        try:
            value = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError.at(source.name, line, f"is not valid JSON ({error})") from None
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise InputError.at(source.name, line, "expected JSON objects, written {...}")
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
