"""The one reader of CSV and TSV, for documents, topics, judgements and runs alike.

Given a table's `Layout`, `read_rows` or `read_columns` reads what is below its header. Empty rows
are dropped, and so is the header where files that were joined repeat it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, TypeVar

from ir_lm.errors import InputError, OnBroken, notices, stop
from ir_lm.formats.io import sources
from ir_lm.formats.io.layout import BLANKS, Layout, first_rows
from ir_lm.formats.io.sources import LineBlock, TextSource
from ir_lm.formats.io.splitting import Row, split_rows
from ir_lm.messages import listed, shown

if TYPE_CHECKING:
    from ir_lm.formats.io.regular_rows import Split

MAX_COLUMNS = 4096

_MOST_PADDING = 16
"""A short row is filled up to at most this many times its cells, which bounds the memory."""
_WORTH_KERNEL_BYTES = 3 << 18
"""A smaller table is read in a few milliseconds, and is not worth importing Numba for."""
# Before three digits, a comma may also mark thousands.
_DECIMAL_COMMA = re.compile(r"-?[0-9]{1,15},(?:[0-9]{1,2}|[0-9]{4,})")

Columns = tuple[Sequence[int], dict[str, list[str]]]
"""The lines on which some rows start, and their cells by the name of each column."""
Part = TypeVar("Part")


def read_rows(source: TextSource, layout: Layout, *, keep_quotes: bool = False) -> Iterator[Row]:
    """Read each row with its line. With `keep_quotes`, a phrase in TSV keeps its marks."""
    split = partial(split_rows, layout=layout, keep_quotes=keep_quotes)
    return chain.from_iterable(_split_blocks(source, layout, split))


def read_columns(source: TextSource, layout: Layout, broken: OnBroken = stop) -> Iterator[Columns]:
    """Read many rows at a time, as the columns that the layout names.

    A row may leave out empty last cells. One that has too many or far too few is `broken`.
    """
    names = column_names(layout, source.name)
    is_large = len(source.head) >= _WORTH_KERNEL_BYTES and layout.separator != BLANKS

    def split(block: LineBlock, may_go_on: bool) -> tuple[Columns, int]:
        regular = _split_regular(block, layout) if is_large and may_go_on else None
        if regular:
            lines, columns, used = regular
        else:
            rows, used = split_rows(block, may_go_on, layout, broken=broken)
            lines, columns = _as_columns(rows, layout, source.name, broken)
        return (lines, dict(zip(names, columns, strict=True))), used

    return (part for part in _split_blocks(source, layout, split) if part[0])


def with_decimal_point(cell: str) -> str:
    """Turn `2,5` into `2.5`. Spreadsheets that part cells by semicolons write numbers so."""
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def _split_regular(block: LineBlock, layout: Layout) -> "Split | None":
    """The quick way to split a block, if its rows are regular and fit the layout."""
    from ir_lm.formats.io.regular_rows import split_regular

    split = split_regular(block, layout)
    if split is None:
        return None
    last = len(layout.names) - 1
    if layout.last_takes_rest and len(split.columns) > last + 1:
        rests = zip(*split.columns[last:], strict=True)
        split.columns[last:] = [[_rejoined(cells, layout.separator) for cells in rests]]
    return split if len(split.columns) == len(layout.names) else None


def _rejoined(cells: Sequence[str], separator: str) -> str:
    return separator.join(cells).rstrip(separator)


def _split_blocks(
    source: TextSource, layout: Layout, split: Callable[[LineBlock, bool], tuple[Part, int]]
) -> Iterator[Part]:
    """Split each block below the header, together with the lines that the last one left unused."""
    if layout.header_line > min(first_rows(source.head), default=1):
        notices.warning(
            f"{source.name}: left out what is above the header on line {layout.header_line}"
        )
    line = layout.header_line + layout.header_height  # The first that is not yet used.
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
    line = layout.header_line or None
    if len(layout.names) > MAX_COLUMNS:
        raise InputError.at(source, line, f"the table has more than {MAX_COLUMNS:,} columns")
    names = [name or f"column {number}" for number, name in enumerate(layout.names, 1)]
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise InputError.at(source, line, f"two columns are called {shown(name)}; rename one")
        seen.add(name.lower())
    return names


def _as_columns(
    rows: Iterable[Row], layout: Layout, source: str, broken: OnBroken
) -> tuple[list[int], list[list[str]]]:
    width = len(layout.names)
    fewest_cells = max(min(2, width), width // _MOST_PADDING)
    lines = []
    fitting = []
    for line, cells in rows:
        if len(cells) > width and layout.last_takes_rest:
            cells[width - 1 :] = [_rejoined(cells[width - 1 :], layout.separator)]
        if len(cells) != width:
            if len(cells) < fewest_cells or any(map(str.strip, cells[width:])):
                problem = (
                    f"expected {width} cells ({listed(layout.names)}) but found {len(cells)};"
                    f" a cell that holds {layout.separator!r} or a line break needs quotation"
                    " marks around it"
                )
                broken(InputError.at(source, line, problem))
                continue
            cells += [""] * (width - len(cells))
        lines.append(line)
        fitting.append(cells)
    return lines, [list(map(itemgetter(column), fitting)) for column in range(width)]
