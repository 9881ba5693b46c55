"""Splitting a block of lines into rows of cells, with `str.split` and Python's `csv` module.

CSV is quoted strictly. Most TSV is written without quoting, so there a quotation mark is text
unless a pair of them encloses a whole cell.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ir_lm.errors import InputError, OnBroken, notices, stop
from ir_lm.formats.io import sources
from ir_lm.formats.io.ids import has_surrogate
from ir_lm.formats.io.layout import BLANKS, Layout
from ir_lm.formats.io.sources import LineBlock
from ir_lm.options import option

if TYPE_CHECKING:
    from _csv import Reader

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

ITERATIONS = ("Q0", "0")
"""What TREC's lines have in their second column."""

_OPEN_CELL = re.compile(r'"(?:[^"]++|"")*+')
"""A cell whose quotation mark is not closed, and which may therefore go on."""

_QUOTED_CELL = re.compile(rf'{_OPEN_CELL.pattern}"')
_NO_ROW = re.compile(r"\n\t*+[^\t\n]+(?:\n|\Z)")
"""A line that has no tab, or has tabs only to indent it."""
_CUT_SHORT = "unexpected end of data"
"""What the `csv` module says if the lines end inside a quoted cell."""


class Split(NamedTuple):
    """The whole rows at the start of a block, which are all as wide as each other."""

    lines: Sequence[int]
    """The line on which each row starts."""
    columns: list[list[str]]
    lines_used: int


def split_unquoted(block: LineBlock, layout: Layout) -> Split | None:
    """Split a block in one call, if no cell needs a closer look and no row is ragged."""
    text = block.data.decode(errors="surrogateescape")
    may_be_indented = layout.is_csv and " " in text
    if may_be_indented or any(mark in text for mark in '"\r\0') or has_surrogate(text):
        return None
    # A NUL takes the place of each line end as a cell of its own, and so shows the rows' widths.
    separator = layout.separator
    text = text.replace("\n", f"{separator}\0{separator}")
    cells = text.split(None if separator == BLANKS else separator)
    step = cells.index("\0") + 1
    height = len(block.lines)
    *columns, ends = [cells[column : step * height : step] for column in range(step)]
    return Split(block.lines, columns, height) if columns and ends.count("\0") == height else None


def split_rows(
    block: LineBlock, may_go_on: bool, layout: Layout, broken: OnBroken = stop
) -> tuple[Iterator[Row], int]:
    """Return the rows that are to be kept, and the number of lines used.

    If the file `may_go_on`, the lines of a last row whose quoted cell is open are left unused.
    """
    # Bytes that are not UTF-8 become lone surrogates, which show the rows that hold them.
    text = block.data.decode(errors="surrogateescape")
    # Files joined by `cat` keep their byte-order marks.
    lines = [line.removeprefix("\ufeff") for line in text.split("\n")[:-1]]
    rows: Iterable[Row]
    if layout.is_csv:
        rows, used = _split_csv(lines, block, may_go_on, layout.separator, broken)
    elif layout.separator == BLANKS:
        rows = zip(block.lines, map(partial(_words, layout=layout), lines), strict=True)
        used = len(lines)
    else:
        rows, used = _split_tsv(lines, block, may_go_on, layout)
    if has_surrogate(text):
        rows = _decodable(rows, block.source, broken)
    return kept_rows(rows, layout), used


def _decodable(rows: Iterable[Row], source: str, broken: OnBroken) -> Iterator[Row]:
    for line, cells in rows:
        if any(map(has_surrogate, cells)):
            broken(sources.undecodable(source, line))
        else:
            yield line, cells


def kept_rows(rows: Iterable[Row], layout: Layout) -> Iterator[Row]:
    """Drop the rows that are empty, repeat the header, or are comments."""
    first_name = layout.names[0] if layout.header else None
    for row in rows:
        cells = row[1]
        first_cell = cells[0].strip() if cells else ""
        if first_cell == first_name and tuple(map(str.strip, cells)) == layout.names:
            continue
        if layout.comment and first_cell.startswith(layout.comment):
            # CSV has no comments, so a whole row that starts with # may hold an id such as `#7`.
            is_whole = len(cells) == len(layout.names) and cells[-1].strip()
            if layout.is_csv and layout.header and is_whole:
                yield row
        elif first_cell or any(map(str.strip, cells)):
            yield row


