"""Rows that pair a query with a document and give them a number: judgements, or a run."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.io.columns import Column, InputTable, UsualNames, all_names, numbered
from ir_lm.formats.io.ids import as_id, as_ids
from ir_lm.formats.io.keys import find_keys, folded
from ir_lm.formats.io.layout import (
    BLANKS,
    SEPARATORS,
    Layout,
    find_header,
    find_separator,
    first_rows,
)
from ir_lm.formats.io.sources import TextSource
from ir_lm.formats.io.splitting import ITERATIONS, Row
from ir_lm.formats.io.tables import UNNAMED, first_row, with_decimal_point
from ir_lm.formats.judgements.inputs import (
    COMMENT,
    QUERY_COLUMNS,
    open_tables,
    text_tables,
    trimmed_cells,
)
from ir_lm.messages import shown
from ir_lm.options import option
from ir_lm.records import Origin

Picks = Mapping[str, Column | None]
"""The columns that the user picked, by their roles, as in `{"document": "sku"}`."""

_ID_NAMES: dict[str, UsualNames] = {
    "query": [QUERY_COLUMNS, ("questionid",), ("query", "topic")],
    "document": [
        ("docno",),  # Beside this, PyTerrier has its own number for the document in `docid`.
        ("docid", "corpusid", "documentid", "passageid", "pid", "did"),
        ("docnum", "docnumber", "documentnumber"),
        ("document", "doc"),
    ],
}
_ANY_ID_NAME = all_names(_ID_NAMES.values())
_NEVER_IDS = ("", "unnamed:0", "iter", "iteration", "q0", "rank", "tag", "run", "title", "text")


class PairFormat(NamedTuple):
    """What judgements and runs each declare of themselves."""

    name: str
    """What messages call them if they have no file."""
    values: Mapping[str, UsualNames]
    """The roles that the number may play, the preferred one first."""
    listed_value: int | None
    """The number of a document that is only listed, as in `{query: [document]}`."""
    without_header: Callable[[TextSource, Layout, Row], Iterable[InputTable]]
    """Reads text whose first row must show its format, and names the columns by their roles."""


def as_number(value: Any) -> float:
    """A grade or score, or NaN if the value is no number."""
    try:
        return float(value.replace("\N{MINUS SIGN}", "-") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


class PairReader:
    """Reads tables with the columns `query`, `document` and perhaps the number's role."""

    def __init__(self, format: PairFormat, picks: Picks | None) -> None:
        self._format = format
        self._usual = {**_ID_NAMES, **format.values}
        self._picks = picks or {}
        if not isinstance(self._picks, Mapping) or not set(self._picks) <= set(self._usual):
            roles = ", ".join(self._usual)
            raise ParameterError(f"{option('columns')} gives a column to any of {roles}")
        self._roles_by_names: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._has_decimal_commas = False

    def read(self, given: object, encoding: str) -> Iterator[InputTable]:
        """The pairs of a file, a DataFrame or records."""
        usual_names = ("qid", "docno", next(iter(self._format.values)))
        with open_tables(given, encoding, self._format.name, usual_names) as tables:
            if isinstance(tables, TextSource):
                tables = self._from_text(tables)
            yield from map(self._by_role, tables)

    def nested(self, by_query: Iterable[tuple[object, Any]], source: str) -> InputTable:
        """The pairs of each query's `{document: number}`, or of its list of documents."""
        role = next(iter(self._format.values))
        queries: list[str] = []
        documents: list[Any] = []
        values: list[Any] = []
        for key, given in by_query:
            # What has scores is a run, given in the place of the judgements.
            is_run = hasattr(given, "scores")
            if is_run or isinstance(given, str) or not isinstance(given, Iterable):
                problem = f"query {key} needs a dict of {role}s or a list of relevant ids"
                cure = "the run comes first, then the judgements"
                raise InputError.at(source, None, f"{problem}; {cure}")
            refuse_series_of_numbers(given, source)
            documents += list(given)
            count = len(documents) - len(queries)
            queries += [as_id(key, source)] * count
            listed_values = [self._format.listed_value] * count
            values += given.values() if isinstance(given, Mapping) else listed_values
        origin = Origin(source)
        columns = {"query": queries, "document": as_ids(documents, origin), role: values}
        return InputTable(columns, len(queries), origin)

    def _from_text(self, source: TextSource) -> Iterable[InputTable]:
        layout = self._layout(source.head)
        if layout.header:
            return text_tables(source, layout)
        line, cells = first_row(source, layout) or (1, [])
        cells = trimmed_cells(cells)
        layout = replace(layout, names=numbered(max(len(cells), 2)))
        if self._picks or not cells:
            return text_tables(source, layout)
        return self._format.without_header(source, layout, (line, cells))

    def _layout(self, head: bytes) -> Layout:
        rows = first_rows(head, COMMENT).values()
        first = next(iter(rows), "")
        words = first.split()
        is_from_spreadsheet = "\t" in first and b'""' in head
        only_words = Layout(BLANKS, quotes="text", comment=COMMENT)
        # In TREC's own lines, an id may hold any mark, or be `query`.
        if len(words) >= 4 and words[1] in ITERATIONS and not is_from_spreadsheet:
            return only_words
        layout = find_header(head, lambda cells: self._is_header(cells, first), SEPARATORS + BLANKS)
        layout = layout or Layout(find_separator(rows, SEPARATORS + BLANKS))
        is_more = layout.header or layout.is_csv or '"' in first or is_from_spreadsheet
        return replace(layout, comment=COMMENT) if is_more else only_words

    def _is_header(self, cells: list[str], first_line: str) -> bool:
        # A comment is the header only if it fits the rows.
        if cells[0].startswith(COMMENT) and len(cells) != len(re.split(r"[\s,;|]+", first_line)):
            return False
        picked = [column for column in self._picks.values() if isinstance(column, str)]
        known = find_keys(cells, [*_ANY_ID_NAME, *picked])
        ids = [cell for cell in cells if cell in known or folded(cell).endswith("id")]
        return bool(known) and len(ids) > 1 and not any(map(str.isdigit, cells))

    def _by_role(self, table: InputTable) -> InputTable:
        """The columns that matter, under their roles, with valid ids and decimal points."""
        if table.are_records and _is_nested(table):
            by_query = ((key, row) for key, rows in table.columns.items() for row in rows)
            return self.nested(by_query, table.origin.describe(0))
        names = tuple(table.columns)
        if names not in self._roles_by_names:
            self._roles_by_names[names] = self._roles(table)
            self._check_same_number(table)
        columns = {}
        for role, name in self._roles_by_names[names].items():
            cells = table.columns[name]
            if role in _ID_NAMES and table.separator != BLANKS:  # Any word is an id.
                cells = table.ids(name)
            elif role not in _ID_NAMES and table.separator in (";", "\t"):
                cells = self._with_decimal_points(cells)
            columns[role] = cells
        return replace(table, columns=columns)

    def _roles(self, table: InputTable) -> dict[str, Any]:
        """The name of the column that plays each role."""
        found = {role: self._find(table, role) for role in _ID_NAMES}
        roles = list(self._format.values)
        picked = [role for role in roles if self._picks.get(role) is not None]
        role = next((role for role in picked or roles if self._find(table, role) is not None), None)
        named = [name for name in table.columns if not _is_padding(table, name)]
        # Two columns need no number. A third that is not known may be one, and must not be ignored.
        if role or (roles[0] not in self._picks and len(named) > 2):
            found[role or roles[0]] = self._find(table, role or roles[0])
        if found["document"] is None:
            # A column such as `id` or `product_id` will do, if no other could be the document.
            known = find_keys(named, [*all_names(self._usual.values()), *_NEVER_IDS])
            others = [name for name in named if name not in (*found.values(), *known)]
            if len(others) == 1 and folded(others[0]).endswith("id"):
                found["document"] = others[0]
        missing = [role for role, name in found.items() if name is None]
        if missing:
            problem = f"it is not clear which column is the {' and which the '.join(missing)}"
            raise table.refusal(problem, option("columns", dict.fromkeys(missing, "NAME")))
        if len(set(found.values())) < len(found):
            raise table.refusal("one column cannot play two roles", option("columns"))
        return found

    def _check_same_number(self, table: InputTable) -> None:
        """A record that leaves out its number must not pass for relevant, or use another one."""
        first_roles = next(iter(self._roles_by_names.values()))
        roles = self._roles_by_names[tuple(table.columns)]
        for role in self._format.values:
            name = first_roles.get(role)
            if name != roles.get(role):
                key = shown(name if name not in (None, *table.columns) else roles.get(role))
                cure = "give every record the same keys"
                raise table.origin.error(0, f"only some records have {key}; {cure}")

    def _find(self, table: InputTable, role: str) -> Any:
        usual = () if role in self._picks else self._usual[role]
        return table.find(usual, option("columns", {role: "NAME"}), self._picks.get(role))

    def _with_decimal_points(self, cells: list[str]) -> list[str]:
        """Read `2,5` as 2.5 and, once such a cell has shown what a comma means, `2,125` too."""
        self._has_decimal_commas |= any(
            with_decimal_point(cell) != cell for cell in cells if "," in cell
        )
        return [cell.replace(",", ".") for cell in cells] if self._has_decimal_commas else cells


def _is_padding(table: InputTable, name: Any) -> bool:
    """Whether a column has no name, and is empty or comes first, as the numbers of rows do."""
    is_first = name == f"{UNNAMED}1"
    return str(name).startswith(UNNAMED) and (is_first or not any(table.columns[name]))


def refuse_series_of_numbers(given: Any, source: str) -> None:
    """Stop at one query's pandas Series, if its numbers could be ids, or grades or scores."""
    if hasattr(given, "hasnans") and hasattr(given, "iloc") and given.dtype.kind in "biuf":
        cure = "give .to_dict() if its index holds the ids, or .tolist() if its values are the ids"
        raise InputError.at(source, None, f"a Series of numbers can be read in two ways; {cure}")


def _is_nested(table: InputTable) -> bool:
    """Whether records are of the form `{query: {document: number}}` or `{query: [document]}`."""
    firsts = [values[0] for values in table.columns.values()]
    if not all(isinstance(value, dict | list) for value in firsts):
        return False
    # Lists under the usual names are a table's columns, and not each query's documents.
    has_lists = any(isinstance(value, list) for value in firsts)
    return not (has_lists and find_keys(table.columns, _ANY_ID_NAME))
