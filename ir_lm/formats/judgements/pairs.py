"""Rows that pair a query with a document and give them a number: judgements, or a run."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ir_lm.errors import InputError, ParameterError, place
from ir_lm.formats.io.columns import (
    Column,
    InputTable,
    UsualNames,
    all_names,
    counts_from,
    is_pandas_header,
    numbered,
)
from ir_lm.formats.io.ids import as_ids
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
    ANY_ID_NAME,
    COMMENT,
    ID_NAMES,
    PANDAS_HEADER,
    open_tables,
    text_tables,
    trimmed_cells,
)
from ir_lm.formats.judgements.pair_records import a_row_each, is_nested, nested_pairs
from ir_lm.messages import shown
from ir_lm.options import option

Picks = Mapping[str, Column | None]
"""The columns that the user picked, by their roles, as in `{"document": "sku"}`."""

_NEVER_IDS = ("", "unnamed:0", "iter", "iteration", "q0", "rank", "tag", "run", "title", "text")
_RIVALS = {
    "query": ("id", "searchid", "requestid"),
    "document": ("id", "productid", "itemid", "articleid", "chunkid", "pageid", "paperid"),
}
"""Beside one of these, a column that is called `query` or `document` may hold the text."""
_ENOUGH_ROWS = 3
"""Fewer rows than this may count up from 0 by chance."""
_CELL_BREAK = re.compile(r"[\s,;|]+")
_NTCIR_REMARK = "<SYSDESC>"
"""What starts the first line of NTCIR's runs, which describes the system."""


