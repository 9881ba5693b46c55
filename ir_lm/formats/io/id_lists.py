"""Files of document ids, one a line."""

import csv
import os

from ir_lm.errors import InputError, notices
from ir_lm.formats.io.sources import PathLike, read_lines, source_name


def read_ids(path: PathLike) -> list[str]:
    """Read the id on each line that is not blank.

    An id may hold commas and quotation marks, so only a file named `.csv` is read as CSV.
    """
    name = source_name(path)
    is_csv = os.fspath(path).lower().endswith(".csv")
    ids = []
    for number, line in read_lines(path):
        try:
            cells = next(csv.reader([line]), []) if is_csv else [line]
        except csv.Error as error:
            raise InputError.at(name, number, f"is not a row of CSV ({error})") from None
        filled = [cell.strip() for cell in cells if cell.strip()]
        if len(filled) > 1:
            raise InputError.at(name, number, "has several columns; keep only the ids")
        ids += filled
    if not ids:
        notices.warning("%s holds no ids", name)
    return ids
