"""The numbers among a table's cells, so that metadata can be filtered by range.

A cell becomes a number only if nothing is lost or guessed. So `1998`, `2.5` and `1,200.75` do, but
`007`, `1.10`, `1,234` and `$5` stay text.
"""

import re

from ir_lm.formats.documents.values import warn_once
from ir_lm.formats.io.tables import with_decimal_point
from ir_lm.messages import shown
from ir_lm.records import Origin

CellValue = str | int | float | None

# No leading zeros, and few enough digits to be exact: codes stay text.
_INTEGER = re.compile(r"-?[1-9][0-9]{0,14}|0")
_DECIMAL = re.compile(r"-?[0-9]{1,15}\.[0-9]+")
# With both a grouping mark and a decimal mark, there is no doubt which is which.
_GROUPED = re.compile(r"(-?[0-9]{1,3}([,.'\s])[0-9]{3}(?:\2[0-9]{3})*)(?!\2)[.,]([0-9]+)")
_TYPESET_NEGATIVE = re.compile(r"\N{MINUS SIGN}[0-9][0-9.,]*")
# What a person would call a number, though it stays text: money, percentages and the like.
_DRESSED_UP = re.compile(
    r"""[$€£¥]\ ?-?[0-9][0-9.,]* | -?[0-9][0-9.,]*\ ?[%€] | -?[0-9]+(?:,[0-9]+)+
      | \([0-9][0-9.,]*\) | [0-9][0-9.,]*-  # An accountant's negatives.
      | －?[０-９][０-９．]*""",
    re.VERBOSE,
)


def typed_cells(
    column: str, cells: list[str], separator: str, origin: Origin, warned: set[str]
) -> list[CellValue]:
    """Turn the cells of a column into numbers where they are such, and empty ones into None."""
    # A column of metadata often has few distinct cells, and each is parsed once.
    values = {cell: _typed(cell.strip(), separator) for cell in dict.fromkeys(cells)}
    if "numbers" not in warned:
        for cell, value in values.items():
            if isinstance(value, str) and _DRESSED_UP.fullmatch(value):
                message = (
                    f"{origin.describe(cells.index(cell))}: {shown(value)} in {shown(column)} is"
                    " kept as text, which a filter by range will not match; write numbers like"
                    " 1234.5"
                )
                warn_once(warned, "numbers", message)
                break
    return list(map(values.__getitem__, cells))


def _typed(cell: str, separator: str) -> CellValue:
    if _INTEGER.fullmatch(cell):
        return int(cell)
    if _TYPESET_NEGATIVE.fullmatch(cell):
        return _typed(f"-{cell[1:]}", separator)
    if grouped := _GROUPED.fullmatch(cell):
        whole, grouping_mark, fraction = grouped.groups()
        cell = f"{whole.replace(grouping_mark, '')}.{fraction}"
    elif separator == ";":
        cell = with_decimal_point(cell)
    # Only what would be written back the same way, so that version 1.10 is not 1.1.
    if _DECIMAL.fullmatch(cell) and repr(float(cell)) == cell:
        return float(cell)
    return cell or None
