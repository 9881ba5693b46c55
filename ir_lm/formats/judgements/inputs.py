"""Opening topics, judgements, runs or folds as tables, whether a file or a program gives them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.io.columns import InputTable, UsualNames, all_names
from ir_lm.formats.io.frames import (
    frame_tables,
    is_frame,
    is_parquet,
    parquet_tables,
    with_named_index,
)
from ir_lm.formats.io.keys import find_keys
from ir_lm.formats.io.layout import BLANKS, Layout
from ir_lm.formats.io.records import (
    Record,
    Records,
    holds_records,
    is_json,
    read_records,
    refuse_columns,
)
from ir_lm.formats.io.sources import ByteSource, TextSource, open_bytes, source_name
from ir_lm.formats.io.tables import read_tables
from ir_lm.messages import shown
from ir_lm.records import Origin

COMMENT = "#"
"""As in trec_eval, a line that starts with this is passed over."""
QUERY_COLUMNS = (
    *("queryid", "qid", "topicid", "qno", "queryno", "topicno"),
    *("querynum", "querynumber", "topicnum", "topicnumber"),
)
"""The names that can only mean a query's id."""
ID_NAMES: dict[str, UsualNames] = {
    "query": [QUERY_COLUMNS, ("questionid",), ("query", "topic")],
    "document": [
        ("docno",),  # Beside this, PyTerrier has its own number for the document in `docid`.
        ("docid", "corpusid", "documentid", "passageid", "pid", "did"),
        ("docnum", "docnumber", "documentnumber"),
        ("document", "doc"),
    ],
}
"""What judgements and runs may call the columns of their two ids."""
ANY_ID_NAME = all_names(ID_NAMES.values())
PANDAS_HEADER = "seems to be the header that pandas writes for columns without names; delete it"

_ROWS_AT_ONCE = 4096
MOST_COLUMNS_SEEN = 16
"""How many of an object's keys are compared with the usual names of columns."""


@contextmanager
def open_tables(
    given: Any, encoding: str, name: str, usual_names: Sequence[str]
) -> Iterator[Iterable[InputTable] | TextSource]:
    """Open Parquet, JSON, a DataFrame or records. Any other file is text, to be laid out.

    Messages call what is not a file `name`, and the cells of plain tuples have the `usual_names`.
    """
    if is_frame(given):
        yield frame_tables(with_named_index(given), name)
    elif isinstance(given, str | os.PathLike):
        name = source_name(given)
        with open_bytes(given) as stream:
            if is_parquet(stream.peek()):
                yield parquet_tables(ByteSource(name, stream, given))
            else:
                text = TextSource(name, stream, encoding)
                yield json_tables(text) if is_json(text.head) else text
    elif isinstance(given, Iterable):
        yield _held_tables((_as_record(row, usual_names, name) for row in given), name)
    else:
        raise InputError.at(name, None, "must be a path, a dict, a DataFrame or named tuples")


def json_tables(source: TextSource) -> Iterator[InputTable]:
    """The records of a JSON file, with `{"queries": [...]}` opened up."""
    for records in read_records(source):
        if find_keys(islice(records.rows[0], MOST_COLUMNS_SEEN), [*QUERY_COLUMNS, "query", "id"]):
            refuse_columns(records.rows[0], source.name)
        for table in records.tables():
            columns = list(table.columns.values())
            if len(columns) != 1 or not all(map(holds_records, columns[0])):
                yield table
                continue
            for row, inner in enumerate(columns[0]):
                yield from Records(inner, Origin(table.origin.describe(row))).tables()


def _held_tables(records: Iterator[Record], name: str) -> Iterator[InputTable]:
    while rows := list(islice(records, _ROWS_AT_ONCE)):
        yield from Records(rows, Origin(name)).tables()


def _as_record(row: object, usual_names: Sequence[str], name: str) -> Record:
    if isinstance(row, Mapping):
        return row
    names = getattr(row, "_fields", usual_names)
    # The cells of a longer tuple could be in any order: the third may be a rank, or the document.
    if isinstance(row, tuple | list) and len(row) == len(names):
        return dict(zip(names, row, strict=True))
    cure = "other rows need names, as in a dict, a named tuple or a DataFrame"
    raise InputError.at(name, None, f"expected ({', '.join(names)}), not {shown(row)}; {cure}")


def text_tables(source: TextSource, layout: Layout) -> Iterator[InputTable]:
    """The rows of a text file, without blanks round their cells."""
    return trimmed(read_tables(source, layout), layout)


def trimmed_cells(cells: list[str]) -> list[str]:
    """A row without blanks round its cells, or the empty last ones that a spreadsheet adds."""
    cells = list(map(str.strip, cells))
    while len(cells) > 2 and not cells[-1]:
        cells.pop()
    return cells


def trimmed(tables: Iterable[InputTable], layout: Layout) -> Iterator[InputTable]:
    """Text without blanks round its cells. In CSV, either all rows may start with # or none."""
    marked_place = None
    has_other_rows = False
    for table in tables:
        if layout.separator != BLANKS:
            columns = {name: list(map(str.strip, cells)) for name, cells in table.columns.items()}
            table = replace(table, columns=columns)
        if layout.is_csv and layout.comment:
            marks = [cell.startswith(layout.comment) for cell in next(iter(table.columns.values()))]
            marked_place = table.origin.describe(marks.index(True)) if any(marks) else marked_place
            has_other_rows |= not all(marks)
        if marked_place and has_other_rows:
            problem = "starts with #, which in CSV could mark a comment or belong to an id"
            cure = "delete the line, or put a column without # first"
            raise InputError.at(marked_place, None, f"{problem}; {cure}")
        yield table
