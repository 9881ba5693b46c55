"""Telling from a table's first rows what parts its cells, and whether it has a header."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ir_lm.formats.documents.keys import KeyRules, folded
from ir_lm.formats.documents.values import warn_once
from ir_lm.formats.io.sources import HEAD_BYTES, opening_lines
from ir_lm.messages import listed, shown
from ir_lm.options import option
from ir_lm.records import Origin

# The likeliest comes first.
CSV_SEPARATORS = ",;\t|"
TSV_SEPARATORS = "\t,;|"

_ROWS_SAMPLED = 20
"""How many rows are looked at. A title and a few remarks may stand above the header."""
_ANY_SEPARATOR = re.compile(f"[{CSV_SEPARATORS}]")
_ID_AND_TAB = re.compile(rb"[^\s][^\t]{0,255}\t")
_USUAL_NAMES = """
    answer article author category code comment date description document file filename key label
    link message name number question review sentence sku subject summary topic tweet url value
"""
_USUAL_COLUMNS = frozenset(_USUAL_NAMES.split())
"""Words that head a column far more often than they are a whole id or text."""
_COLUMN_NAME = re.compile(r"(?:[^\W\d]{1,30}+[ .-]?){0,3}")
"""Up to three words without digits."""
_MOST_SPACES_IN_ID = 2


@dataclass(frozen=True)
class HeaderRow:
    """Where a table's header is, and what parts its cells."""

    separator: str
    line: int
    complete: bool
    """Whether it names both an id and a text."""


def evident_separator(head: bytes, rules: KeyRules) -> str | None:
    """Find the separator of a file that only its rows show to be a table. None if it is not one."""
    header = find_header(head, rules, CSV_SEPARATORS)
    if header and header.complete:
        return header.separator
    return "\t" if has_tab_rows(head) else None


def has_tab_rows(head: bytes) -> bool:
    """Whether most of the first lines start with something short, like an id, and a tab."""
    first_lines = head[:HEAD_BYTES].split(b"\n")[: 1 + _ROWS_SAMPLED]
    lines = [line for line in first_lines if line.strip()]
    rows = [line for line in lines if _ID_AND_TAB.match(line)]
    return len(rows) > len(lines) / 2


def find_header(head: bytes, rules: KeyRules, separators: str) -> HeaderRow | None:
    """Find the first row that names an id and a text column, or else a top row that names one."""
    if rules.options.columns:
        return None
    incomplete = None
    for row, (line, text) in enumerate(_first_lines(head)):
        is_top = row == 0
        is_one_column = is_top and set(separators).isdisjoint(text)
        candidates = "\t" if "\t" in text.strip() else separators
        for separator in candidates:
            cells = _cells(text, separator)
            has_id = rules.id_key(cells) is not None
            has_text = bool(rules.text_keys(cells))
            if has_text and (has_id or rules.options.numbered):
                if len(cells) > 1 or is_one_column:
                    return HeaderRow(separator, line, complete=True)
            elif is_top and incomplete is None and (has_text or (has_id and len(cells) > 1)):
                incomplete = HeaderRow(separator, line, complete=False)
    return incomplete


def likeliest_separator(head: bytes) -> str:
    """Find the separator that comes first in most rows. An id holds none, though text may."""
    matches = [_ANY_SEPARATOR.search(text) for _, text in _first_lines(head)]
    first_separators = [match[0] for match in matches if match]
    return max(CSV_SEPARATORS, key=first_separators.count)


def _first_lines(head: bytes) -> Iterator[tuple[int, str]]:
    """The first lines that are not empty rows, with their numbers."""
    numbered = enumerate(opening_lines(head), 1)
    filled = ((line, text) for line, text in numbered if text.strip(f" {CSV_SEPARATORS}"))
    return islice(filled, _ROWS_SAMPLED)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.replace("\r", " ")], delimiter=separator, skipinitialspace=True))


def check_has_no_header(
    rows: list[list[str]], origin: Origin, separator: str, rules: KeyRules
) -> None:
    """Before rows are read as an id and a text each, stop or warn if they look like more."""
    rows = rows[:_ROWS_SAMPLED]
    first = rows[0]
    pick_columns = f"pick columns with {option('id_field')} and {option('text_fields')}"
    if rules.options.id_field or rules.options.text_fields:
        problem = f"found no header with the names given; the first row is {listed(first)}"
    elif _starts_with_unfamiliar_header(rows):
        problem = (
            f"the first row ({listed(first)}) looks like a header with unfamiliar names;"
            f" if it is one, {pick_columns}"
        )
    elif all(map(_starts_with_text, rows)):
        problem = f"the first cell ({shown(first[0])}) looks like text, not an id"
    else:
        if _might_be_header(first, separator):
            message = (
                f"{origin.describe(0)}: took this row for a document with the id {shown(first[0])};"
                f" if it is a header, {pick_columns}"
            )
            warn_once(rules.findings.warned, "header", message)
        return
    raise origin.error(
        0,
        f"{problem}; name the columns of a table that has no header with {option('columns')},"
        f" as in {option('columns', ['id', 'text'])}",
    )


def _could_be_names(cells: list[str]) -> bool:
    return all(_COLUMN_NAME.fullmatch(cell.strip()) for cell in cells)


def _starts_with_unfamiliar_header(rows: list[list[str]]) -> bool:
    first, *rest = rows
    if not rest or not _could_be_names(first):
        return False
    has_usual_name = not _USUAL_COLUMNS.isdisjoint(map(folded, first))
    other_ids_have_digits = all(re.search(r"\d", cells[0]) for cells in rest)
    return has_usual_name or other_ids_have_digits


def _starts_with_text(cells: list[str]) -> bool:
    return cells[0].strip().count(" ") > _MOST_SPACES_IN_ID and len(cells[0]) > len(cells[1])


def _might_be_header(cells: list[str], separator: str) -> bool:
    """TSV often has no header, but CSV nearly always has, unless a row is a number and a text."""
    if _could_be_names(cells):
        return True
    # Two numbers may be a header: pandas calls unnamed columns 0, 1 and so on.
    is_numbered_text = cells[0].strip().isdigit() and not cells[1].strip().isdigit()
    return separator != "\t" and not is_numbered_text