def unquoted(cell: str) -> str:
    """Take off the quotation marks around a cell, unless a single one inside shows them as text."""
    return cell[1:-1].replace('""', '"') if _QUOTED_CELL.fullmatch(cell) else cell


def _words(line: str, layout: Layout) -> list[str]:
    """The words of a line. Between two tabs, an id may hold a space."""
    words = line.split()
    if " " in line and "\t" in line:
        cells = [cell.strip() for cell in line.strip().split("\t")]
        has_spaced_id = len(cells) > 2 and all(cells) and " " not in cells[0] + cells[-1]
        if has_spaced_id and (cells[1] in ITERATIONS or words[1] not in ITERATIONS):
            words = cells
    return _without_quotes(words, layout) if '"' in line else words


def _split_csv(
    lines: list[str], block: LineBlock, may_go_on: bool, separator: str, broken: OnBroken
) -> tuple[list[Row], int]:
    rows = []
    used = 0
    while used < len(lines):
        start = used
        parser = _parser(lines, start, separator)
        try:
            for cells in parser:
                rows.append((block.lines[used], cells))
                used = start + parser.line_num
        except csv.Error as error:
            cause = str(error).partition(" - ")[0]  # What follows is advice for programmers.
            if cause == _CUT_SHORT and may_go_on:
                break
            last = start + parser.line_num - 1
            if lines[last].endswith(" "):  # The parser refuses spaces after a quoted last cell.
                lines[last] = lines[last].rstrip(" ")
                continue
            problem = (
                f"the row is not valid CSV ({cause}); put quotation marks around the whole cell,"
                " and double those inside it"
            )
            broken(InputError.at(block.source, block.lines[used], problem))
            used += 1
    return rows, used


def _split_tsv(
    lines: list[str], block: LineBlock, may_go_on: bool, layout: Layout
) -> tuple[list[Row], int]:
    rows = []
    used = 0
    tried_until = 0  # Trying no line twice as part of a quoted cell keeps the time linear.
    doubtful_lines = []
    while used < len(lines):
        cells = lines[used].split("\t")
        height = 1
        if '"' in lines[used]:
            is_open = any(map(_OPEN_CELL.fullmatch, cells))
            cells = _without_quotes(cells, layout)
            if is_open and used >= tried_until:
                parser = _parser(lines, used, "\t")
                try:
                    quoted_cells = next(parser)
                    if any(map(_spans_rows, quoted_cells)):
                        doubtful_lines.append(block.lines[used])
                    else:
                        cells = quoted_cells
                        height = parser.line_num
                except csv.Error as error:
                    if str(error) == _CUT_SHORT and may_go_on:
                        break
                tried_until = used + parser.line_num - 1
        rows.append((block.lines[used], cells))
        used += height
    # Large collections without a header, such as MS MARCO, have many stray marks and no quoting.
    if doubtful_lines and layout.header and layout.quotes == "whole cells":
        notices.warning(
            f"{block.source}, line {doubtful_lines[0]}: took the lines between two quotation marks"
            f" for rows; if they are one cell of a document, give {option('format', 'csv')}"
        )
    return rows, used


def _without_quotes(cells: list[str], layout: Layout) -> list[str]:
    """A phrase loses its marks only if a quoted id or doubled marks show a spreadsheet."""
    if layout.quotes == "text":
        return cells
    if layout.quotes == "phrases" and not _QUOTED_CELL.fullmatch(cells[0]):
        return [unquoted(cell) if '""' in cell else cell for cell in cells]
    return list(map(unquoted, cells))


def _parser(lines: list[str], start: int, separator: str) -> "Reader":
    csv.field_size_limit(max(csv.field_size_limit(), sources.MAX_RECORD_BYTES))
    rest = (lines[number] + "\n" for number in range(start, len(lines)))
    return csv.reader(rest, delimiter=separator, skipinitialspace=separator != "\t", strict=True)


def _spans_rows(quoted: str) -> bool:
    """Whether the lines between two quotation marks are all rows in their own right."""
    last_line = quoted.rpartition("\n")[2]
    return "\n" in quoted and "\t" in last_line and not _NO_ROW.search(quoted)
