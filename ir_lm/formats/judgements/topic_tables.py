"""Topics that take a row or a record each: in a table, or as lines of an id and a query."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ir_lm.errors import InputError, notices
from ir_lm.formats.io.columns import Column, InputTable, all_names, numbered
from ir_lm.formats.io.ids import as_id
from ir_lm.formats.io.keys import find_keys, folded
from ir_lm.formats.io.layout import (
    BLANKS,
    SEPARATORS,
    Layout,
    find_header,
    find_separator,
    first_rows,
)
from ir_lm.formats.io.sources import TextSource, suffix_of
from ir_lm.formats.io.splitting import Row, kept_rows
from ir_lm.formats.io.tables import as_table, read_rows
from ir_lm.formats.judgements.inputs import COMMENT, QUERY_COLUMNS, trimmed, trimmed_cells
from ir_lm.formats.judgements.topic_fields import TEXT_COLUMNS, RawTopic, asked_fields
from ir_lm.messages import shown
from ir_lm.options import option

_ID_COLUMNS = (QUERY_COLUMNS, ["questionid"], ["_id", "id"], ["number", "num", "no"], ["topic"])
"""The names that the id's column may have, in lists from the surest to the vaguest."""
_OTHER_ID = re.compile(r"[a-z]([ _-]id|Id|[ _-]?ID)\Z")
_REMARK = "# "
"""What starts a comment where a query may start a line."""
_JUDGEMENT_OR_RESULT = re.compile(r"\S+\s+Q?0\s+\S+\s+-?[0-9]+(\s+\S+\s+\S+)?")
_LIST_NUMBER = re.compile(r"[0-9]+[.)]")
_ID_FIRST = re.compile(r'\s*+"?+(?!#\w*+[(\[])[^\s:,;|]*[0-9]')
"""Without a tab, only a digit tells an id from a query's first word. An operator is no id."""
_PRIORITY = re.compile(r"[^:]*:[0-9]+:")
"""The Million Query track writes `id:priority:query`."""


@dataclass(frozen=True)
class TopicReader:
    """Finds each topic's id and texts, with the options of `read_topics`."""

    field: str
    id_field: Column | None
    by_position: bool

    def from_text(self, source: TextSource) -> Iterator[InputTable]:
        """The topics of a table, or of lines."""
        lines = list(first_rows(source.head, _REMARK).values())
        if not lines:
            return iter([])
        if all(map(_JUDGEMENT_OR_RESULT.fullmatch, lines)):
            raise InputError.at(source.name, None, "looks like judgements or a run, not topics")
        layout = self._header(source.head, lines[0])
        if layout:
            layout, rows = self._under_header(source, layout)
        else:
            layout, rows = self._without_header(source, lines)
        return trimmed([as_table(rows, layout, source.name)] if rows else [], layout)

    def _under_header(self, source: TextSource, layout: Layout) -> tuple[Layout, list[Row]]:
        is_query_first = bool(self._text_names(layout.names[:1]))
        layout = _for_topics(layout, is_query_first=is_query_first)
        rows = _rows(source, layout)
        for line, cells in rows:
            if len(cells) == 1 < len(layout.names) and not _may_be_id(cells[0]):
                problem = f"expected {len(layout.names)} cells but found 1, which is no id"
                raise InputError.at(source.name, line, problem)
        if len(layout.names) == 2 and not is_query_first:
            rows = _rejoined(rows, layout.separator, source.name)
        return layout, rows

    def _header(self, head: bytes, first_line: str) -> Layout | None:
        def names_text(cells: list[str]) -> bool:
            # A query may hold such names as words, but then its own id comes first.
            return bool(self._text_names(cells)) and not _ID_FIRST.match(cells[0])

        def names_both(cells: list[str]) -> bool:
            ids = find_keys(cells, [*all_names([_ID_COLUMNS]), str(self.id_field)])
            return bool(ids) and names_text(cells)

        def opens_file(cells: list[str]) -> bool:
            names_id = len(cells) > 1 and bool(find_keys(cells[:1], [*QUERY_COLUMNS, "id"]))
            return (names_id or names_text(cells)) and all(cell in first_line for cell in cells)

        return (
            find_header(head, names_both)
            # Queries hold spaces, so spaces can part only an id from a single text.
            or find_header(head, lambda cells: len(cells) == 2 and names_both(cells), BLANKS)
            # With only one known name, only the first line is sure not to be a topic.
            or find_header(head, opens_file)
        )

    def _text_names(self, names: Sequence[str]) -> list[str]:
        asked = [name for name in asked_fields(self.field) if name and not name.isdigit()]
        return find_keys(names, [*TEXT_COLUMNS, *asked])

    def _without_header(self, source: TextSource, lines: list[str]) -> tuple[Layout, list[Row]]:
        """The id is the first cell, unless the user says otherwise."""
        separator = find_separator(lines, f"{SEPARATORS}:{BLANKS}")
        with_id = sum(_ID_FIRST.match(line) is not None for line in lines)
        # Queries that are to be numbered have ids to drop only if every one has.
        has_ids = with_id == len(lines) if self.by_position else with_id > len(lines) / 2
        has_numbers = self.id_field is not None or self.field[:1].isdigit()
        is_query_first = self.field == "1"
        if "\t" in lines[0]:
            separator = "\t"
        elif is_query_first and separator not in set(SEPARATORS):
            separator = ""  # A space or a colon belongs to the query.
        elif not (has_ids or has_numbers):
            separator = "," if suffix_of(source.name) == "csv" else ""
            is_query_first = self.by_position or not separator
        has_priorities = separator == ":" and len(lines) > 1 and all(map(_PRIORITY.match, lines))
        layout = _for_topics(Layout(separator), is_query_first=is_query_first)
        rows = _rows(source, layout, most_cells=3 if has_priorities else 2)
        widths = {len(cells) for _, cells in rows}
        # A table's rows are all as wide as each other, so a short one shows typed lines.
        if {2} < widths - {1} and separator != "\t" and not is_query_first:
            rows = _rejoined(rows, separator, source.name)
            widths = {2}
        names = list(numbered(max(widths, default=1)))
        if self.id_field is None and not (is_query_first and self.by_position):
            names[0] = "id"
            self._check_ids(rows, source.name)
            if _LIST_NUMBER.fullmatch(lines[0].split()[0]):
                rows = [(line, [first.rstrip(".)"), *others]) for line, (first, *others) in rows]
        if not has_numbers and len(set(names) - {"id"}) == 1:
            names[-1] = "text"
        return replace(layout, names=tuple(names)), rows

    def _check_ids(self, rows: list[Row], source: str) -> None:
        """Refuse first cells that may be queries, or a header."""
        ids = [cells[0] for _, cells in rows]
        is_name = len(rows) > 2 and len(rows[0][1]) > 1 and not any(map(str.isdigit, ids[0]))
        if is_name and all(map(_may_be_id, ids[1:])):
            cure = f"name its columns with {option('id_field')} and {option('field')}"
            raise InputError.at(source, rows[0][0], f"seems to be a header; {cure}")
        for first, (line, cells) in zip(ids, rows, strict=True):
            needs_digit = self.by_position or len(cells) == 1
            if len(first.split()) > 1 or (needs_digit and not _may_be_id(first)):
                problem = f"expected an id, a tab and a query, but found {shown(first)}"
                cure = f"if no line has an id, {option('ids', 'position')} numbers them from 1"
                if len(cells) > 1:
                    cure += f", and {option('field', '1')} makes this the query"
                    cure += f"; else give the id's column to {option('id_field')}"
                raise InputError.at(source, line, f"{problem}; {cure}")

    def topics(self, tables: Iterable[InputTable]) -> Iterator[RawTopic]:
        """The topics of tables, or of records that map ids to queries or to their fields."""
        for _, alike in groupby(tables, key=lambda table: list(table.columns)):
            stretch = list(alike)
            for table in stretch:
                yield from self._topics(table, is_lone=len(stretch) == table.size == 1)

    def _topics(self, table: InputTable, *, is_lone: bool) -> Iterator[RawTopic]:
        origin = table.origin
        id_name = table.find(_ID_COLUMNS, option("id_field"), self.id_field)
        has_other_id = any(_OTHER_ID.search(str(name)) for name in table.columns)
        # Beside `request_id`, say, a plain `id` may be only the number of the row.
        is_plain = self.id_field is None and id_name != "_id" and folded(id_name) == "id"
        if is_plain and has_other_id and not self.by_position:
            raise table.refusal("it is not clear which column is the id", option("id_field"))
        has_names = id_name is not None or has_other_id or self._text_names(list(table.columns))
        if table.are_records and is_lone and not has_names:
            for key, (value,) in table.columns.items():
                fields = value if isinstance(value, dict) else {"text": value}
                yield RawTopic(origin.line(0), as_id(key, origin.describe(0)), _texts(fields))
            return
        if id_name is None and not self.by_position:
            problem = f"the topics have no id, unless {option('ids', 'position')} numbers them"
            raise table.refusal(problem, option("id_field"))
        others = {name: values for name, values in table.columns.items() if name != id_name}
        ids = [""] * table.size if id_name is None else table.ids(id_name)
        for row, identifier in enumerate(ids):
            fields = {name: values[row] for name, values in others.items()}
            yield RawTopic(origin.line(row), identifier, _texts(fields))


