"""Telling from a table's first rows what parts its cells, and where its header is."""

import csv
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from ir_lm.formats.io.sources import opening_lines

SEPARATORS = "\t,;|"
"""The characters that usually part the cells of a row."""
BLANKS = " "
"""As a separator, this stands for any run of white space."""

_ROWS_SAMPLED = 20
"""How many rows are looked at. A title and a few remarks may stand above the header."""
_R_ROWS_SAMPLED = 5
"""Enough to tell a column from a broken row, and few enough to lie whole in the first lines."""


@dataclass(frozen=True)
class Layout:
    """All that the table reader must know of a text file."""

    separator: str
    names: tuple[str, ...] = ()
    header: range = range(0)
    """The header's lines. It has several if a name holds a line break, and none if it is absent."""
    quotes: Literal["strict", "whole cells", "phrases", "text"] = "whole cells"
    """What quotation marks between tabs or blanks do. They may be as `strict` as in CSV, be taken
    off `whole cells`, stay on `phrases` that no spreadsheet wrote, or be only `text`."""
    further_cells: Literal["refused", "joined", "ignored"] = "refused"
    """What becomes of cells beyond the named columns. They are `joined` to the last of those."""
    fewest_cells: int = 2
    """A row may leave out empty last cells, but must have this many."""
    comment: str | None = None
    """What starts a line that is passed over."""

    @property
    def is_csv(self) -> bool:
        """Whether a quotation mark at the start of a cell always opens a quoted one."""
        return self.quotes == "strict" or not self.separator.isspace()


def find_header(
    head: bytes, is_header: Callable[[list[str]], object], separators: str = SEPARATORS
) -> Layout | None:
    """Find the first row near the top whose cells pass for a header, with any of the separators."""
    lines = [line.replace("\r", " ") + "\n" for line in opening_lines(head)]
    for line, text in first_rows(head).items():
        for separator in separators:
            # In a row of TSV, a text such as "id, title, text" is no header.
            if "\t" in text and not separator.isspace():
                continue
            rest = [" ".join(text.split())] if separator == BLANKS else lines[line - 1 :]
            parser = csv.reader(rest, delimiter=separator, skipinitialspace=True)
            cells = [cell.strip() for cell in next(parser, [])]
            is_parted = len(cells) > 1 or set(separators).isdisjoint(text)
            if is_parted and is_header(cells):
                layout = Layout(separator, tuple(cells), range(line, line + parser.line_num))
                below = lines[layout.header.stop - 1 :]
                return _as_r_writes(layout, below) if text.startswith('"') else layout
    return None


def _as_r_writes(layout: Layout, below: list[str]) -> Layout:
    """R quotes all text, also between spaces, and has no name for its column of row numbers."""
    parser = csv.reader(below, delimiter=layout.separator)
    rows = list(islice(filter(None, parser), _R_ROWS_SAMPLED))
    are_wider = all(len(row) == len(layout.names) + 1 and row[0].isdigit() for row in rows)
    if are_wider and any(row[-1].strip() for row in rows) and below[0].startswith('"'):
        layout = replace(layout, names=("", *layout.names))
    return replace(layout, quotes="strict") if layout.separator == BLANKS else layout


def find_separator(rows: Collection[str], separators: str) -> str:
    """Choose the separator of rows without a header. It is a tab if most of them hold one.

    Otherwise it is the one that comes first in most rows, since a text may hold any of them but the
    id before it holds none.
    """
    if sum("\t" in text for text in rows) > len(rows) / 2:
        return "\t"
    any_separator = f"[{re.escape(separators)}]"
    # A space before another separator does not count as one.
    first_separator = re.compile(f"(?! {any_separator}){any_separator}")
    firsts = [found[0] for found in map(first_separator.search, rows) if found]
    return max(separators, key=firsts.count)


def first_rows(head: bytes, comment: str | None = None) -> dict[int, str]:
    """Return the first lines that are neither empty rows nor comments, stripped, by number."""
    rows = (
        (line, text)
        for line, text in enumerate(map(str.strip, opening_lines(head)), 1)
        if text.strip(f' "{SEPARATORS}') and not (comment and text.startswith(comment))
    )
    return dict(islice(rows, _ROWS_SAMPLED))
