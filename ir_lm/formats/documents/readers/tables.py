"""TSV and CSV, with or without a header, as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.documents.keys import KeyRules, folded
from ir_lm.formats.documents.values import warn_once
from ir_lm.formats.io.rows import csv_rows, tsv_rows, with_decimal_point
from ir_lm.formats.io.sources import TextSource, opening_lines
from ir_lm.messages import listed, shown
from ir_lm.records import DocumentBatch, Origin

MAX_COLUMNS = 4096
_ROWS_SEARCHED_FOR_HEADER = 20
_SEPARATORS = {"csv": ",;\t|", "tsv": "\t,;|"}
_USUAL_NAMES = """
    answer article author category code comment date description document file filename key label
    link message name number question review sentence sku subject summary topic tweet url value
"""
_USUAL_COLUMNS = frozenset(_USUAL_NAMES.split())
"""Words that head a column far more often than they are a whole id or text."""
_COLUMN_NAME = re.compile(r"(?:[^\W\d]{1,30}+[ .-]?){0,3}")


@dataclass(frozen=True)
class _Header:
    separator: str
    line: int
    complete: bool
    """Whether it names both an id and a text."""


def read_table(source: TextSource, rules: KeyRules, format: str) -> Iterator[DocumentBatch]:
    header = find_header(source.head, rules, _SEPARATORS[format])
    separator = header.separator if header else _likeliest_separator(source.head, format)
    strictly_quoted = format == "csv" or separator != "\t"
    start = header.line if header else 1
    groups = csv_rows(source, separator, start) if strictly_quoted else tsv_rows(source, start)
    names: Sequence[str] = rules.options.columns
    header_cells = None
    for lines, rows in groups:
        if header and rows and header_cells is None:
            header_cells = rows[0]
            names = _column_names(header_cells, source.name, header.line)
        if header_cells is not None and header_cells in rows:  # Joined files repeat it.
            kept = [row for row, cells in enumerate(rows) if cells != header_cells]
            lines, rows = [lines[row] for row in kept], [rows[row] for row in kept]
        if not rows:
            continue
        origin = Origin(source.name, lines)
        if names:
            columns = _named_columns(names, rows, origin, separator, rules)
        else:
            columns = _id_and_text(rows, origin, separator, rules)
        yield rules.from_columns(columns, origin)


def _first_lines(head: bytes) -> Iterator[tuple[int, str]]:
    lines = enumerate(opening_lines(head), 1)
    return islice((pair for pair in lines if pair[1].strip(" \t,;|")), _ROWS_SEARCHED_FOR_HEADER)


def find_header(head: bytes, rules: KeyRules, separators: str = ",;\t|") -> _Header | None:
    """The first row that names an id and a text column; else a top row that names either."""
    if rules.options.columns:
        return None
    partial = None
    for number, (line, text) in enumerate(_first_lines(head)):
        for separator in "\t" if "\t" in text.strip() else separators:
            cells = next(
                csv.reader([text.replace("\r", " ")], delimiter=separator, skipinitialspace=True)
            )
            has_id, has_text = rules.id_key(cells) is not None, bool(rules.text_keys(cells))
            if has_text and (has_id or rules.options.numbered):
                if len(cells) > 1 or (number == 0 and not set(separators) & set(text)):
                    return _Header(separator, line, complete=True)
            elif (has_id or has_text) and number == 0 and (len(cells) > 1 or has_text):
                partial = partial or _Header(separator, line, complete=False)
    return partial


def _likeliest_separator(head: bytes, format: str) -> str:
    """Whichever comes first in most rows: an id holds none of them, though text may."""
    texts = [text for _, text in _first_lines(head)]
    if format == "tsv" and any("\t" in text for text in texts):
        return "\t"
    found = [match[0] for text in texts if (match := re.search(r"[,;\t|]", text))]
    return max(_SEPARATORS[format], key=found.count) if format == "csv" else "\t"


def _column_names(cells: list[str], source: str, line: int) -> list[str]:
    if len(cells) > MAX_COLUMNS:
        raise InputError.at(source, line, f"the table has more than {MAX_COLUMNS:,} columns")
    names = [cell.strip() or f"column {number}" for number, cell in enumerate(cells, 1)]
    seen: set[str] = set()
    for name in names:
        if folded(name) in seen:
            raise InputError.at(source, line, f"two columns are called {shown(name)}; rename one")
        seen.add(folded(name))
    return names


def _named_columns(
    names: Sequence[str], rows: list[list[str]], origin: Origin, separator: str, rules: KeyRules
) -> dict[str, list[Any]]:
    width = len(names)
    if set(map(len, rows)) != {width}:
        for row, cells in enumerate(rows):
            if any(map(str.strip, cells[width:])) or len(cells) < max(min(2, width), width // 16):
                raise InputError.at(
                    origin.describe(row),
                    None,
                    f"expected {width} cells ({listed(names)}) but found {len(cells)};"
                    f" a cell that holds {separator!r} or a line break needs"
                    " quotation marks around it",
                )
            cells += [""] * (width - len(cells))
    id_key, text_keys = rules.id_key(names), rules.text_keys(names)
    columns: dict[str, list[Any]] = {}
    for number, name in enumerate(names):
        cells = list(map(itemgetter(number), rows))
        if name == id_key:
            columns[name] = list(map(str.strip, cells))
        elif name in text_keys:
            columns[name] = cells
        else:
            columns[name] = typed_cells(name, cells, separator, origin, rules.findings.warned)
    return columns


def _id_and_text(
    rows: list[list[str]], origin: Origin, separator: str, rules: KeyRules
) -> dict[str, list[Any]]:
    """Without a header, the first cell is the id and the rest of the row is the text."""
    if rules.options.numbered:
        return {"text": list(map(separator.join, rows))}
    widths = list(map(len, rows))
    if 1 in widths:
        raise InputError.at(
            origin.describe(widths.index(1)),
            None,
            f"expected an id, {separator!r} and the text, but the row has one cell;"
            " for one document a line without ids, use --format lines",
        )
    if not rules.count:
        _check_is_headless(rows[:_ROWS_SEARCHED_FOR_HEADER], origin, separator, rules)
    if max(widths) == 2:
        texts = list(map(itemgetter(1), rows))
    else:
        texts = [separator.join(cells[1:]).rstrip(separator) for cells in rows]
    return {"id": list(map(str.strip, map(itemgetter(0), rows))), "text": texts}


def _check_is_headless(
    rows: list[list[str]], origin: Origin, separator: str, rules: KeyRules
) -> None:
    first, *rest = rows
    could_be_names = all(_COLUMN_NAME.fullmatch(cell.strip()) for cell in first)
    has_usual_name = not _USUAL_COLUMNS.isdisjoint(map(folded, first))
    ids_have_digits = all(re.search(r"\d", cells[0]) for cells in rest)
    # pandas calls unnamed columns 0, 1 and so on.
    is_numbered_text = first[0].strip().isdigit() and not first[1].strip().isdigit()
    remedy = (
        "name the columns of a table that has no header with --columns, as in --columns id,text"
    )
    if rules.options.id_field or rules.options.text_fields:
        problem = f"found no header with the names given; the first row is {listed(first)}"
    elif could_be_names and rest and (has_usual_name or ids_have_digits):
        problem = (
            f"the first row ({listed(first)}) looks like a header with unfamiliar names;"
            " if it is one, pick columns with --id-field and --text-field"
        )
    elif all(cells[0].strip().count(" ") > 2 and len(cells[0]) > len(cells[1]) for cells in rows):
        problem = f"the first cell ({shown(first[0])}) looks like text, not an id"
    else:
        if could_be_names or (separator != "\t" and not is_numbered_text):
            message = (
                f"{origin.describe(0)}: took this row for a document with the id {shown(first[0])};"
                " if it is a header, pick columns with --id-field and --text-field"
            )
            warn_once(rules.findings.warned, "header", message)
        return
    raise InputError.at(origin.describe(0), None, f"{problem}; {remedy}")


# The numbers among a table's cells, so that metadata can be filtered by range.

# No leading zeros, and few enough digits to be exact: codes stay text.
_INTEGER = re.compile(r"-?[1-9][0-9]{0,14}|0")
_DECIMAL = re.compile(r"-?[0-9]{1,15}\.[0-9]+")
# With both a grouping mark and a decimal mark, there is no doubt which is which.
_GROUPED = re.compile(r"(-?[0-9]{1,3}([,.'\s])[0-9]{3}(?:\2[0-9]{3})*)(?!\2)[.,]([0-9]+)")
_TYPESET_NEGATIVE = re.compile(r"\N{MINUS SIGN}[0-9][0-9.,]*")
_DRESSED_UP = re.compile(
    r"""[$€£¥]\ ?-?[0-9][0-9.,]* | -?[0-9][0-9.,]*\ ?[%€] | -?[0-9]+(?:,[0-9]+)+
      | \([0-9][0-9.,]*\) | [0-9][0-9.,]*-  # An accountant's negatives.
      | －?[０-９][０-９．]*""",
    re.VERBOSE,
)


def typed_cells(
    column: str, cells: list[str], separator: str, origin: Origin, warned: set[str]
) -> list[str | int | float | None]:
    typed = {cell: _typed(cell.strip(), separator) for cell in dict.fromkeys(cells)}
    for cell, value in typed.items() if "numbers" not in warned else ():
        if isinstance(value, str) and _DRESSED_UP.fullmatch(value):
            warn_once(
                warned,
                "numbers",
                f"{origin.describe(cells.index(cell))}: {shown(value)} in {shown(column)} is kept"
                " as text, which a filter by range will not match; write numbers like 1234.5",
            )
            break
    return list(map(typed.__getitem__, cells))


def _typed(cell: str, separator: str) -> str | int | float | None:
    if _INTEGER.fullmatch(cell):
        return int(cell)
    if _TYPESET_NEGATIVE.fullmatch(cell):
        return _typed(f"-{cell[1:]}", separator)
    if grouped := _GROUPED.fullmatch(cell):
        cell = f"{grouped[1].replace(grouped[2], '')}.{grouped[3]}"
    elif separator == ";":
        cell = with_decimal_point(cell)
    # Only what would be written back the same way, so that version 1.10 is not 1.1.
    if _DECIMAL.fullmatch(cell) and repr(float(cell)) == cell:
        return float(cell)
    return cell or None
