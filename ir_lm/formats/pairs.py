"""Rows of a query, a document and a number, with named columns: judgements or a run."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ir_lm.errors import InputError
from ir_lm.formats import columns
from ir_lm.formats.columns import as_id, column_key, find_column
from ir_lm.formats.sources import TextSource

_QUERY_COLUMNS = (*columns.QUERY_COLUMNS, "query", "topic")
_DOCUMENT_COLUMNS = (
    *("docno", "docid", "corpusid", "documentid", "passageid", "pid", "did"),
    *("document", "doc", "id"),
)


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
    if header is None:
        return None
    return _pairs(header.keys, _table_rows(source, header), value_columns, source.name)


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
    for line, cells in columns.split_rows(source, header.separator, header.line):
        if any(map(str.strip, cells[len(header.keys) :])):
            problem = f"has {len(cells)} columns, but the header names {len(header.keys)}"
            raise InputError.at(source.name, line, problem)
        yield line, [columns.unquoted(cell) for cell in cells]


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
        cells = line.split()
        if len(cells) < 3 or cells[0].endswith((",", ";")):
            separator = next((mark for mark in ";,|" if line.count(mark) > 1), None)
            if separator:
                cells = line.strip().rstrip(separator).split(separator)
        if '"' in line or cells[:1] != line.split(None, 1)[:1]:
            cells = [columns.unquoted(cell) for cell in cells]
        if any(cells) and cells[0] != "#":
            yield number, cells