def _may_be_id(cell: str) -> bool:
    return len(cell.split()) == 1 and _ID_FIRST.match(cell) is not None


def _texts(record: Mapping[str, object]) -> dict[str, str]:
    """The values as text. One that is missing, or is a list or the like, is empty."""
    texts = {}
    for name, value in record.items():
        # NaN is how a table's empty cell is often written.
        is_number = type(value) is int or (isinstance(value, float) and not math.isnan(value))
        texts[name] = str(value) if is_number or isinstance(value, str) else ""
    return texts


def _for_topics(layout: Layout, *, is_query_first: bool) -> Layout:
    """A query may be a phrase, be missing, or start with # as an operator or a hashtag does."""
    comment = _REMARK if is_query_first else COMMENT
    return replace(layout, quotes="phrases", fewest_cells=1, comment=comment)


def _rows(source: TextSource, layout: Layout, most_cells: int = 2) -> list[Row]:
    """The trimmed cells of each row. Spaces and colons part a line into `most_cells` at most."""
    if layout.separator in set(SEPARATORS):
        rows = read_rows(source, layout)
    else:
        lines = ((line, text) for line, text in source.lines() if line >= layout.header.stop)
        parted = ((line, _parted(text, layout.separator, most_cells)) for line, text in lines)
        rows = kept_rows(parted, layout)
    return [(line, trimmed_cells(cells)) for line, cells in rows]


def _parted(line: str, separator: str, most_cells: int) -> list[str]:
    if not separator or not _ID_FIRST.match(line):
        return [line]
    return line.split(separator.strip() or None, most_cells - 1)


def _rejoined(rows: list[Row], separator: str, source: str) -> list[Row]:
    """Rows of an id and one query, which came apart where it holds a comma or the like."""
    parted = [row for row in rows if separator != "\t" and len(row[1]) > 2]
    if parted:
        notices.warning(f"{source}, line {parted[0][0]}: taking {separator!r} as part of the query")
    for _, cells in parted:
        cells[1:] = [f"{separator} ".join(filter(None, cells[1:]))]
    return rows
