"""The flags that say how documents are read, shared by the commands that read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from ir_lm.cli.options.arguments import Flag, Repeated
from ir_lm.inputs.sources import documents_of, listed_names

if TYPE_CHECKING:
    from ir_lm.formats.documents.source import DocumentSource


@Parameter(name="*", group="Reading documents")
@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """How files become documents."""

    format: str | None = None
    """The files' format, such as jsonl, csv or trec; `ir-lm formats` lists them all. By default it
    is told from each file."""

    encoding: str | None = None
    """The files' encoding, such as cp1252, latin-1 or utf-16. By default it is utf-8, or the one
    that an indexed folder was read with."""

    id_field: str | None = None
    """The key or column that holds the id."""

    text_field: Repeated = ()
    """The keys, columns or sections to search, such as title,story.body. Repeat the flag, or
    separate them by commas."""

    metadata_field: Repeated = ()
    """The keys to keep as metadata, or none. By default, all that are not searched."""

    vector_field: str | None = None
    """The key or column that holds each document's ready-made vector, as a list of numbers."""

    columns: str | None = None
    """Names for the columns of a table that has no header, as in id,url,title,text."""

    numbered: Flag = False
    """Make the ids FILE:1, FILE:2, ... for records that have none."""

    skip_broken: Flag = False
    """Skip and list the records that cannot be read, instead of stopping at the first."""

    include: Repeated = ()
    """In folders and archives, read only files that match this pattern, such as '*.md'."""

    exclude: Repeated = ()
    """In folders and archives, leave out files that match this pattern, or a folder by its name."""

    keep_suffixes: Flag = False
    """Give a file that is one document its whole path for an id, as in birds/owl.md."""

    @property
    def text_encoding(self) -> str:
        """The encoding of a command's other files."""
        return self.encoding or "utf-8"

    def documents(self, sources: Sequence[str | PathLike[str]]) -> "DocumentSource":
        """The documents of these files, or of one data set. None is read until it is needed."""
        return documents_of(sources, **self.given())

    def given(self) -> dict[str, Any]:
        """Those of the keywords that differ from their defaults."""
        defaults = ReadingOptions().as_keywords()
        return {
            name: value for name, value in self.as_keywords().items() if value != defaults[name]
        }

    def as_keywords(self) -> dict[str, Any]:
        """For `read_documents`."""
        return {
            "format": self.format,
            "encoding": self.encoding,
            "id_field": self.id_field,
            "text_fields": listed_names(self.text_field),
            "metadata_fields": self._metadata_fields(),
            "vector_field": self.vector_field,
            "columns": listed_names([self.columns or ""]),
            "numbered": self.numbered,
            "skip_broken": self.skip_broken,
            "include": self.include,
            "exclude": self.exclude,
            "keep_suffixes": self.keep_suffixes,
        }

    def _metadata_fields(self) -> list[str] | None:
        """The keys to keep, or None for all."""
        names = listed_names(self.metadata_field)
        if names == ["none"]:
            return []
        return names or None
