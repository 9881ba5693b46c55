"""Splitting the blocks of a large table into columns, several times faster than `csv` does.

A kernel rewrites a block's cells as a MessagePack array of strings, each after its length, and
msgspec makes Python's strings of those in one call:

    d1,"a, ""b"" c"⏎d2,e⏎        becomes        [4 items] [2]d1 [8]a, "b" c [2]d2 [1]e

Only a block whose rows are all regular is split so. Any other is declined, and is left to
`splitting`, which gives the same cells or names the fault.
"""

import msgspec
import numpy as np

from ir_lm.arrays import Int64Array, UInt8Array
from ir_lm.formats.io.layout import Layout
from ir_lm.formats.io.sources import LineBlock
from ir_lm.formats.io.splitting import Split
from ir_lm.jit import inline, kernel, unsigned

_QUOTE, _LINE_FEED, _SPACE = b'"\n '
# A head in MessagePack is one of these bytes, and then a length in four, the highest first.
_ARRAY = 0xDD
_STRING = 0xDB
_HEAD_BYTES = 5

_decode_cells = msgspec.msgpack.Decoder(list[str]).decode


def split_regular(block: LineBlock, layout: Layout) -> Split | None:
    """Split a block whose rows are all as wide as each other, and rightly quoted."""
    if b"\r" in block.data:
        return None
    text = np.frombuffer(block.data, np.uint8)
    # This is room for a block of nothing but empty cells. Memory that stays unused costs nothing.
    packed = np.empty(_HEAD_BYTES * (len(text) + 2), np.uint8)
    lines_before = np.zeros(len(block.lines) + 1, np.int64)
    rows, size = _pack_rows(text, ord(layout.separator), layout.is_csv, packed, lines_before)
    if rows == 0:
        return None
    try:
        cells = _decode_cells(packed[:size].data)
    except (UnicodeDecodeError, msgspec.DecodeError):  # Which it is depends on the release.
        return None
    width = len(cells) // rows
    columns = [cells[column::width] for column in range(width)]
    lines_used = int(lines_before[rows])
    if lines_used == rows:
        return Split(block.lines[:rows], columns, lines_used)
    return Split((block.lines.start + lines_before[:rows]).tolist(), columns, lines_used)


@inline
def _put_head(packed: UInt8Array, position: int, kind: int, length: int) -> None:
    """Write the head of an array or a string."""
    packed[position] = kind
    for byte in range(1, _HEAD_BYTES):
        packed[position + byte] = (length >> (32 - 8 * byte)) & 0xFF


@inline
def _copy_until(text: UInt8Array, start: int, stop: int, packed: UInt8Array, size: int) -> int:
    """Copy text up to the byte `stop` or a line feed, and return how many bytes that was."""
    length = 0
    while True:
        byte = text[unsigned(start + length)]
        if byte == stop or byte == _LINE_FEED:  # noqa: SIM109
            return length
        packed[unsigned(size + length)] = byte
        length += 1


@inline
def _copy_quoted(
    text: UInt8Array, opening: int, packed: UInt8Array, size: int
) -> tuple[int, int, int]:
    """Copy a quoted cell. Returns the position after it, the new size and its line breaks.

    If the cell is not closed, the position is the end of the text.
    """
    position = opening + 1
    line_breaks = 0
    while position < len(text):
        length = _copy_until(text, position, _QUOTE, packed, size)
        position += length
        size += length
        mark = text[position]
        if mark == _LINE_FEED:
            line_breaks += 1
        elif text[position + 1] == _QUOTE:
            position += 1
        else:
            return position + 1, size, line_breaks
        packed[size] = mark
        position += 1
        size += 1
    return position, size, line_breaks


@kernel
def _pack_rows(
    text: UInt8Array, separator: int, is_csv: bool, packed: UInt8Array, lines_before: Int64Array
) -> tuple[int, int]:
    """Pack the whole rows, and note the lines before each. Returns their number and their size.

    The text ends in a line feed. If a row is irregular, the number is 0.
    """
    position = 0
    size = _HEAD_BYTES
    size_of_rows = 0
    rows = 0
    lines = 0
    cells = 0
    width = 0
    while position < len(text):
        while is_csv and text[position] == _SPACE:
            position += 1
        start = size + _HEAD_BYTES
        is_quoted = text[position] == _QUOTE
        if is_quoted:
            end, size, line_breaks = _copy_quoted(text, position, packed, start)
            if end == len(text):
                break
            is_quoted = text[end] == separator or text[end] == _LINE_FEED
            if is_csv and not is_quoted:
                return 0, 0
            # In TSV, marks around tabs or line breaks may be text in several cells or rows.
            if not is_csv and is_quoted and (line_breaks > 0 or separator in text[position:end]):
                return 0, 0
            if is_quoted:
                position = end
                lines += line_breaks
        if not is_quoted:
            length = _copy_until(text, position, separator, packed, start)
            position += length
            size = start + length
        _put_head(packed, start - _HEAD_BYTES, _STRING, size - start)
        cells += 1
        if text[position] == _LINE_FEED:
            width = width or cells
            rows += 1
            lines += 1
            if cells != rows * width:
                return 0, 0
            lines_before[rows] = lines
            size_of_rows = size
        position += 1
    _put_head(packed, 0, _ARRAY, rows * width)
    return rows, size_of_rows
