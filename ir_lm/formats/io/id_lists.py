"""Files of document ids, one a line."""

from ir_lm.errors import InputError, notices
from ir_lm.formats.io.layout import Layout
from ir_lm.formats.io.sources import PathLike, open_text, suffix_of
from ir_lm.formats.io.tables import read_rows


def read_ids(path: PathLike) -> list[str]:
    """Read the id on each line that is not blank.

    An id may hold commas and quotation marks, so only a file named `.csv` is read as CSV.
    """
    ids = []
    with open_text(path) as source:
        if suffix_of(source.name) == "csv":
            rows = read_rows(source, Layout(","))
        else:
            rows = ((line, [text]) for line, text in source.lines())
        for line, cells in rows:
            filled = [cell.strip() for cell in cells if cell.strip()]
            if len(filled) > 1:
                raise InputError.at(source.name, line, "has several columns; keep only the ids")
            ids += filled
    if not ids:
        notices.warning("%s holds no ids", source.name)
    return ids
