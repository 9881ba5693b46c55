"""Rows that pair a query with a document and give them a number: judgements, or a run.

`named_pairs` reads files that name their columns, `object_pairs` DataFrames and tuples, and
`plain_rows` splits the lines of files that name nothing.
"""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.io.rows import with_decimal_point
from ir_lm.formats.io.sources import TextSource, opening_lines
from ir_lm.formats.judgements import columns
from ir_lm.formats.judgements.columns import Header, NumberedRow, as_id, column_key, find_column

COMMENT = "#"
"""As in trec_eval, a line that starts with this is passed over."""

Pair = tuple[int | None, str, str, str | None, Any]
"""A row's line, its query, its document, the name of its value's column if any, and the value.

It is a plain tuple, since making a named one takes as long as splitting the line.
"""

_QUERY_COLUMNS = (*columns.QUERY_COLUMNS, "query", "topic")
_DOCUMENT_COLUMNS = (
    "docno",
    "docid",
    "corpusid",
    "documentid",
    "passageid",
    "pid",
    "did",
    "docnum",
    "docnumber",
    "documentnumber",
    "document",
    "doc",
    "id",
)
_SEPARATING_MARK = re.compile("[;,|]")
_MARK_OR_QUOTE = re.compile('[;,|"]')


def as_number(value: Any) -> float:
    """A grade or score, or NaN if the value is no number."""
    if isinstance(value, str):
        value = value.replace("\N{MINUS SIGN}", "-")
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def named_pairs(source: TextSource, value_columns: Sequence[str]) -> Iterator[Pair] | None:
    """The rows of JSON or of a table with a header, or None for any other file.

    `value_columns` are the names that the number's column may have, the preferred one first.
    """
    if columns.is_json(source.head):
        return _json_pairs(source, value_columns)
    header = columns.find_header(source.head, _QUERY_COLUMNS, _DOCUMENT_COLUMNS)
    if header is None or not _is_real_header(header, source.head, value_columns):
        return None
    pairs = _pairs(header.keys, _table_rows(source, header), value_columns, source.name)
    return _with_decimal_points(pairs) if header.separator == ";" else pairs


def _with_decimal_points(pairs: Iterable[Pair]) -> Iterator[Pair]:
    for line, query, document, column, value in pairs:
        yield line, query, document, column, with_decimal_point(value or "")


def _is_real_header(header: Header, head: bytes, value_columns: Sequence[str]) -> bool:
    """A comment, or a TREC line with ids such as `query` and `doc`, can pass for a header."""
    text, *below = opening_lines(head)[header.line - 1 :]
    if not _is_comment(text):
        words = text.split()
        return not (_is_trec_line(words) and words[3].isdigit())
    # A comment is the header only if it fits the rows and leaves no doubt about the value.
    first_row = next((line for line in below if line.strip() and not _is_comment(line)), "")
    width = len(columns.split_line(first_row, header.separator))
    if width != len(header.keys):
        return False
    return width == 2 or find_column(header.keys, value_columns) is not None


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT)


def _is_trec_line(words: list[str]) -> bool:
    return len(words) >= 4 and words[1] in ("Q0", "0")


def _table_rows(source: TextSource, header: Header) -> Iterator[NumberedRow]:
    """The cells of each row below the header, without quotation marks or blanks round them."""
    width = len(header.keys)
    is_csv = not header.separator.isspace()
    rows = columns.split_rows(source, header.separator, header.line)
    if is_csv:
        rows = _without_csv_remarks(rows, width, source.name)
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        # The CSV reader has dealt with comments and quotation marks already.
        if not is_csv:
            if cells[0].startswith(COMMENT):
                continue
            if '"' in "".join(cells):
                cells = [columns.unquoted(cell) for cell in cells]
        if len(cells) > width and any(cells[width:]):
            problem = f"has {len(cells)} columns, but the header names {width}"
            raise InputError.at(source.name, line, problem)
        yield line, cells


def _without_csv_remarks(
    rows: Iterable[NumberedRow], width: int, name: str
) -> Iterator[NumberedRow]:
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
        yield line, cells


def _json_pairs(source: TextSource, value_columns: Sequence[str]) -> Iterator[Pair]:
    """The rows of `{query: {document: value}}`, or of one object a row."""
    for line, record in columns.json_records(source):
        if all(isinstance(value, dict) for value in record.values()):
            for query, documents in record.items():
                for document, value in documents.items():
                    yield line, query, document, value_columns[0], value
        else:
            keys = [column_key(key) for key in record]
            yield from _pairs(keys, [(line, list(record.values()))], value_columns, source.name)


