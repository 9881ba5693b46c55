"""Topics that take a row or a record each: in a table, or as lines of an id and a query."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ir_lm.errors import InputError, notices
from ir_lm.formats.io.ids import as_id
from ir_lm.formats.io.keys import find_keys, folded
from ir_lm.formats.io.layout import BLANKS, SEPARATORS, Layout, find_layout, first_rows
from ir_lm.formats.io.sources import TextSource, suffix_of
from ir_lm.formats.io.tables import read_rows
from ir_lm.formats.judgements.columns import QUERY_COLUMNS, Column, InputTable, Row, numbered
from ir_lm.formats.judgements.topic_fields import TEXT_COLUMNS, RawTopic, asked_fields
from ir_lm.messages import shown
from ir_lm.options import option

_ID_COLUMNS = (QUERY_COLUMNS, ("questionid",), ("id",), ("number", "num", "no", "nr"), ("topic",))
"""The names that the id's column may have, in lists from the surest to the vaguest."""
_REMARK = "# "
"""Without the space, it could be an operator such as #combine."""
_JUDGEMENT_OR_RESULT = re.compile(r"\S+\s+Q?0\s+\S+\s+-?[0-9]+(\s+\S+\s+\S+)?\s*")
_LIST_NUMBER = re.compile(r"[0-9]+[.)]")
# Without a tab, only a digit tells an id from a query's first word. An operator is no id.
_ID_FIRST = re.compile(r'\s*+"?+(?!#\w*+[(\[])[^\s:,;|]*[0-9]')
_PRIORITY = re.compile(r"[^:]*:[0-9]+:")
"""The Million Query track writes `id:priority:query`."""


