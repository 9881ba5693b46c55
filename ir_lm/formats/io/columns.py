"""The one shape that every table and every record is read into, and finding a column by its role.

`tables` makes it of text, `frames` of DataFrames, Arrow and Parquet, and `records` of JSON and
dicts. Each gives a large input as many tables, one after another.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.io.ids import as_ids
from ir_lm.formats.io.keys import find_keys
from ir_lm.formats.io.nested import with_nested
from ir_lm.messages import listed, shown
from ir_lm.records import Origin

Columns = Mapping[Any, list[Any]]
"""The values of several rows or records, by name. None stands for a value that is missing."""
Column = str | int
"""How a user picks a column: by its name, or by its number from 1."""
UsualNames = Sequence[Sequence[str]]
"""The names that a role's column may have, in lists from the surest to the vaguest."""


@dataclass(frozen=True, slots=True)
class InputTable:
    """Some rows of a file or of a program's object, as named columns."""

    columns: Columns
    size: int
    """The number of rows."""
    origin: Origin
    separator: str = ""
    """What parted the cells, if they come from lines of text."""
    is_plain: bool = True
    """Whether the values are sure to be of JSON's types and valid Unicode, which saves checking."""
    are_records: bool = False

    def part(self, rows: slice) -> "InputTable":
        """Return some of the rows."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        size = len(range(self.size)[rows])
        origin = self.origin.part(rows)
        return InputTable(columns, size, origin, self.separator, self.is_plain, self.are_records)

    def with_nested(self, names: Iterable[object]) -> "InputTable":
        """Give a column of its own to what each dotted name, such as `query.id`, means."""
        columns = with_nested(self.columns, map(str, names))
        return self if columns is self.columns else replace(self, columns=columns)

    def ids(self, name: Any) -> list[str]:
        """Return a column as ids, or refuse the first value that is none."""
        return as_ids(self.columns[name], self.origin)

    def find(self, usual: UsualNames, spelt_option: str, picked: Column | None = None) -> Any:
        """Name the column that the user `picked`, or else the one with a usual name, if any.

        Two names from the same list are refused, and the message asks for the option.
        """
        if picked is not None:
            by_number = dict(zip(numbered(len(self.columns)), self.columns, strict=True))
            text = str(picked)
            found = [text] if text in self.columns else find_keys(self.columns, [text])
            if not found and text not in by_number:
                raise self.refusal(f"has no column {shown(picked)}", spelt_option)
            return found[0] if found else by_number[text]
        for names in usual:
            found = find_keys(self.columns, names)
            # MongoDB's `_id` is an object, and so is no rival of a record's own id.
            found = [name for name in found if not isinstance(self.columns[name][0], dict)] or found
            if len(found) > 1:
                raise self.refusal(f"has both {found[0]!r} and {found[1]!r}", spelt_option)
            if found:
                return found[0]
        return None

    def refusal(self, problem: str, spelt_option: str) -> InputError:
        """Make the error that asks the user to pick a column."""
        cure = f"choose from {listed(self.columns)} with {spelt_option}"
        return InputError.at(self.origin.source, None, f"{problem}; {cure}")


def numbered(width: int) -> tuple[str, ...]:
    """Name the columns of a table that has no header."""
    return tuple(str(number) for number in range(1, width + 1))


def counts_from(start: int, values: Sequence[object]) -> bool:
    """Whether there are several values, and they count up from `start`."""
    return len(values) > 1 and all(
        str(value) == str(number) for number, value in enumerate(values, start)
    )


def counts_rows(values: Sequence[object]) -> bool:
    """Whether the values count up from 0 or from 1."""
    return counts_from(0, values) or counts_from(1, values)


def is_pandas_header(cells: Sequence[str]) -> bool:
    """Whether a row is `0, 1, 2 …`, as pandas calls the columns that have no names."""
    return counts_from(0, cells)


def all_names(roles: Iterable[UsualNames]) -> list[str]:
    """List every usual name of some roles."""
    return [name for usual in roles for names in usual for name in names]
