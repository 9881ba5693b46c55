"""Documents as every reader gives them, one at a time or in column-wise batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ir_lm.errors import place

Text = str | Sequence[str]
"""Text to analyse, or ready-made tokens that are taken as they are."""

MAX_FIELDS = 32
_TOKEN_OVERHEAD = 3


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    fields: Mapping[str, Text]
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return as_string(self.fields.get("title", ""))

    @property
    def text(self) -> str:
        """Every field, in order, a line each."""
        return "\n".join(as_string(text) for text in self.fields.values() if text)


@dataclass(frozen=True, slots=True)
class Origin:
    """Where the documents of a batch came from: one source for all, or one each."""

    source: str | Sequence[str]
    lines: Sequence[int] | None = None

    def describe(self, row: int) -> str:
        source = self.source if isinstance(self.source, str) else self.source[row]
        return place(source, None if self.lines is None else self.lines[row])


@dataclass(frozen=True, slots=True)
class DocumentBatch:
    """A few megabytes of documents. Columns spare the indexer an object for each document.

    Every column is as long as `ids`; a document that lacks a field has "" there.
    """

    ids: list[str]
    fields: Mapping[str, Sequence[Text]]
    metadata: Sequence[Mapping[str, Any]] | None
    origin: Origin

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Document]:
        for row, identifier in enumerate(self.ids):
            fields = {name: texts[row] for name, texts in self.fields.items() if texts[row]}
            yield Document(identifier, fields, self.metadata[row] if self.metadata else {})


def text_sizes(texts: Sequence[Text]) -> list[int]:
    """The characters of each text. A token counts for a few more, being an object of its own."""
    if set(map(type, texts)) <= {str}:
        return list(map(len, texts))
    return [
        len(text) if isinstance(text, str) else sum(map(len, text)) + _TOKEN_OVERHEAD * len(text)
        for text in texts
    ]


def as_string(text: Text) -> str:
    return text if isinstance(text, str) else " ".join(text)
