"""The numbers among a table's cells, so that metadata can be filtered by range."""

import re

from ir_lm.formats.messages import shown
from ir_lm.formats.readers.values import warn_once
from ir_lm.formats.records import Origin
from ir_lm.formats.rows import with_decimal_point

# No leading zeros, and few enough digits to be exact: codes stay text.
_INTEGER = re.compile(r"-?[1-9][0-9]{0,14}|0")
_DECIMAL = re.compile(r"-?[0-9]{1,15}\.[0-9]+")
# With both a grouping mark and a decimal mark, there is no doubt which is which.
_GROUPED = re.compile(r"(-?[0-9]{1,3}([,.'\s])[0-9]{3}(?:\2[0-9]{3})*)(?!\2)[.,]([0-9]+)")
_TYPESET_NEGATIVE = re.compile(r"\N{MINUS SIGN}[0-9][0-9.,]*")
_DRESSED_UP = re.compile(
    r"""[$€£¥]\ ?-?[0-9][0-9.,]* | -?[0-9][0-9.,]*\ ?[%€] | -?[0-9]+(?:,[0-9]+)+
      | \([0-9][0-9.,]*\) | [0-9][0-9.,]*-  # An accountant's negatives.
      | －?[０-９][０-９．]*""",
    re.VERBOSE,
)


def typed_cells(
    column: str, cells: list[str], separator: str, origin: Origin, warned: set[str]
) -> list[str | int | float | None]:
    typed = {cell: _typed(cell.strip(), separator) for cell in dict.fromkeys(cells)}
    for cell, value in typed.items() if "numbers" not in warned else ():
        if isinstance(value, str) and _DRESSED_UP.fullmatch(value):
            warn_once(
                warned,
                "numbers",
                f"{origin.describe(cells.index(cell))}: {shown(value)} in {shown(column)} is kept"
                " as text, which a filter by range will not match; write numbers like 1234.5",
            )
            break
    return list(map(typed.__getitem__, cells))


def _typed(cell: str, separator: str) -> str | int | float | None:
    if _INTEGER.fullmatch(cell):
        return int(cell)
    if _TYPESET_NEGATIVE.fullmatch(cell):
        return _typed(f"-{cell[1:]}", separator)
    if grouped := _GROUPED.fullmatch(cell):
        cell = f"{grouped[1].replace(grouped[2], '')}.{grouped[3]}"
    elif separator == ";":
        cell = with_decimal_point(cell)
    # Only what would be written back the same way, so that version 1.10 is not 1.1.
    if _DECIMAL.fullmatch(cell) and repr(float(cell)) == cell:
        return float(cell)
    return cell or None