def table_columns(table: Any) -> list[tuple[str, list[Any]]]:
    """The key and the values of each column of a DataFrame or an Arrow table."""
    if hasattr(table, "to_pydict"):
        return [(column_key(name), cells) for name, cells in table.to_pydict().items()]
    return [(column_key(name), table[name].to_list()) for name in table.columns]


def object_pairs(given: object, value_columns: Sequence[str], name: str) -> Iterator[Pair]:
    """The rows of a DataFrame, of dicts, or of tuples, such as the named ones of ir_datasets."""
    if hasattr(given, "columns"):
        table = table_columns(given)
        keys = [key for key, _ in table]
        rows = zip(*(cells for _, cells in table), strict=True)
        yield from _pairs(keys, ((None, row) for row in rows), value_columns, name)
        return
    if not isinstance(given, Iterable):
        raise InputError.at(name, None, "must be a path, a dict, a DataFrame or named tuples")
    for row in given:
        if isinstance(row, Mapping):
            names = list(row)
            cells = list(row.values())
        elif isinstance(row, tuple | list):
            names = getattr(row, "_fields", ["qid", "docno", value_columns[0]])
            cells = list(row)
        else:
            raise InputError.at(name, None, f"expected (query, document, value), not {row!r:.40}")
        yield from _pairs(list(map(column_key, names)), [(None, cells)], value_columns, name)


def _pairs(
    keys: list[str],
    rows: Iterable[tuple[int | None, Sequence[object]]],
    value_columns: Sequence[str],
    name: str,
) -> Iterator[Pair]:
    """Pick the query, the document and the value out of rows whose columns have these keys."""
    query_key = find_column(keys, _QUERY_COLUMNS)
    document_key = find_column(keys, _DOCUMENT_COLUMNS)
    value_key = find_column(keys, value_columns)
    # Two columns need no value. A third that is not known may be one, and must not be ignored.
    has_unknown_value = value_key is None and len(keys) - keys.count("") > 2
    if query_key is None or document_key is None or has_unknown_value:
        raise InputError.at(
            name,
            None,
            f"needs the columns query_id, doc_id and {value_columns[0]}, but has"
            f" {', '.join(keys):.200}",
        )
    query_column = keys.index(query_key)
    document_column = keys.index(document_key)
    value_column = keys.index(value_key) if value_key else 0
    needed = max(query_column, document_column, value_column) + 1
    for line, cells in rows:
        if len(cells) < needed:
            raise InputError.at(name, line, f"has {len(cells)} columns, but needs {needed}")
        query = as_id(cells[query_column], name, line)
        document = as_id(cells[document_column], name, line)
        yield line, query, document, value_key, cells[value_column] if value_key else None


def plain_rows(lines: Iterable[tuple[int, str]]) -> Iterator[NumberedRow]:
    """The cells of numbered lines without a header, parted by white space or else by a mark."""
    for number, line in lines:
        words = line.split()
        if not words or words[0].startswith(COMMENT):
            continue
        # Nearly every line is just its words, and is spared the closer look.
        mixes_blanks = "\t" in line and " " in line
        if not (mixes_blanks or _MARK_OR_QUOTE.search(line)):
            yield number, words
            continue
        cells = _cells(line, words)
        if any(cells):
            yield number, cells


def _cells(line: str, words: list[str]) -> list[str]:
    """The cells of a line that may be CSV, or hold quoted ids or ids with spaces."""
    # In TREC's own format an id may hold any mark. A spreadsheet doubles quotation marks.
    is_from_spreadsheet = "\t" in line and '""' in line
    if _is_trec_line(words) and not is_from_spreadsheet:
        return words
    line = line.strip()
    separator = _separator(line, words)
    if separator is None:
        return [columns.unquoted(word) for word in words] if '"' in line else words
    line = line.rstrip(separator).replace("\r", " ")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        # A cell is far too long for an id, which the caller reports.
        return [line]
    return [cell.strip() for cell in cells]


def _separator(line: str, words: list[str]) -> str | None:
    """What parts the cells of a line, or None if any white space does."""
    # Tabs, with a space inside an id.
    if line.count("\t") > 1 and " " in line and not words[1][0].isdigit():
        return "\t"
    marks: list[str] = _SEPARATING_MARK.findall(line)
    # Two cells, as in `7,doc` or `7, doc`.
    if len(marks) == 1 and (len(words) == 1 or words[0].endswith(marks[0])):
        return marks[0]
    # The earliest mark comes first, as a document's id may hold the others.
    for mark in dict.fromkeys(marks):
        is_at_both_ends = mark in words[0] and mark in words[-1]
        if marks.count(mark) > 1 and (len(words) < 3 or is_at_both_ends or words[0].endswith(mark)):
            return mark
    return None
