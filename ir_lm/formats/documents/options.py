"""How documents are to be read."""

from collections.abc import Sequence
from dataclasses import dataclass

from ir_lm.errors import ParameterError
from ir_lm.formats.io.sources import check_encoding

COLLECTION_FORMATS = ("jsonl", "json", "tsv", "csv", "parquet", "trec", "smart", "lines")
PAGE_FORMATS = ("text", "markdown", "html")
"""Formats in which a file is one document."""
FORMATS = (*COLLECTION_FORMATS, *PAGE_FORMATS)


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    """One of `FORMATS`; by default told from each file's name and start."""
    encoding: str = "utf-8"
    id_field: str | None = None
    text_fields: Sequence[str] = ()
    """The keys, columns or sections to search, in place of the usual ones."""
    metadata_fields: Sequence[str] | None = None
    """The keys to keep as metadata; by default all that are not searched."""
    columns: Sequence[str] = ()
    """Column names for a table that has no header."""
    numbered: bool = False
    """Give records the ids `file:1`, `file:2`, ... instead of reading ids."""
    include: Sequence[str] = ()
    """Patterns; of a folder or archive, only files that match one are read."""
    exclude: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise ParameterError.unknown("format", self.format, FORMATS)
        if self.numbered and self.id_field:
            raise ParameterError("give either --numbered or --id-field, not both")
        check_encoding(self.encoding)
        for option in ("text_fields", "metadata_fields", "columns", "include", "exclude"):
            names = getattr(self, option)
            if names is not None:
                object.__setattr__(self, option, (names,) if type(names) is str else tuple(names))
