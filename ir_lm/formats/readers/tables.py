"""TSV and CSV, with or without a header, as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from ir_lm.errors import InputError, notices
from ir_lm.formats import sources
from ir_lm.formats.readers.cells import typed_cells
from ir_lm.formats.readers.keys import KeyRules, folded
from ir_lm.formats.readers.values import listed, shown, warn_once
from ir_lm.formats.records import DocumentBatch, Origin
from ir_lm.formats.sources import TextSource

MAX_COLUMNS = 4096
_ROWS_SEARCHED_FOR_HEADER = 20
_SEPARATORS = {"csv": ",;\t|", "tsv": "\t,;|"}
_QUOTED_CELL = re.compile(r'"([^"]*+(?:""[^"]*+)*+)("?)')
_COLUMN_NAME = re.compile(r"(?:[^\W\d]{1,30}+[ .-]?){0,3}")
_PLAIN_CELL = re.compile(r"[^\t\n]*")
_LINE_WITHOUT_TAB = re.compile(r"\n[^\t\n]+(?:\n|\Z)")

Rows = tuple[Sequence[int], list[list[str]]]
"""The line on which each row starts, and its cells."""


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
    groups = _csv_rows(source, separator) if strictly_quoted else _tsv_rows(source)
    names: Sequence[str] = rules.options.columns
    header_cells = None
    for lines, rows in map(_without_blank_rows, groups):
        if header and header_cells is None:
            above = sum(line < header.line for line in lines)
            if above == len(rows):
                continue
            if above:
                notices.warning(
                    "%s: left out what is above the header, which is on line %d",
                    source.name,
                    header.line,
                )
            header_cells, lines, rows = rows[above], lines[above:], rows[above:]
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
    lines = enumerate(head[: 1 << 16].decode(errors="replace").split("\n"), 1)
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


def _without_blank_rows(group: Rows) -> Rows:
    lines, rows = group
    if all(rows) and all(map(str.strip, map(itemgetter(0), rows))):
        return group
    kept = [row for row, cells in enumerate(rows) if any(map(str.strip, cells))]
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
    remedy = (
        "name the columns of a table that has no header with --columns, as in --columns id,text"
    )
    if rules.options.id_field or rules.options.text_fields:
        problem = f"found no header with the names given; the first row is {listed(first)}"
    elif could_be_names and rest and all(re.search(r"\d", cells[0]) for cells in rest):
        problem = (
            f"the first row ({listed(first)}) looks like a header with unfamiliar names;"
            " if it is one, pick columns with --id-field and --text-field"
        )
    elif all(cells[0].strip().count(" ") > 2 and len(cells[0]) > len(cells[1]) for cells in rows):
        problem = f"the first cell ({shown(first[0])}) looks like text, not an id"
    else:
        if could_be_names or separator != "\t":
            message = (
                f"{origin.describe(0)}: took this row for a document with the id {shown(first[0])};"
                " if it is a header, pick columns with --id-field and --text-field"
            )
            warn_once(rules.findings.warned, "header", message)
        return
    raise InputError.at(origin.describe(0), None, f"{problem}; {remedy}")


def _csv_rows(source: TextSource, separator: str) -> Iterator[Rows]:
    csv.field_size_limit(max(csv.field_size_limit(), sources.MAX_RECORD_BYTES))
    start, block_end = 1, 0

    def blocks() -> Iterable[list[str]]:
        nonlocal block_end
        size, unfinished_since = 0, 0
        for block in source.blocks():
            size = size if start == unfinished_since else 0
            if size > sources.MAX_RECORD_BYTES:
                raise sources.too_large(source.name, start, "the row", "is a quotation mark open?")
            size, unfinished_since, block_end = size + len(block.data), start, block.lines[-1]
            yield [line + "\n" for line in block.text().split("\n")[:-1]]

    reader = csv.reader(
        chain.from_iterable(blocks()), delimiter=separator, skipinitialspace=True, strict=True
    )
    lines, rows, group_end = [], [], 0
    try:
        for cells in reader:
            lines.append(start)
            rows.append(cells)
            start, group_end = reader.line_num + 1, group_end or block_end
            if start > group_end:
                yield lines, rows
                lines, rows, group_end = [], [], 0
    except csv.Error as error:
        raise InputError.at(
            source.name,
            start,
            f"the row is not valid CSV ({str(error).partition(' - ')[0]}); put quotation marks"
            " around the whole cell, and double those inside it",
        ) from None
    yield lines, rows


def _tsv_rows(source: TextSource) -> Iterator[Rows]:
    """Most TSV is written without quoting, so a quotation mark need not open a quoted cell."""
    unfinished, line = "", 1
    for block in source.blocks():
        text = unfinished + block.text()
        # A quotation mark that is not closed within the limit of a record is only a character.
        may_go_on = len(unfinished) <= sources.MAX_RECORD_BYTES
        unfinished = yield from _split_tsv(text, line, may_go_on)
        source.holding(len(unfinished))
        line = block.lines.stop - unfinished.count("\n")
    yield from _split_tsv(unfinished, line, may_go_on=False)


def _split_tsv(text: str, line: int, may_go_on: bool) -> Generator[Rows, None, str]:
    """Yields rows. Returns the text of a last one whose quoted cell may close in the next block."""
    position = row_end = 0
    while position < len(text):
        # After an open quotation mark the text can be many blocks long.
        end = text.index("\n", min(position + 2 * sources.BLOCK_BYTES, len(text) - 1))
        texts = text[position:end].split("\n")
        numbers, line = range(line, line + len(texts)), line + len(texts)
        if position >= row_end and text.find('"', position, end) < 0:
            yield numbers, [line_text.split("\t") for line_text in texts]
            position = end + 1
            continue
        lines: list[int] = []
        rows: list[list[str]] = []
        for number, line_text in zip(numbers, texts, strict=True):
            if position >= row_end:
                if '"' not in line_text or not (line_text[0] == '"' or '\t"' in line_text):
                    cells = line_text.split("\t")
                elif row := _quoted_row(text, position, may_go_on):
                    cells, row_end = row
                else:
                    yield lines, rows
                    return text[position:]
                lines.append(number)
                rows.append(cells)
            position += len(line_text) + 1
        yield lines, rows
    return ""


def _quoted_row(text: str, position: int, may_go_on: bool) -> tuple[list[str], int] | None:
    cells = []
    while True:
        cell = _QUOTED_CELL.match(text, position)
        if cell and not cell[2] and may_go_on:
            return None
        if cell and cell[2] and text[cell.end()] in "\t\n" and not _spans_rows(cell[1]):
            cells.append(cell[1].replace('""', '"'))
        else:
            cell = _PLAIN_CELL.match(text, position)
            assert cell
            cells.append(cell[0])
        position = cell.end() + 1
        if text[position - 1] == "\n":
            return cells, position


def _spans_rows(quoted: str) -> bool:
    """Whether the lines between two quotation marks are all rows in their own right."""
    return (
        "\n" in quoted
        and "\t" in quoted.rpartition("\n")[2]
        and not _LINE_WITHOUT_TAB.search(quoted)
    )
