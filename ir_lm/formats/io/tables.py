"""The one reader of tables in text: CSV, TSV, and columns between blanks.

Given a table's `Layout`, `read_tables` reads what is below its header. Empty rows and comments are
dropped, and so is the header where files that were joined repeat it.
"""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import TypeVar

from ir_lm.errors import InputError, OnBroken, notices, stop
from ir_lm.formats.io import sources
from ir_lm.formats.io.columns import InputTable
from ir_lm.formats.io.layout import BLANKS, Layout, first_rows
from ir_lm.formats.io.sources import LineBlock, TextSource
from ir_lm.formats.io.splitting import Row, split_rows, split_unquoted
from ir_lm.messages import listed, shown
from ir_lm.records import Origin

MAX_COLUMNS = 4096
UNNAMED = "column "
"""A column for which the header has no name is called this, with its number."""

_MOST_PADDING = 16
"""A short row is filled up to at most this many times its cells, which bounds the memory."""
_WORTH_KERNEL_BYTES = 3 << 18
"""A smaller table is read in a few milliseconds, and is not worth importing Numba for."""
# Before three digits, a comma may also mark thousands.
_DECIMAL_COMMA = re.compile(r"-?[0-9]{1,15},(?:[0-9]{1,2}|[0-9]{4,})")

Part = TypeVar("Part")


def read_tables(
    source: TextSource, layout: Layout, broken: OnBroken = stop, *, may_compile: bool = False
) -> Iterator[InputTable]:
    """Read many rows at a time, as the columns that the layout names.

    If the caller `may_compile`, because it needs Numba anyway, a kernel splits a large table.
    """
    names = column_names(layout, source.name)
    split_regular = split_unquoted
    if may_compile and len(source.head) >= _WORTH_KERNEL_BYTES:
        from ir_lm.formats.io.regular_rows import split_regular

    def split(block: LineBlock, may_go_on: bool) -> tuple[InputTable, int]:
        regular = split_regular(block, layout) if may_go_on else None
        if regular and (columns := _fitted(regular.columns, layout)):
            origin = Origin(source.name, regular.lines)
            return _table(names, columns, origin, layout), regular.lines_used
        rows, used = split_rows(block, may_go_on, layout, broken)
        return as_table(rows, layout, source.name, broken), used

    return (table for table in _split_blocks(source, layout, split) if table.size)


def read_rows(source: TextSource, layout: Layout) -> Iterator[Row]:
    """Read each row with its line, for a caller that must see the rows to name their columns."""
    return chain.from_iterable(_split_blocks(source, layout, partial(split_rows, layout=layout)))


def first_row(source: TextSource, layout: Layout) -> Row | None:
    """Look at the first row, and leave it to be read."""
    start = TextSource(source.name, io.BytesIO(source.head[: sources.HEAD_BYTES]))
    return next(read_rows(start, layout), None)


def with_decimal_point(cell: str) -> str:
    """Turn `2,5` into `2.5`. Spreadsheets that part cells by semicolons write numbers so."""
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def _split_blocks(
    source: TextSource, layout: Layout, split: Callable[[LineBlock, bool], tuple[Part, int]]
) -> Iterator[Part]:
    """Split each block below the header, together with the lines that the last one left unused."""
    if layout.header.start > min(first_rows(source.head), default=1):
        notices.warning(
            f"{source.name}: left out what is above the header on line {layout.header.start}"
        )
    line = layout.header.stop or 1  # The first that is not yet used.
    unused = b""
    for block in source.blocks():
        if line not in block.lines and not unused:
            continue
        may_go_on = len(unused) <= sources.MAX_RECORD_BYTES
        if layout.is_csv and not may_go_on:
            raise sources.too_large(source.name, line, "the row", "is a quotation mark open?")
        data = unused + _from_line(block, line)
        block = LineBlock(source.name, range(line, block.lines.stop), data)
        part, used = split(block, may_go_on)
        yield part
        line += used
        unused = _from_line(block, line) if line in block.lines else b""
        source.holding(len(unused))
    if unused:
        yield split(LineBlock(source.name, range(line, block.lines.stop), unused), False)[0]


def _from_line(block: LineBlock, line: int) -> bytes:
    return block.data.split(b"\n", max(line - block.lines.start, 0))[-1]


def column_names(layout: Layout, source: str) -> list[str]:
    """Give each column a name of its own, such as `column 3` if the header has none for it."""
    line = layout.header.start or None
    if len(layout.names) > MAX_COLUMNS:
        raise InputError.at(source, line, f"the table has more than {MAX_COLUMNS:,} columns")
    names = [name or f"{UNNAMED}{number}" for number, name in enumerate(layout.names, 1)]
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise InputError.at(source, line, f"two columns are called {shown(name)}; rename one")
        seen.add(name.lower())
    return names


def _fitted(columns: list[list[str]], layout: Layout) -> list[list[str]] | None:
    """The layout's columns, unless a block has others, or a row that may have to be dropped."""
    last = len(layout.names) - 1
    if layout.further_cells == "joined" and len(columns) > last + 1:
        rests = [_joined(cells, layout) for cells in zip(*columns[last:], strict=True)]
        columns = [*columns[:last], rests]
    first_cells = columns[0]
    text = "".join(first_cells)
    may_be_header = layout.header and layout.names[0] in first_cells
    has_marks = "\ufeff" in text or (layout.comment and layout.comment in text)
    is_doubtful = may_be_header or has_marks or not all(map(str.strip, first_cells))
    return None if is_doubtful or len(columns) != len(layout.names) else columns


def as_table(
    rows: Iterable[Row], layout: Layout, source: str, broken: OnBroken = stop
) -> InputTable:
    """Turn rows into the layout's columns. A row with too many or too few cells is `broken`."""
    names = column_names(layout, source)
    width = len(names)
    fewest_cells = max(min(layout.fewest_cells, width), width // _MOST_PADDING)
    lines = []
    fitting = []
    for line, cells in rows:
        if len(cells) > width and layout.further_cells == "joined":
            cells[width - 1 :] = [_joined(cells[width - 1 :], layout)]
        if len(cells) != width:
            is_long = layout.further_cells == "refused" and any(map(str.strip, cells[width:]))
            if is_long or len(cells) < fewest_cells:
                broken(InputError.at(source, line, _wrong_width(len(cells), layout)))
                continue
            cells += [""] * (width - len(cells))
        lines.append(line)
        fitting.append(cells)
    columns = [list(map(itemgetter(column), fitting)) for column in range(width)]
    return _table(names, columns, Origin(source, lines), layout)


def _table(
    names: list[str], columns: list[list[str]], origin: Origin, layout: Layout
) -> InputTable:
    by_name = dict(zip(names, columns, strict=True))
    return InputTable(by_name, len(columns[0]), origin, layout.separator)


def _joined(cells: Sequence[str], layout: Layout) -> str:
    return layout.separator.join(cells).rstrip(layout.separator)


def _wrong_width(found: int, layout: Layout) -> str:
    problem = f"expected {len(layout.names)} cells ({listed(layout.names)}) but found {found}"
    if layout.separator == BLANKS:
        return problem
    cure = f"a cell that holds {layout.separator!r} or a line break needs quotation marks around it"
    return f"{problem}; {cure}"
