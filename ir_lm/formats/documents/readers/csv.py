"""CSV: tables whose cells are parted by commas, semicolons, tabs or `|`, and quoted strictly."""

from functools import partial

from ir_lm.formats.documents.declaration import TextFormat
from ir_lm.formats.documents.tables import read_table

FORMAT = TextFormat(
    name="csv",
    summary="A table with commas, semicolons or | between its cells",
    suffixes=("csv",),
    read=partial(read_table, is_tsv=False),
)
