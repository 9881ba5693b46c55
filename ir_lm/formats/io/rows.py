"""Splitting CSV and TSV into rows of cells, for documents, topics, judgements and runs alike."""

import csv
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter

from ir_lm.errors import InputError, notices
from ir_lm.formats.io import sources
from ir_lm.formats.io.sources import LineBlock, TextSource

SEPARATORS = "\t,;|"
"""The characters that may part the cells of a row."""

# Its groups are the content, and the closing quotation mark if there is one.
_QUOTED_CELL = re.compile(r'"([^"]*+(?:""[^"]*+)*+)("?)')
_PLAIN_CELL = re.compile(r"[^\t\n]*")
_LINE_WITHOUT_TAB = re.compile(r"\n[^\t\n]+(?:\n|\Z)")
_SPACES_AFTER_QUOTE = re.compile(r'" +\n')
# Before three digits, a comma may also mark thousands.
_DECIMAL_COMMA = re.compile(r"-?[0-9]{1,15},(?:[0-9]{1,2}|[0-9]{4,})")

Rows = tuple[Sequence[int], list[list[str]]]
"""The line on which each row starts, and its cells."""


def csv_rows(source: TextSource, separator: str, header_line: int = 1) -> Iterator[Rows]:
    """Read the rows that are not blank, from the header's on, a block at a time."""
    return map(_without_blank_rows, _CsvSplitter(source, separator, header_line).rows())


def tsv_rows(
    source: TextSource, header_line: int = 1, *, keep_quotes: bool = False
) -> Iterator[Rows]:
    """Read rows as `csv_rows` does, from a file in which quoting is optional.

    With `keep_quotes`, only a cell that holds a tab or a line break loses its quotation marks.
    """
    return map(_without_blank_rows, _tsv_rows(source, header_line, keep_quotes))


def with_decimal_point(cell: str) -> str:
    """Turn `2,5` into `2.5`. Spreadsheets that part cells by semicolons write numbers so."""
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def blocks_from(source: TextSource, header_line: int) -> Iterator[LineBlock]:
    """Read the text from the header on, with a notice if anything is above it."""
    above = source.head.split(b"\n", header_line - 1)[:-1]
    if b"".join(above).strip(f' "{SEPARATORS}'.encode()):
        notices.warning(f"{source.name}: left out what is above the header on line {header_line}")
    blocks = source.blocks()
    for name, lines, data in blocks:
        if header_line in lines:
            skipped = header_line - lines.start
            yield LineBlock(name, lines[skipped:], data.split(b"\n", skipped)[-1])
            break
    yield from blocks


def _without_blank_rows(group: Rows) -> Rows:
    lines, rows = group
    # Nearly always, every first cell is filled, which is quick to see.
    if all(rows) and all(map(str.strip, map(itemgetter(0), rows))):
        return group
    kept = [row for row, cells in enumerate(rows) if any(map(str.strip, cells))]
    return [lines[row] for row in kept], [rows[row] for row in kept]


class _CsvSplitter:
    """Feeds lines to Python's CSV parser, and keeps track of the line on which each row starts."""

    def __init__(self, source: TextSource, separator: str, header_line: int) -> None:
        self._source = source
        self._separator = separator
        self._header_line = header_line
        self._row_start = header_line  # The first line of the row that is being parsed.
        self._block_end = 0  # The last line of the block that is being fed.

    def rows(self) -> Iterator[Rows]:
        """The rows, in groups that end where a block does, or just after."""
        csv.field_size_limit(max(csv.field_size_limit(), sources.MAX_RECORD_BYTES))
        parser = csv.reader(
            chain.from_iterable(self._lines_by_block()),
            delimiter=self._separator,
            skipinitialspace=True,
            strict=True,
        )
        lines: list[int] = []
        rows: list[list[str]] = []
        group_end = 0
        try:
            for cells in parser:
                lines.append(self._row_start)
                rows.append(cells)
                self._row_start = self._header_line + parser.line_num
                group_end = group_end or self._block_end
                if self._row_start > group_end:
                    yield lines, rows
                    lines = []
                    rows = []
                    group_end = 0
        except csv.Error as error:
            cause = str(error).partition(" - ")[0]  # What follows is advice for programmers.
            raise InputError.at(
                self._source.name,
                self._row_start,
                f"the row is not valid CSV ({cause}); put quotation marks"
                " around the whole cell, and double those inside it",
            ) from None
        yield lines, rows

    def _lines_by_block(self) -> Iterator[Iterable[str]]:
        """The lines of each block. It stops a row that goes on for too many blocks."""
        open_row = 0
        bytes_fed = 0  # Since the parser last finished a row.
        for block in blocks_from(self._source, self._header_line):
            if self._row_start != open_row:
                open_row = self._row_start
                bytes_fed = 0
            if bytes_fed > sources.MAX_RECORD_BYTES:
                remedy = "is a quotation mark open?"
                raise sources.too_large(self._source.name, open_row, "the row", remedy)
            bytes_fed += len(block.data)
            self._block_end = block.lines[-1]
            text = block.text()
            if _SPACES_AFTER_QUOTE.search(text):
                yield self._trimmed_lines(block.lines, text)
            else:
                yield [line + "\n" for line in text.split("\n")[:-1]]

    def _trimmed_lines(self, numbers: range, text: str) -> Iterator[str]:
        """The lines without spaces after a quoted last cell, which the parser would refuse."""
        for number, line in zip(numbers, text.split("\n"), strict=False):
            # The parser takes a line at a time, so a row from an earlier line is still open.
            in_quotes = number > self._row_start
            yield _without_spaces_after_row(line, self._separator, in_quotes=in_quotes) + "\n"