@dataclass(frozen=True)
class TopicReader:
    """Finds each topic's id and texts, with the options of `read_topics`."""

    field: str | None
    id_field: Column | None
    by_position: bool

    def from_text(self, source: TextSource) -> Iterator[RawTopic]:
        """The topics of a table, or of lines."""
        lines = [line for line in first_rows(source.head).values() if not line.startswith(_REMARK)]
        if lines and all(map(_JUDGEMENT_OR_RESULT.fullmatch, lines)):
            raise InputError.at(source.name, None, "looks like judgements or a run, not topics")
        first = lines[0] if lines else ""
        layout = find_layout(source.head, lambda row: self._is_header(row, first), SEPARATORS + " ")
        # Queries hold spaces, so spaces can part only an id from a single text.
        if layout.names and (layout.separator != BLANKS or len(layout.names) == 2):
            rows = _rows(source, layout)
            if len(layout.names) == 2 and not find_keys(layout.names[:1], TEXT_COLUMNS):
                rows = _rejoined(rows, layout.separator, source.name)
            return self.from_table(InputTable(source.name, layout.names, rows, layout.separator))
        return self._without_header(source, lines)

    def _is_header(self, cells: list[str], first_line: str) -> bool:
        asked = [name for name in asked_fields(self.field or "") if name and not name.isdigit()]
        texts = find_keys(cells, [*TEXT_COLUMNS, *asked])
        # A query may hold such names as words, but then its own id comes first.
        if not texts or re.search("[0-9]", cells[0]):
            return False
        if find_keys(
            cells, [*(name for names in _ID_COLUMNS for name in names), str(self.id_field)]
        ):
            return True
        # Without a known id, only the first line will do, and only if spaces do not part it.
        is_first = all(cell in first_line for cell in cells)
        return is_first and (
            len(cells) == 1 or re.search(f"[{SEPARATORS}]", first_line) is not None
        )

    def _without_header(self, source: TextSource, lines: list[str]) -> Iterator[RawTopic]:
        """The id is the first cell, unless that may be the query or the user says otherwise."""
        name = source.name
        separator = find_layout("\n".join(lines).encode(), lambda _: False, "\t,;|: ").separator
        has_ids = sum(_ID_FIRST.match(line) is not None for line in lines) > len(lines) / 2
        if lines and "\t" in lines[0].strip():
            separator = "\t"
        elif not (has_ids or self.id_field or (self.field or "").isdigit()):
            separator = "," if suffix_of(name) == "csv" and not self.by_position else ""
        rows = [
            row for row in _rows(source, Layout(separator)) if not row[1][0].startswith(_REMARK)
        ]
        if separator == ":" and len(rows) > 1 and all(map(_PRIORITY.match, lines)):
            rows = [(line, [cells[0], *":".join(cells[1:]).split(":", 1)]) for line, cells in rows]
        elif separator == BLANKS or any(len(cells) == 2 for _, cells in rows):
            rows = list(_rejoined(rows, separator, name))
        width = max((len(cells) for _, cells in rows), default=1)
        if self.id_field is not None:
            return self.from_table(InputTable(name, numbered(width), rows, separator))
        if self.by_position and (not separator or self.field == "1"):
            return self.from_table(InputTable(name, numbered(width), rows, separator))
        rows = [(line, [self._first_id(cells, name, line), *cells[1:]]) for line, cells in rows]
        if (
            len(rows) > 2
            and rows[0][1][0].isalpha()
            and all(row[0].isdigit() for _, row in rows[1:])
        ):
            cure = f"name its columns with {option('id_field')} and {option('field')}"
            raise InputError.at(name, rows[0][0], f"seems to be a header; {cure}")
        return self.from_table(InputTable(name, ["id", *numbered(width)[1:]], rows, separator))

    def _first_id(self, cells: Sequence[str], source: str, line: int | None) -> str:
        identifier = cells[0].strip()
        needs_digit = self.by_position or len(cells) == 1
        if len(identifier.split()) > 1 or (needs_digit and not _ID_FIRST.match(identifier)):
            cure = f"if no line has an id, {option('ids', 'position')} numbers them from 1"
            if len(cells) > 1:
                cure += f" and {option('field', '1')} takes this for the query; else name the"
                cure += f" id's column with {option('id_field')}"
            problem = f"expected an id, a tab and a query, but found {shown(identifier)}"
            raise InputError.at(source, line, f"{problem}; {cure}")
        return identifier[:-1] if _LIST_NUMBER.fullmatch(identifier) else identifier

    def from_table(self, table: InputTable) -> Iterator[RawTopic]:
        """The topics of a table, or of a record that maps ids to queries or to their fields."""
        id_name = self._id_column(table)
        text_names = find_keys(table.names, [*TEXT_COLUMNS, *asked_fields(self.field or "text")])
        for line, cells in table.rows:
            if any(cells[len(table.names) :]):
                problem = f"has {len(cells)} columns, but the header names {len(table.names)}"
                raise InputError.at(table.source, line, problem)
            record = dict(zip(table.names, cells, strict=False))
            if id_name:
                identifier = as_id(record.pop(id_name, None), table.source, line)
                yield RawTopic(line, identifier, self._texts(record, table))
            elif table.are_records and not text_names:
                for key, value in record.items():
                    fields = value if isinstance(value, dict) else {"text": value}
                    yield RawTopic(line, as_id(key, table.source, line), self._texts(fields, table))
            elif self.by_position:
                yield RawTopic(line, "", self._texts(record, table))
            else:
                problem = f"the topics have no id, unless {option('ids', 'position')} numbers them"
                raise table.refusal(problem, option("id_field"))

    def _id_column(self, table: InputTable) -> str | None:
        if self.id_field is not None:
            return table.chosen(self.id_field, option("id_field"))
        usual = table.usual(_ID_COLUMNS, option("id_field"))
        # Beside `request_id`, say, a plain `id` may be only the number of the row.
        others = [name for name in table.names if re.search(r"(?:[ _-]id|Id|ID)\Z", name[1:])]
        if usual and folded(usual) == "id" and set(others) - {usual} and not self.by_position:
            raise table.refusal("it is not clear which column is the id", option("id_field"))
        return usual

    def _texts(self, record: Mapping[str, object], table: InputTable) -> dict[str, str]:
        """The values as text. One that is missing, or is a list or the like, is empty."""
        texts = {}
        for name, value in record.items():
            # NaN is how a table's empty cell is often written.
            is_missing = isinstance(value, float) and math.isnan(value)
            is_text = isinstance(value, str) or (type(value) in (int, float) and not is_missing)
            texts[name] = str(value) if is_text else ""
        # A lone column without a name answers to the usual ones.
        if len(texts) == 1 and table.separator and name.isdigit() and self.field != name:
            return {"text": texts[name]}
        return texts


def _rows(source: TextSource, layout: Layout) -> Iterable[Row]:
    """The cells of each row, without blanks round them and without empty ones at the end."""
    separator = layout.separator
    if separator and separator in SEPARATORS:
        rows: Iterable[Row] = read_rows(source, layout, keep_quotes=True)
    else:
        lines = ((number, line) for number, line in source.lines() if number > layout.header_line)
        rows = ((number, _parted(line, separator)) for number, line in lines if line.strip())
    for line, cells in rows:
        cells = [cell.replace("\n", " ") if separator == "\t" else cell for cell in cells]
        while len(cells) > 2 and not cells[-1].strip() and separator == "\t":
            cells.pop()
        yield line, [cell.strip() for cell in cells]


def _parted(line: str, separator: str) -> list[str]:
    """An id and the rest of its line, or else the whole line."""
    if not separator or not _ID_FIRST.match(line):
        return [line]
    return line.split(None if separator == BLANKS else separator, maxsplit=1)


def _rejoined(rows: Iterable[Row], separator: str, source: str) -> Iterator[Row]:
    """Rows of an id and one query, which came apart where it holds a comma or the like."""
    is_noticed = False
    for line, cells in rows:
        if separator != "\t" and any(cells[2:]):
            if not is_noticed:
                notices.warning(f"{source}, line {line}: taking {separator!r} as part of the query")
                is_noticed = True
            cells = [cells[0], f"{separator} ".join(filter(None, cells[1:]))]
        yield line, cells
