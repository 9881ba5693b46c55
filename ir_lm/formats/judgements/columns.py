"""Tables of topics, judgements or results in one shape, whether a file or a program gives them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby, repeat
from typing import Any, NamedTuple

from ir_lm.errors import InputError
from ir_lm.formats.io.keys import find_keys
from ir_lm.formats.io.layout import Layout
from ir_lm.formats.io.parquet import is_parquet, parquet_columns
from ir_lm.formats.io.records import holds_records, is_json, read_records
from ir_lm.formats.io.sources import ByteSource, TextSource, open_bytes, source_name
from ir_lm.messages import listed, shown

Column = str | int
"""How a user picks a column: by its name, or by its number from 1."""
Row = tuple[int | None, Sequence[Any]]
"""The line on which a row starts, if it has one, and its cells."""

COMMENT = "#"
"""As in trec_eval, a line that starts with this is passed over."""
QUERY_COLUMNS = (
    *("queryid", "qid", "topicid", "qno", "queryno", "topicno"),
    *("querynum", "querynumber", "topicnum", "topicnumber"),
)
"""The names that can only mean a query's id."""


class InputTable(NamedTuple):
    """Rows that have the same columns. Without a header, those are named `1`, `2` and so on."""

    source: str
    names: Sequence[str]
    rows: Iterable[Row]
    separator: str = ""
    """What parted the cells, if they come from lines of text."""
    are_records: bool = False

    def chosen(self, column: Column, spelt_option: str) -> str:
        """The name of the column that the user picked with an option."""
        text = str(column)
        found = [text] if text in self.names else find_keys(self.names, [text])
        if found:
            return found[0]
        if text in numbered(len(self.names)):
            return self.names[int(text) - 1]
        raise self.refusal(f"has no column {shown(column)}", spelt_option)

    def usual(self, choices: Iterable[Sequence[str]], spelt_option: str) -> str | None:
        """The column with a name from the earliest list that has any. Two from it are refused."""
        for names in choices:
            found = find_keys(self.names, names)
            if len(found) > 1:
                raise self.refusal(f"has both {found[0]!r} and {found[1]!r}", spelt_option)
            if found:
                return found[0]
        return None

    def refusal(self, problem: str, spelt_option: str) -> InputError:
        """The error that asks the user to pick a column."""
        cure = f"choose from {listed(self.names)} with {spelt_option}"
        return InputError.at(self.source, None, f"{problem}; {cure}")


def numbered(width: int) -> list[str]:
    """The names of columns that have no header."""
    return [str(number) for number in range(1, width + 1)]


def uncommented(rows: Iterable[Row], layout: Layout, source: str) -> Iterator[Row]:
    """The rows that are no comments, trimmed of blanks and of a spreadsheet's empty last cells."""
    width = len(layout.names)
    marked_line = None
    has_other_rows = False
    for line, untrimmed in rows:
        cells = list(map(str.strip, untrimmed))
        if not cells[0].startswith(COMMENT):
            has_other_rows = True
        elif layout.is_csv and len(cells) == width and cells[-1]:
            # CSV has no comments, so a whole row that starts with # may hold an id such as `#7`.
            marked_line = line
        else:
            continue
        if marked_line and has_other_rows:
            problem = "starts with #, which in CSV could mark a comment or belong to an id"
            cure = "delete the line, or put a column without # first"
            raise InputError.at(source, marked_line, f"{problem}; {cure}")
        while not cells[-1] and len(cells) > max(width, 2):
            cells.pop()
        yield line, cells


@contextmanager
def open_tables(
    given: Any, encoding: str, name: str, usual_names: Sequence[str]
) -> Iterator[Iterable[InputTable] | TextSource]:
    """Open Parquet, JSON, a DataFrame or records. Any other file is text, to be laid out.

    Messages call what is not a file `name`, and the cells of plain tuples have the `usual_names`.
    """
    if hasattr(given, "columns"):
        yield [_from_columns(frame_columns(given), name)]
    elif isinstance(given, str | os.PathLike):
        name = source_name(given)
        with open_bytes(given) as stream:
            if is_parquet(stream.peek()):
                blocks = parquet_columns(ByteSource(name, stream, given))
                yield (_from_columns(columns, name) for _, columns in blocks)
            else:
                text = TextSource(name, stream, encoding)
                yield _from_records(_unwrapped(text), name) if is_json(text.head) else text
    elif isinstance(given, Iterable):
        yield _from_records(((_as_record(row, usual_names, name), None) for row in given), name)
    else:
        raise InputError.at(name, None, "must be a path, a dict, a DataFrame or named tuples")


def frame_columns(frame: Any) -> dict[str, list[Any]]:
    """The values of each column of an Arrow table, or of a DataFrame and its named index."""
    if hasattr(frame, "to_pydict"):
        return dict(frame.to_pydict())
    columns = {str(name): frame[name].to_list() for name in frame.columns}
    for name in frame.index.names if hasattr(frame, "index") else ():
        if name is not None:
            columns.setdefault(str(name), frame.index.get_level_values(name).to_list())
    return columns


def _from_columns(columns: Mapping[str, Sequence[object]], name: str) -> InputTable:
    return InputTable(name, list(columns), zip(repeat(None), zip(*columns.values(), strict=True)))


def _unwrapped(source: TextSource) -> Iterator[tuple[Mapping[str, Any], int]]:
    """The records of a JSON file and their lines, with `{"queries": [...]}` opened up."""
    for record, line, _ in read_records(source):
        inner = next(iter(record.values())) if len(record) == 1 else None
        if holds_records(inner):
            yield from zip(inner or (), repeat(line))
        else:
            yield record, line


def _from_records(records: Iterable[Sequence[Any]], name: str) -> Iterator[InputTable]:
    """A table for each stretch of (record, line) that has the same keys."""
    for keys, stretch in groupby(records, key=lambda found: list(found[0])):
        rows = ((found[1], list(found[0].values())) for found in stretch)
        yield InputTable(name, list(map(str, keys)), rows, are_records=True)


def _as_record(row: object, usual_names: Sequence[str], name: str) -> Mapping[str, Any]:
    if isinstance(row, Mapping):
        return row
    names = getattr(row, "_fields", usual_names)
    if isinstance(row, tuple | list) and len(row) >= len(names):
        return dict(zip(names, row, strict=False))
    raise InputError.at(name, None, f"expected ({', '.join(names)}), not {shown(row)}")