def _without_spaces_after_row(line: str, separator: str, *, in_quotes: bool) -> str:
    """The line without spaces after a quotation mark that closes its last cell."""
    bare = line.rstrip(" ")
    if bare == line or not bare.endswith('"'):
        return line
    mark = re.escape(separator)
    quoted_cell = r' *+"(?:[^"]++|"")*+"'
    plain_cell = rf'(?! *+")[^{mark}]*+'
    row_with_quoted_end = rf"(?:(?:{quoted_cell}|{plain_cell}){mark})*+{quoted_cell}"
    as_whole_row = f'"{bare}' if in_quotes else bare
    return bare if re.fullmatch(row_with_quoted_end, as_whole_row) else line


def _tsv_rows(source: TextSource, header_line: int, keep_quotes: bool) -> Iterator[Rows]:
    """Most TSV is written without quoting, so a quotation mark need not open a quoted cell."""
    unfinished = ""
    line = header_line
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
    """Yield rows, and return the text of a last one whose quoted cell may close later."""
    position = 0
    quoted_row_end = 0  # Lines before this position belong to a row that is already split.
    while position < len(text):
        # After an open quotation mark the text can be many blocks long, so take it in parts.
        end = text.index("\n", min(position + 2 * sources.BLOCK_BYTES, len(text) - 1))
        line_texts = text[position:end].split("\n")
        numbers = range(line, line + len(line_texts))
        line = numbers.stop
        if position >= quoted_row_end and text.find('"', position, end) < 0:
            yield numbers, [line_text.split("\t") for line_text in line_texts]
            position = end + 1
            continue
        lines: list[int] = []
        rows: list[list[str]] = []
        for number, line_text in zip(numbers, line_texts, strict=True):
            if position >= quoted_row_end:
                if '"' in line_text and (line_text[0] == '"' or '\t"' in line_text):
                    row = _quoted_row(text, position, may_go_on, keep_quotes)
                    if row is None:
                        yield lines, rows
                        return text[position:]
                    cells, quoted_row_end = row
                else:
                    cells = line_text.split("\t")
                lines.append(number)
                rows.append(cells)
            position += len(line_text) + 1
        yield lines, rows
    return ""


def _quoted_row(
    text: str, position: int, may_go_on: bool, keep_quotes: bool
) -> tuple[list[str], int] | None:
    """The cells of the row at a position, and its end. None if only more text can decide."""
    cells = []
    while True:
        cell = _QUOTED_CELL.match(text, position)
        is_closed = cell is not None and cell[2] == '"'
        if cell and not is_closed and may_go_on:
            return None
        if cell and is_closed and text[cell.end()] in "\t\n" and not _spans_rows(cell[1]):
            content = cell[1]
            is_kept = keep_quotes and "\t" not in content and "\n" not in content
            cells.append(cell[0] if is_kept else content.replace('""', '"'))
        else:
            cell = _PLAIN_CELL.match(text, position)
            assert cell  # The pattern matches an empty cell too.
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
