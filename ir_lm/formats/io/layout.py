"""Telling from a table's first rows what parts its cells, and where its header is."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from ir_lm.formats.io.sources import opening_lines

SEPARATORS = "\t,;|"
"""The characters that usually part the cells of a row."""
BLANKS = " "
"""As a separator, this stands for any run of white space."""

_ROWS_SAMPLED = 20
"""How many rows are looked at. A title and a few remarks may stand above the header."""


@dataclass(frozen=True)
class Layout:
    """What parts a table's cells, and what its columns are called."""

    separator: str
    header_line: int = 0
    """The line on which the header starts, or 0 if there is none."""
    names: tuple[str, ...] = ()
    header_height: int = 1
    """The header's lines, of which it has several if a name holds a line break."""
    last_takes_rest: bool = False
    """Whether any cells beyond the named columns belong to the last of them."""
    always_quoted: bool = False
    """Whether a table with tabs is known to be quoted as strictly as CSV."""

    @property
    def is_csv(self) -> bool:
        """Whether a quotation mark at the start of a cell always opens a quoted one."""
        return self.always_quoted or not self.separator.isspace()


def find_layout(
    head: bytes, is_header: Callable[[list[str]], object], separators: str = SEPARATORS
) -> Layout:
    """Find the first row near the top whose cells pass for a header, with any of the separators.

    Without one, the separator is a tab if most rows hold one. Otherwise it is the one that comes
    first in most rows, since a text may hold any of them but the id before it holds none.
    """
    lines = [line.replace("\r", " ") + "\n" for line in opening_lines(head)]
    rows = first_rows(head)
    for line, text in rows.items():
        for separator in separators:
            # In a row of TSV, a text such as "id, title, text" is no header.
            if "\t" in text and not separator.isspace():
                continue
            rest = [" ".join(text.split())] if separator == BLANKS else lines[line - 1 :]
            parser = csv.reader(rest, delimiter=separator, skipinitialspace=True)
            cells = [cell.strip() for cell in next(parser, [])]
            is_parted = len(cells) > 1 or set(separators).isdisjoint(text)
            if is_parted and is_header(cells):
                return Layout(separator, line, tuple(cells), parser.line_num)
    if "\t" in separators and sum("\t" in text for text in rows.values()) > len(rows) / 2:
        return Layout("\t")
    any_separator = f"[{re.escape(separators)}]"
    # A space before another separator does not count as one.
    first_separator = re.compile(f"(?! {any_separator}){any_separator}")
    firsts = [found[0] for found in map(first_separator.search, rows.values()) if found]
    return Layout(max(separators, key=firsts.count))


def first_rows(head: bytes) -> dict[int, str]:
    """Return the first lines that are not empty rows, stripped, by their numbers."""
    numbered = enumerate(map(str.strip, opening_lines(head)), 1)
    filled = ((line, text) for line, text in numbered if text.strip(f' "{SEPARATORS}'))
    return dict(islice(filled, _ROWS_SAMPLED))
