"""The reader of TSV and CSV, with or without a header, as programs and spreadsheets save them."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.documents import table_layout
from ir_lm.formats.documents.cells import typed_cells
from ir_lm.formats.documents.keys import KeyRules, RecordColumns, folded
from ir_lm.formats.io.rows import Rows, csv_rows, tsv_rows
from ir_lm.formats.io.sources import TextSource
from ir_lm.messages import listed, shown
from ir_lm.options import option
from ir_lm.records import DocumentBatch, Origin

MAX_COLUMNS = 4096

_MOST_PADDING = 16
"""A short row is filled up to at most this many times its cells, which bounds the memory."""


def read_table(source: TextSource, rules: KeyRules, *, is_tsv: bool) -> Iterator[DocumentBatch]:
    """Read each row as a document. A header may show another separator than the format's own."""
    separators = table_layout.TSV_SEPARATORS if is_tsv else table_layout.CSV_SEPARATORS
    header = table_layout.find_header(source.head, rules, separators)
    if header:
        separator = header.separator
    else:
        separator = "\t" if is_tsv else table_layout.likeliest_separator(source.head)
    first_line = header.line if header else 1
    if is_tsv and separator == "\t":
        groups = tsv_rows(source, first_line)
    else:
        groups = csv_rows(source, separator, first_line)

    names: Sequence[str] = rules.options.columns
    header_cells = None
    for lines, rows in groups:
        if header and rows:
            if header_cells is None:
                header_cells = rows[0]
                names = _column_names(header_cells, source.name, header.line)
            lines, rows = _without_header(lines, rows, header_cells)
        if not rows:
            continue
        origin = Origin(source.name, lines)
        if names:
            columns = _named_columns(names, rows, origin, separator, rules)
        else:
            columns = _id_and_text(rows, origin, separator, rules)
        yield rules.from_columns(columns, origin)


def _without_header(lines: Sequence[int], rows: list[list[str]], header: list[str]) -> Rows:
    """Drop the header wherever it stands, since files that were joined repeat it."""
    if header not in rows:
        return lines, rows
    kept = [row for row, cells in enumerate(rows) if cells != header]
    return [lines[row] for row in kept], [rows[row] for row in kept]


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
) -> RecordColumns:
    if set(map(len, rows)) != {len(names)}:
        _pad_rows(names, rows, origin, separator)
    id_key = rules.id_key(names)
    text_keys = rules.text_keys(names)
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


def _pad_rows(names: Sequence[str], rows: list[list[str]], origin: Origin, separator: str) -> None:
    """Add the empty last cells that some programs leave out, and refuse any other misfit."""
    width = len(names)
    fewest_cells = max(min(2, width), width // _MOST_PADDING)
    for row, cells in enumerate(rows):
        has_extra_cells = any(map(str.strip, cells[width:]))
        if has_extra_cells or len(cells) < fewest_cells:
            raise origin.error(
                row,
                f"expected {width} cells ({listed(names)}) but found {len(cells)};"
                f" a cell that holds {separator!r} or a line break needs"
                " quotation marks around it",
            )
        cells += [""] * (width - len(cells))


def _id_and_text(
    rows: list[list[str]], origin: Origin, separator: str, rules: KeyRules
) -> RecordColumns:
    """Without a header, the first cell is the id and the rest of the row is the text."""
    if rules.options.numbered:
        return {"text": list(map(separator.join, rows))}
    widths = list(map(len, rows))
    if 1 in widths:
        raise origin.error(
            widths.index(1),
            f"expected an id, {separator!r} and the text, but the row has one cell;"
            f" for one document a line without ids, use {option('format', 'lines')}",
        )
    if rules.count == 0:
        table_layout.check_has_no_header(rows, origin, separator, rules)
    if max(widths) == 2:  # The usual case needs no joining.
        texts = list(map(itemgetter(1), rows))
    else:
        texts = [separator.join(cells[1:]).rstrip(separator) for cells in rows]
    ids = list(map(str.strip, map(itemgetter(0), rows)))
    return {"id": ids, "text": texts}
