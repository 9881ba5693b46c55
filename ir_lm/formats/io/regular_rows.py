"""Splitting a large table's blocks straight into columns, with pyarrow's parser.

That parser is several times faster than Python's, but it does not tell on which line a row starts,
and it passes over faulty quoting. So it gets only blocks in which every row is regular. Any other
block is declined, and is left to `splitting`, which gives the same cells or names the fault.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow
import pyarrow.csv
from pyarrow import compute

from ir_lm.formats.io.layout import Layout
from ir_lm.formats.io.sources import LineBlock
from ir_lm.formats.io.splitting import OPEN_CELL, unquoted

_QUOTE, _LINE_FEED = b'"\n'
_UNUSUAL_FIRST_CELL = r"^(?:$|[\pZ\pC])"
"""A row that starts with nothing, a blank or a byte-order mark may have to be dropped or mended."""


def split_regular(
    block: LineBlock, layout: Layout
) -> tuple[Sequence[int], list[list[str]], int] | None:
    """Return the line of each row, the columns and the number of lines used, or else None."""
    if b"\r" in block.data:  # pyarrow would end a row there.
        return None
    lines: Sequence[int] = block.lines
    if layout.is_csv and b'"' in block.data:
        lines, block = _whole_rows(block, layout.separator)
    table = _parse(block.data, layout) if lines else None
    if table is None or table.num_rows != len(lines):
        return None
    if _rows_where(compute.match_substring_regex(table[0], _UNUSUAL_FIRST_CELL)):
        return None
    columns = [column.to_pylist() for column in table.columns]
    if layout.header_line and layout.names[0] in columns[0]:
        return None
    # CSV drops the spaces before a cell unless they are quoted, and TSV was parsed as unquoted.
    doubtful_start = " " if layout.is_csv else '"'
    for column, cells in zip(table.columns, columns, strict=True):
        for row in _rows_where(compute.starts_with(column, doubtful_start)):
            if layout.is_csv or OPEN_CELL.fullmatch(cells[row]):
                return None
            cells[row] = unquoted(cells[row])
    return lines, columns, len(block.lines)


def _whole_rows(block: LineBlock, separator: str) -> tuple[Sequence[int], LineBlock]:
    """The first lines of CSV's whole rows, and the block of those. A stray mark leaves none."""
    text = np.frombuffer(block.data, np.uint8)
    quotes = np.flatnonzero(text == _QUOTE)
    # The marks open and close in turn, and a doubled one closes and opens again. Before the first
    # byte, NumPy finds the last, which is a line feed.
    neighbours = np.concatenate([text[quotes[0::2] - 1], text[quotes[1::2] + 1]])
    line_ends = np.flatnonzero(text == _LINE_FEED)
    last_lines = np.flatnonzero(np.searchsorted(quotes, line_ends) % 2 == 0)
    if len(last_lines) == 0 or neighbours.tobytes().strip(f'"\n{separator}'.encode()):
        return (), block
    if len(last_lines) == len(block.lines):
        return block.lines, block
    first_line = block.lines.start
    *lines, stop = [first_line, *(first_line + last_lines + 1).tolist()]
    size = line_ends[last_lines[-1]] + 1
    return lines, LineBlock(block.source, range(first_line, stop), block.data[:size])


def _parse(data: bytes, layout: Layout) -> Any:
    """A table of strings, or None if a row has another width or is not UTF-8."""
    names = list(map(str, range(len(layout.names))))
    quote = '"' if layout.is_csv else False
    try:
        return pyarrow.csv.read_csv(
            pyarrow.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data)),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, quote_char=quote),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string())),
        )
    except pyarrow.ArrowInvalid:
        return None


def _rows_where(matches: Any) -> list[int]:
    rows: list[int] = compute.indices_nonzero(matches).to_pylist()
    return rows
