"""Rows that pair a query with a document and give them a number: judgements, or a run."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.io.ids import as_id
from ir_lm.formats.io.keys import find_keys, folded
from ir_lm.formats.io.layout import BLANKS, SEPARATORS, Layout, find_layout
from ir_lm.formats.io.sources import TextSource, opening_lines
from ir_lm.formats.io.tables import read_rows, with_decimal_point
from ir_lm.formats.judgements.columns import (
    COMMENT,
    QUERY_COLUMNS,
    Column,
    InputTable,
    Row,
    numbered,
    uncommented,
)
from ir_lm.options import option

ITERATIONS = ("Q0", "0")
"""What TREC's lines have in their second column."""

Columns = Mapping[str, Column | None]
"""The columns that the user picked, by their roles, as in `{"document": "sku"}`."""
Pair = tuple[int | None, str, str, str | None, Any]
"""A row's line, its query, its document, the role of its value if it has one, and the value.

It is a plain tuple, since making a named one takes as long as splitting the line.
"""
UsualNames = Mapping[str, Sequence[Sequence[str]]]
"""For each role, the names that its column may have, in lists from the surest to the vaguest."""

_ID_NAMES: UsualNames = {
    "query": [QUERY_COLUMNS, ("questionid",), ("query", "topic")],
    "document": [
        ("docno",),  # Beside this, PyTerrier has its own number for the document in `docid`.
        ("docid", "corpusid", "documentid", "passageid", "pid", "did"),
        ("docnum", "docnumber", "documentnumber"),
        ("document", "doc"),
    ],
}
_NEVER_IDS = ("", "unnamed:0", "iter", "iteration", "q0", "rank", "tag", "run", "title", "text")


