"""The numbers among a table's cells, which are stored as numbers.

A cell becomes a number only if nothing is lost or guessed. So `1998`, `2.5` and `1,200.75` do, but
`007`, `1.10`, `1,234` and `$5` stay text, which a filter reads when it compares them.
"""

import re

from ir_lm.formats.io.tables import with_decimal_point

CellValue = str | int | float | None

# No leading zeros, and few enough digits to be exact: codes stay text.
_INTEGER = re.compile(r"-?[1-9][0-9]{0,14}|0")
_DECIMAL = re.compile(r"-?[0-9]{1,15}\.[0-9]+")
# With both a grouping mark and a decimal mark, there is no doubt which is which.
_GROUPED = re.compile(r"(-?[0-9]{1,3}([,.'\s])[0-9]{3}(?:\2[0-9]{3})*)(?!\2)[.,]([0-9]+)")
_TYPESET_NEGATIVE = re.compile(r"\N{MINUS SIGN}[0-9][0-9.,]*")


def typed_cells(cells: list[str], separator: str) -> list[CellValue]:
    """Turn the cells of a column into numbers where they are such, and empty ones into None."""
    # A column of metadata often has few distinct cells, and each is parsed once.
    values = {cell: _typed(cell.strip(), separator) for cell in dict.fromkeys(cells)}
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
