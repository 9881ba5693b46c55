"""Rows of a query, a document and a number, with named columns: judgements or a run."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ir_lm.errors import InputError
from ir_lm.formats.io.rows import with_decimal_point
from ir_lm.formats.io.sources import TextSource, opening_lines
from ir_lm.formats.judgements import columns
from ir_lm.formats.judgements.columns import as_id, column_key, find_column

COMMENT = "#"
"""As in trec_eval, a line that starts with this is passed over."""

_QUERY_COLUMNS = (*columns.QUERY_COLUMNS, "query", "topic")
_DOCUMENT_COLUMNS = (
    *("docno", "docid", "corpusid", "documentid", "passageid", "pid", "did"),
    *("docnum", "docnumber", "documentnumber"),
    *("document", "doc", "id"),
)
_MARKS = re.compile("[;,|]")


class Pair(NamedTuple):
    line: int | None
    query: str
    document: str
    column: str | None
    """The name of the column that gave the value, if there is one."""
    value: Any


def as_number(value: Any) -> float:
    """A grade or score, or NaN if the value is no number."""
    try:
        return float(value.replace("\N{MINUS SIGN}", "-") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def named_pairs(source: TextSource, value_columns: Sequence[str]) -> Iterator[Pair] | None:
    """The rows of JSON or of a table with a header; None for any other file."""
    if columns.is_json(source.head):
        return _json_pairs(source, value_columns)
    header = columns.find_header(source.head, _QUERY_COLUMNS, _DOCUMENT_COLUMNS)
    if header is None or not _heads_table(header, source.head, value_columns):
        return None
    pairs = _pairs(header.keys, _table_rows(source, header), value_columns, source.name)
    if header.separator == ";":
        return (pair._replace(value=with_decimal_point(pair.value or "")) for pair in pairs)
    return pairs


def _heads_table(header: columns.Header, head: bytes, value_columns: Sequence[str]) -> bool:
    """A comment, or a TREC line with ids such as `query` and `doc`, can pass for a header."""
    text, *below = opening_lines(head)[header.line - 1 :]
    if not _is_comment(text):
        return not (_is_trec_line(text.split()) and text.split()[3].isdigit())
    first_row = next((line for line in below if line.strip() and not _is_comment(line)), "")
    width = len(first_row.split(header.separator.strip(" ") or None))
    return width == len(header.keys) and (
        width == 2 or bool(find_column(header.keys, value_columns))
    )


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT)


def _is_trec_line(words: list[str]) -> bool:
    return len(words) >= 4 and words[1] in ("Q0", "0")


def table_columns(table: Any) -> list[tuple[str, list[Any]]]:
    """The key and the values of each column of a DataFrame or an Arrow table."""
    if hasattr(table, "to_pydict"):
        return [(column_key(name), cells) for name, cells in table.to_pydict().items()]
    return [(column_key(name), table[name].to_list()) for name in table.columns]


def object_pairs(given: Any, value_columns: Sequence[str], name: str) -> Iterator[Pair]:
    """The rows of a DataFrame, or of named tuples such as those of ir_datasets."""
    if hasattr(given, "columns"):
        table = table_columns(given)
        keys, values = [key for key, _ in table], zip(*(cells for _, cells in table), strict=True)
        yield from _pairs(keys, ((None, row) for row in values), value_columns, name)
        return
    if not isinstance(given, Iterable):
        raise InputError.at(name, None, "must be a path, a dict, a DataFrame or named tuples")
    for row in given:
        if isinstance(row, Mapping):
            keys, cells = [column_key(key) for key in row], list(row.values())
        elif isinstance(row, tuple | list):
            fields = getattr(row, "_fields", ("qid", "docno", value_columns[0]))
            keys, cells = [column_key(key) for key in fields], list(row)
        else:
            raise InputError.at(name, None, f"expected (query, document, value), not {row!r:.40}")
        yield from _pairs(keys, [(None, cells)], value_columns, name)


def _table_rows(source: TextSource, header: columns.Header) -> Iterator[tuple[int, list[str]]]:
    rows = columns.split_rows(source, header.separator, header.line)
    if header.separator.isspace():
        rows = (
            (line, [columns.unquoted(cell) for cell in cells])
            for line, cells in rows
            if not _is_comment(cells[0])
        )
    else:
        rows = _without_csv_remarks(rows, len(header.keys), source.name)
    for line, cells in rows:
        if any(map(str.strip, cells[len(header.keys) :])):
            problem = f"has {len(cells)} columns, but the header names {len(header.keys)}"
            raise InputError.at(source.name, line, problem)
        yield line, cells


def _without_csv_remarks(
    rows: Iterable[tuple[int, list[str]]], width: int, name: str
) -> Iterator[tuple[int, list[str]]]:
    """CSV has no comments, so a whole row that starts with # may hold an id such as `#7`."""
    commented_line = None
    has_other_rows = False
    for line, cells in rows:
        if not _is_comment(cells[0]):
            has_other_rows = True
        elif len(cells) == width and cells[-1].strip():
            commented_line = line
        else:
            continue
        if commented_line and has_other_rows:
            raise InputError.at(
                name,
                commented_line,
                "starts with #, which in CSV could mark a comment or belong to an id; delete the"
                " line, or put a column without # first",
            )
        yield line, [cell.strip() for cell in cells]