def as_number(value: Any) -> float:
    """A grade or score, or NaN if the value is no number."""
    try:
        return float(value.replace("\N{MINUS SIGN}", "-") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


class PairReader:
    """Finds the query, the document and the value among the columns of a table.

    `value_names` has the roles that the value may play, the preferred one first.
    """

    def __init__(self, value_names: UsualNames, columns: Columns | None) -> None:
        self._value_roles = list(value_names)
        self._names = {**_ID_NAMES, **value_names}
        self.picked = columns or {}
        if not isinstance(self.picked, Mapping) or not set(self.picked) <= set(self._names):
            roles = ", ".join(self._names)
            raise ParameterError(f"{option('columns')} gives a column to any of {roles}")

    def layout(self, head: bytes) -> Layout | None:
        """How a text file is laid out, or None if it is just words, as trec_eval reads them."""
        lines = [line.strip() for line in opening_lines(head)]
        lines = [line for line in lines if line.strip(SEPARATORS) and not line.startswith(COMMENT)]
        first = lines[0] if lines else ""
        words = first.split()
        is_from_spreadsheet = "\t" in first and b'""' in head
        # In TREC's own lines, an id may hold any mark, or be `query`.
        if len(words) >= 4 and words[1] in ITERATIONS and not is_from_spreadsheet:
            return None
        layout = find_layout(head, lambda cells: self._is_header(cells, first), SEPARATORS + BLANKS)
        if layout.names:
            return layout
        layout = find_layout("\n".join(lines).encode(), lambda _: False, SEPARATORS + BLANKS)
        is_quoted = '"' in first or is_from_spreadsheet
        return None if layout.separator.isspace() and not is_quoted else layout

    def _is_header(self, cells: list[str], first_row: str) -> bool:
        # A comment is the header only if it fits the rows.
        if cells[0].startswith(COMMENT) and len(cells) != len(re.split(r"[\s,;|]+", first_row)):
            return False
        picked = [column for column in self.picked.values() if isinstance(column, str)]
        known = find_keys(cells, [*_all_names(_ID_NAMES), *picked])
        ids = [cell for cell in cells if cell in known or folded(cell).endswith("id")]
        return bool(known) and len(ids) > 1 and not any(map(str.isdigit, cells))

    def pairs(self, table: InputTable) -> Iterator[Pair]:
        """The pairs of a table, or of records of the form `{query: {document: value}}`."""
        name = table.source
        first, table = peeked(table)
        # Lists under the usual names are a table's columns, and not each query's documents.
        nested = dict if find_keys(table.names, _all_names(_ID_NAMES)) else (dict, list)
        if table.are_records and all(isinstance(cell, nested) for cell in first):
            for line, cells in table.rows:
                record = zip(table.names, cells, strict=True)
                yield from nested_pairs(record, self._value_roles[0], name, line)
            return
        query, document, role, value = self._positions(table)
        needed = max(query, document, value) + 1
        width = len(table.names)
        is_from_sheet = table.separator in (";", "\t")
        rows = _with_decimal_points(table.rows, value) if is_from_sheet and role else table.rows
        for line, cells in rows:
            if len(cells) != width and (len(cells) < needed or any(cells[width:])):
                raise InputError.at(name, line, f"has {len(cells)} columns, but needs {width}")
            ids = cells[query], cells[document]
            if not (table.separator and all(ids)):
                ids = as_id(ids[0], name, line), as_id(ids[1], name, line)
            yield line, ids[0], ids[1], role, cells[value]

    def _positions(self, table: InputTable) -> tuple[int, int, str | None, int]:
        """Where the query and the document are, the role of the value, and where that is."""
        found = {role: self._column(table, role) for role in _ID_NAMES}
        roles = [role for role in self._value_roles if role in self.picked] or self._value_roles
        role = next((role for role in roles if self._column(table, role)), None)
        # Two columns need no value. A third that is not known may be one, and must not be ignored.
        if role or (roles[0] not in self.picked and len(list(filter(None, table.names))) > 2):
            found[role or roles[0]] = self._column(table, role or roles[0])
        if not found["document"]:
            # A column such as `id` or `product_id` will do, if no other could be the document.
            known = find_keys(table.names, [*_all_names(self._names), *_NEVER_IDS])
            others = [name for name in table.names if name not in (*found.values(), *known)]
            if len(others) == 1 and folded(others[0]).endswith("id"):
                found["document"] = others[0]
        missing = [role for role, name in found.items() if not name]
        if missing:
            problem = f"it is not clear which column is the {' and which the '.join(missing)}"
            raise table.refusal(problem, option("columns", dict.fromkeys(missing, "NAME")))
        positions = [table.names.index(name) for name in found.values()]
        if len(set(positions)) < len(positions):
            raise table.refusal("one column cannot play two roles", option("columns"))
        return positions[0], positions[1], role, positions[-1]

    def _column(self, table: InputTable, role: str) -> str | None:
        spelt_option = option("columns", {role: "NAME"})
        if role not in self.picked:
            return table.usual(self._names[role], spelt_option)
        column = self.picked[role]
        return None if column is None else table.chosen(column, spelt_option)


def nested_pairs(
    by_query: Iterable[tuple[object, object]], role: str, source: str, line: int | None = None
) -> Iterator[Pair]:
    """The pairs of each query's `{document: value}`, or of its relevant documents."""
    for key, values in by_query:
        query = as_id(key, source, line)
        # What has scores is a run, given in the place of the judgements.
        if isinstance(values, str) or not isinstance(values, Iterable) or hasattr(values, "scores"):
            problem = f"query {key} needs a dict of {role}s or a list of relevant ids"
            raise InputError.at(
                source, line, f"{problem}; the run comes first, then the judgements"
            )
        items = values.items() if isinstance(values, Mapping) else zip(values, repeat(None))
        given_role = role if isinstance(values, Mapping) else None
        for document, value in items:
            yield line, query, as_id(document, source, line), given_role, value


def _all_names(usual: UsualNames) -> list[str]:
    return [name for choices in usual.values() for names in choices for name in names]


def peeked(table: InputTable) -> tuple[Sequence[Any], InputTable]:
    """The cells of the first row, if there is one, and the table with every row still to come."""
    rows = iter(table.rows)
    for first in rows:
        return first[1], table._replace(rows=chain([first], rows))
    return [], table


def text_table(source: TextSource, layout: Layout | None) -> InputTable:
    """The rows of a text file, without comments, and without blanks round their cells."""
    rows = (
        uncommented(read_rows(source, layout), layout, source.name)
        if layout
        else word_rows(source.lines())
    )
    layout = layout or Layout(BLANKS)
    first, table = peeked(InputTable(source.name, layout.names, rows, layout.separator))
    return table._replace(names=layout.names or numbered(len(first)))


def word_rows(lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
    """The words of each line that is no comment. Between two tabs, an id may hold a space."""
    for number, line in lines:
        words = line.split()
        if not words or words[0].startswith(COMMENT):
            continue
        if " " in line and "\t" in line:
            cells = [cell.strip() for cell in line.strip().split("\t")]
            has_spaced_id = len(cells) > 2 and all(cells) and " " not in cells[0] + cells[-1]
            if has_spaced_id and (cells[1] in ITERATIONS or words[1] not in ITERATIONS):
                words = cells
        yield number, words


def _with_decimal_points(rows: Iterable[Row], column: int) -> Iterator[Row]:
    """Read `2,5` as 2.5 and, once a cell like that has shown what a comma means, `2,125` too."""
    has_decimal_commas = False
    for line, cells in rows:
        if column < len(cells) and "," in cells[column]:
            has_decimal_commas |= with_decimal_point(cells[column]) != cells[column]
            if has_decimal_commas:
                cells = [*cells[:column], cells[column].replace(",", "."), *cells[column + 1 :]]
        yield line, cells