class PairFormat(NamedTuple):
    """What judgements and runs each declare of themselves."""

    name: str
    """What messages call them if they have no file."""
    values: Mapping[str, UsualNames]
    """The roles that the number may play, the preferred one first."""
    listed_values: Callable[[int], Iterable[int]]
    """The numbers of so many documents that are only listed, as in `{query: [document]}`."""
    without_header: Callable[[TextSource, Layout, Row], Iterable[InputTable]]
    """Reads text whose first row must show its format, and names the columns by their roles."""
    check_choice: Callable[[InputTable, Mapping[str, Any]], None]
    """Refuses the number's column, if it was found by its name and another puts it in doubt."""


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
        self._usual = {**ID_NAMES, **format.values}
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
        return nested_pairs(by_query, role, self._format.listed_values, source)

    def _from_text(self, source: TextSource) -> Iterable[InputTable]:
        layout = self._layout(source.head)
        if layout.header:
            return text_tables(source, layout)
        line, cells = first_row(source, layout) or (1, [])
        cells = trimmed_cells(cells)
        layout = replace(layout, names=numbered(max(len(cells), 2)))
        if self._picks or not cells:
            return text_tables(source, layout)
        _refuse_numbering(cells, source.head, place(source.name, line))
        return self._format.without_header(source, layout, (line, cells))

    def _layout(self, head: bytes) -> Layout:
        comment = _NTCIR_REMARK if head.startswith(_NTCIR_REMARK.encode()) else COMMENT
        rows = first_rows(head, comment).values()
        first = next(iter(rows), "")
        words = first.split()
        is_from_spreadsheet = "\t" in first and b'""' in head
        only_words = Layout(BLANKS, quotes="text", comment=comment)
        # In TREC's own lines, an id may hold any mark, or be `query`.
        is_trec = len(words) >= 4 and words[1] in ITERATIONS and not words[3].isidentifier()
        if is_trec and not is_from_spreadsheet:
            return only_words
        layout = find_header(head, lambda cells: self._is_header(cells, first), SEPARATORS + BLANKS)
        layout = layout or Layout(find_separator(rows, SEPARATORS + BLANKS))
        is_more = layout.header or layout.is_csv or '"' in first or is_from_spreadsheet
        return replace(layout, comment=comment) if is_more else only_words

    def _is_header(self, cells: list[str], first_line: str) -> bool:
        # A comment is the header only if it fits the rows.
        if cells[0].startswith(COMMENT) and len(cells) != len(_CELL_BREAK.split(first_line)):
            return False
        picked = [column for column in self._picks.values() if isinstance(column, str)]
        known = find_keys(cells, [*ANY_ID_NAME, *picked])
        ids = [cell for cell in cells if cell in known or folded(cell).endswith("id")]
        # TREC's second column may be headed by the 0 that fills it.
        has_number = any(map(str.isdigit, [cells[0], *cells[2:]]))
        return bool(known) and len(ids) > 1 and not has_number

    def _by_role(self, table: InputTable) -> InputTable:
        """The columns that matter, under their roles, with valid ids and decimal points."""
        if table.are_records and is_nested(table):
            by_query = ((key, row) for key, rows in table.columns.items() for row in rows)
            return self.nested(by_query, table.origin.describe(0))
        table = table.with_nested(self._picks.values())
        names = tuple(table.columns)
        if names not in self._roles_by_names:
            self._roles_by_names[names] = self._roles(table)
            self._check_same_number(table)
        columns = {role: table.columns[name] for role, name in self._roles_by_names[names].items()}
        if not table.separator and not isinstance(columns["document"][0], str | int):
            table = a_row_each(replace(table, columns=columns))
            columns = dict(table.columns)
        for role, cells in columns.items():
            if role in ID_NAMES and table.separator != BLANKS:  # Any word is an id.
                columns[role] = as_ids(cells, table.origin)
            elif role not in ID_NAMES and table.separator in (";", "\t"):
                columns[role] = self._with_decimal_points(cells)
        return replace(table, columns=columns)

    def _roles(self, table: InputTable) -> dict[str, Any]:
        """The name of the column that plays each role."""
        found = {role: self._find(table, role) for role in ID_NAMES}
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
        unused = [name for name in named if name not in found.values()]
        for id_role, rivals in _RIVALS.items():
            has_rival = id_role not in self._picks and find_keys(unused, rivals)
            if has_rival and _holds_text(table, id_role, found[id_role]):
                found[id_role] = None
        missing = [role for role, name in found.items() if name is None]
        if missing:
            problem = f"it is not clear which column is the {' and which the '.join(missing)}"
            if missing == ["grade"]:
                problem += f" (if every row is relevant, {option('columns', {'grade': None})})"
            raise table.refusal(problem, option("columns", dict.fromkeys(missing, "NAME")))
        if len(set(found.values())) < len(found):
            raise table.refusal("one column cannot play two roles", option("columns"))
        if self._picks.keys().isdisjoint(roles):
            self._format.check_choice(table, found)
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


def _refuse_numbering(cells: list[str], head: bytes, where: str) -> None:
    """Stop at the numbers that pandas gives to columns or rows. `cells` are the first row's."""
    starts = [_CELL_BREAK.split(text)[0] for text in first_rows(head, COMMENT).values()]
    if len(starts) < _ENOUGH_ROWS:
        return
    if len(cells) > 2 and is_pandas_header(cells) and starts[1] != "0":
        raise InputError.at(where, None, f"{PANDAS_HEADER}, or else give {option('columns')}")
    # ColBERT's queries count from 0 too, if it gives one result for each.
    is_other_format = len(cells) < 4 or cells[1].upper() in ITERATIONS or cells[2] == "1"
    if counts_from(0, starts) and not is_other_format:
        named = option("columns", {"query": 2, "document": 3})
        problem = "the first column seems to number the rows"
        raise InputError.at(where, None, f"{problem}; name the columns, as in {named}")


def _holds_text(table: InputTable, role: str, name: Any) -> bool:
    """Whether a column has the vaguest of a role's names, and words in place of ids."""
    return folded(name) in ID_NAMES[role][-1] and " " in str(table.columns[name][0])


def _is_padding(table: InputTable, name: Any) -> bool:
    """Whether a column has no name, and is empty or comes first, as the numbers of rows do."""
    is_first = name == f"{UNNAMED}1"
    return str(name).startswith(UNNAMED) and (is_first or not any(table.columns[name]))