def _json_pairs(source: TextSource, value_columns: Sequence[str]) -> Iterator[Pair]:
    for line, record in columns.json_records(source):
        if all(isinstance(value, dict) for value in record.values()):
            for query, documents in record.items():
                for document, value in documents.items():
                    yield Pair(line, query, document, value_columns[0], value)
        else:
            keys = [column_key(key) for key in record]
            yield from _pairs(keys, [(line, list(record.values()))], value_columns, source.name)


def _pairs(
    keys: list[str],
    rows: Iterable[tuple[int | None, Sequence[Any]]],
    value_columns: Sequence[str],
    name: str,
) -> Iterator[Pair]:
    query, document = find_column(keys, _QUERY_COLUMNS), find_column(keys, _DOCUMENT_COLUMNS)
    column = find_column(keys, value_columns)
    if query is None or document is None or (column is None and len(list(filter(None, keys))) > 2):
        raise InputError.at(
            name,
            None,
            f"needs the columns query_id, doc_id and {value_columns[0]}, but has"
            f" {', '.join(keys):.200}",
        )
    places = [keys.index(key) for key in (query, document, column or document)]
    needed = max(places) + 1
    for line, cells in rows:
        if len(cells) < needed:
            raise InputError.at(name, line, f"has {len(cells)} columns, but needs {needed}")
        yield Pair(
            line,
            as_id(cells[places[0]], name, line),
            as_id(cells[places[1]], name, line),
            column,
            cells[places[2]] if column else None,
        )


def plain_rows(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    """The cells of lines without a header, parted by white space or else by commas."""
    for number, line in lines:
        words = line.split()
        if not words or words[0].startswith(COMMENT):
            continue
        # In TREC's own format an id may hold any mark. A spreadsheet doubles quotation marks.
        is_literal = _is_trec_line(words) and not ("\t" in line and '""' in line)
        cells = words if is_literal else _cells(line.strip(), words)
        if any(cells):
            yield number, cells


def _cells(line: str, words: list[str]) -> list[str]:
    separator = _separator(line, words)
    if separator is None:
        return [columns.unquoted(word) for word in words] if '"' in line else words
    line = line.rstrip(separator).replace("\r", " ")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A cell is far too long for an id, which the caller reports.
        return [line]
    return [cell.strip() for cell in cells]


def _separator(line: str, words: list[str]) -> str | None:
    """What parts the cells of a line, unless any white space does."""
    if line.count("\t") > 1 and " " in line and not words[1][0].isdigit():
        return "\t"
    marks: list[str] = _MARKS.findall(line)
    if len(marks) == 1 and (len(words) == 1 or words[0].endswith(marks[0])):
        return marks[0]
    # The earliest comes first, as a document's id may hold the others.
    for mark in dict.fromkeys(marks):
        is_at_both_ends = mark in words[0] and mark in words[-1]
        if marks.count(mark) > 1 and (len(words) < 3 or is_at_both_ends or words[0].endswith(mark)):
            return mark
    return None
