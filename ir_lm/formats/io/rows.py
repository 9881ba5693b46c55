"""Splitting CSV and TSV into rows of cells, for documents, topics, judgements and runs alike."""

import csv
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter

from ir_lm.errors import InputError, notices
from ir_lm.formats.io import sources
from ir_lm.formats.io.sources import Block, TextSource

SEPARATORS = "\t,;|"
_QUOTED_CELL = re.compile(r'"([^"]*+(?:""[^"]*+)*+)("?)')
_PLAIN_CELL = re.compile(r"[^\t\n]*")
_LINE_WITHOUT_TAB = re.compile(r"\n[^\t\n]+(?:\n|\Z)")
_SPACES_AFTER_QUOTE = re.compile(r'" +\n')
# Before three digits, a comma may also mark thousands.
_DECIMAL_COMMA = re.compile(r"-?[0-9]{1,15},(?:[0-9]{1,2}|[0-9]{4,})")

Rows = tuple[Sequence[int], list[list[str]]]
"""The line on which each row starts, and its cells."""


def csv_rows(source: TextSource, separator: str, header_line: int = 1) -> Iterator[Rows]:
    """The rows that are not blank, from the header's on, a block at a time."""
    return map(_without_blank_rows, _csv_rows(source, separator, header_line))


def tsv_rows(
    source: TextSource, header_line: int = 1, *, keep_quotes: bool = False
) -> Iterator[Rows]:
    """As `csv_rows`. With `keep_quotes`, only a cell with a tab or line break loses its quotes."""
    return map(_without_blank_rows, _tsv_rows(source, header_line, keep_quotes))


def with_decimal_point(cell: str) -> str:
    """`2,5` as `2.5`. Spreadsheets that part cells by semicolons write numbers so."""
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def blocks_from(source: TextSource, header_line: int) -> Iterator[Block]:
    """The text from the header on, with a notice if anything is above it."""
    above = source.head.split(b"\n", header_line - 1)[:-1]
    if b"".join(above).strip(f' "{SEPARATORS}'.encode()):
        notices.warning(f"{source.name}: left out what is above the header on line {header_line}")
    blocks = source.blocks()
    for name, lines, data in blocks:
        if header_line in lines:
            skipped = header_line - lines.start
            yield Block(name, lines[skipped:], data.split(b"\n", skipped)[-1])
            yield from blocks


def _without_blank_rows(group: Rows) -> Rows:
    lines, rows = group
    if all(rows) and all(map(str.strip, map(itemgetter(0), rows))):
        return group
    kept = [row for row, cells in enumerate(rows) if any(map(str.strip, cells))]
    return [lines[row] for row in kept], [rows[row] for row in kept]


def _csv_rows(source: TextSource, separator: str, header_line: int) -> Iterator[Rows]:
    csv.field_size_limit(max(csv.field_size_limit(), sources.MAX_RECORD_BYTES))
    start, block_end = header_line, 0

    def trimmed(block: Block, text: str) -> Iterator[str]:
        """The reader takes a line at a time, so `start` tells whether a quoted cell is open."""
        for number, line in zip(block.lines, text.split("\n"), strict=False):
            yield _without_spaces_after_row(line, separator, in_quotes=number > start) + "\n"

    def blocks() -> Iterable[Iterable[str]]:
        nonlocal block_end
        size, unfinished_since = 0, 0
        for block in blocks_from(source, header_line):
            size = size if start == unfinished_since else 0
            if size > sources.MAX_RECORD_BYTES:
                raise sources.too_large(source.name, start, "the row", "is a quotation mark open?")
            size, unfinished_since, block_end = size + len(block.data), start, block.lines[-1]
            text = block.text()
            if _SPACES_AFTER_QUOTE.search(text):
                yield trimmed(block, text)
            else:
                yield [line + "\n" for line in text.split("\n")[:-1]]

    reader = csv.reader(
        chain.from_iterable(blocks()), delimiter=separator, skipinitialspace=True, strict=True
    )
    lines, rows, group_end = [], [], 0
    try:
        for cells in reader:
            lines.append(start)
            rows.append(cells)
            start, group_end = header_line + reader.line_num, group_end or block_end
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


def _without_spaces_after_row(line: str, separator: str, *, in_quotes: bool) -> str:
    """The line without spaces after a quotation mark that closes its last cell."""
    bare = line.rstrip(" ")
    if bare == line or not bare.endswith('"'):
        return line
    mark = re.escape(separator)
    quoted_cell = r' *+"(?:[^"]++|"")*+"'
    plain_cell = rf'(?! *+")[^{mark}]*+'
    row = rf"(?:(?:{quoted_cell}|{plain_cell}){mark})*+{quoted_cell}"
    return bare if re.fullmatch(row, f'"{bare}' if in_quotes else bare) else line


def _tsv_rows(source: TextSource, header_line: int, keep_quotes: bool) -> Iterator[Rows]:
    """Most TSV is written without quoting, so a quotation mark need not open a quoted cell."""
    unfinished, line = "", header_line
    for block in blocks_from(source, header_line):
        text = unfinished + block.text()
        # A quotation mark that is not closed within the limit of a record is only a character.
        may_go_on = len(unfinished) <= sources.MAX_RECORD_BYTES
        unfinished = yield from _split_tsv(text, line, may_go_on, keep_quotes)
        source.holding(len(unfinished))
        line = block.lines.stop - unfinished.count("\n")
    yield from _split_tsv(unfinished, line, may_go_on=False, keep_quotes=keep_quotes)


def _split_tsv(
    text: str, line: int, may_go_on: bool, keep_quotes: bool
) -> Generator[Rows, None, str]:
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
                elif row := _quoted_row(text, position, may_go_on, keep_quotes):
                    cells, row_end = row
                else:
                    yield lines, rows
                    return text[position:]
                lines.append(number)
                rows.append(cells)
            position += len(line_text) + 1
        yield lines, rows
    return ""


def _quoted_row(
    text: str, position: int, may_go_on: bool, keep_quotes: bool
) -> tuple[list[str], int] | None:
    cells = []
    while True:
        cell = _QUOTED_CELL.match(text, position)
        if cell and not cell[2] and may_go_on:
            return None
        if cell and cell[2] and text[cell.end()] in "\t\n" and not _spans_rows(cell[1]):
            is_kept = keep_quotes and "\t" not in cell[1] and "\n" not in cell[1]
            cells.append(cell[0] if is_kept else cell[1].replace('""', '"'))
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
