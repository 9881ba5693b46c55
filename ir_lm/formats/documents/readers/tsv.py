"""TSV: tables whose cells are parted by tabs, and in which a quotation mark is usually text."""

from functools import partial

from ir_lm.formats.documents.declaration import TextFormat
from ir_lm.formats.documents.tables import read_table

FORMAT = TextFormat(
    name="tsv",
    summary="A table with tabs between its cells",
    suffixes=("tsv", "tab"),
    read=partial(read_table, is_tsv=True),
)
