"""Documents as every reader gives them, one at a time or in column-wise batches."""

from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ir_lm.errors import InputError, place

Text = str | Sequence[str]
"""Text to analyse, or ready-made tokens that are taken as they are."""

MAX_FIELDS = 32
"""The most text fields that a collection may have."""

_TOKEN_OVERHEAD = 3
"""The characters that a token counts for beside its own, because it is a separate object."""


@dataclass(frozen=True, slots=True)
class Document:
    """One thing that a search can find.

    Parameters
    ----------
    id
        The name under which results give the document. It is unique in an index.
    fields
        What is searched, by the name of each field. A value is a text, or a list of ready-made
        tokens that are indexed as they are.
    metadata
        What is stored and can be filtered on, but is not searched. The values are kept as JSON.

    Examples
    --------
    >>> from ir_lm import Document
    >>> document = Document("d1", {"title": "Tides", "text": "The moon pulls."}, {"year": 1998})
    >>> document.title
    'Tides'
    >>> print(document.text)
    Tides
    The moon pulls.
    """

    id: str
    fields: Mapping[str, Text]
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        """The field `title`, or an empty string if the document has none."""
        return as_string(self.fields.get("title", ""))

    @property
    def text(self) -> str:
        """Every field, in order, a line each."""
        return "\n".join(as_string(text) for text in self.fields.values() if text)


@dataclass(frozen=True, slots=True)
class Origin:
    """Where the documents of a batch came from, so that a message can point to one of them."""

    source: str
    """What messages call the whole, such as a file's name."""
    numbers: Sequence[int] | None = None
    """The line on which each document starts, or else the number that `name_of` takes for it."""
    name_of: Callable[[int], str] | None = None
    """Says where a document is that has no line, as in `a.parquet, row 7`."""

    def __post_init__(self) -> None:
        if isinstance(self.numbers, list):
            # An origin is kept until the commit, and a list takes four times the memory.
            object.__setattr__(self, "numbers", array("q", self.numbers))

    @classmethod
    def counted(cls, prefix: str, done: int, count: int) -> "Origin":
        """Name `count` documents as in `document 7`, when `done` came before them."""
        return cls(prefix, range(done + 1, done + count + 1), partial("{} {}".format, prefix))

    def line(self, row: int) -> int | None:
        """Return the line on which one document of the batch starts, if it has one."""
        return None if self.numbers is None or self.name_of else self.numbers[row]

    def describe(self, row: int) -> str:
        """Say where one document of the batch is, as in `notes.csv, line 7`."""
        if self.numbers and self.name_of:
            return self.name_of(self.numbers[row])
        return place(self.source, self.line(row))

    def error(self, row: int, problem: str) -> InputError:
        """Make the error for a problem with one document of the batch."""
        return InputError.at(self.describe(row), None, problem)

    def part(self, rows: slice) -> "Origin":
        """Return the origin of some of the documents."""
        return Origin(self.source, self.numbers and self.numbers[rows], self.name_of)


@dataclass(frozen=True, slots=True)
class DocumentBatch:
    """A few megabytes of documents. Columns spare the indexer an object for each document.

    Every column is as long as `ids`. Here are two documents, of which the second has no title:

        ids       ["d1", "d2"]
        fields    {"title": ["Tides", ""], "text": ["The moon pulls.", "Rivers run."]}
        metadata  [{"year": 1998}, {}]

    If no document has metadata, `metadata` may be None.
    """

    ids: list[str]
    fields: Mapping[str, Sequence[Text]]
    metadata: Sequence[Mapping[str, Any]] | None
    origin: Origin
    vectors: Any = None
    """Each document's vector, in a list or as the rows of an array, if they have any."""

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Document]:
        for row, identifier in enumerate(self.ids):
            fields = {name: texts[row] for name, texts in self.fields.items() if texts[row]}
            metadata = self.metadata[row] if self.metadata else {}
            yield Document(identifier, fields, metadata)

    def part(self, rows: slice) -> "DocumentBatch":
        """Return a batch of some of the documents."""
        fields = {name: texts[rows] for name, texts in self.fields.items()}
        metadata = self.metadata[rows] if self.metadata else None
        vectors = None if self.vectors is None else self.vectors[rows]
        return DocumentBatch(self.ids[rows], fields, metadata, self.origin.part(rows), vectors)


def text_sizes(texts: Sequence[Text]) -> list[int]:
    """Count the characters of each text. A ready-made token counts for a few more than it has."""
    if set(map(type, texts)) <= {str}:
        return list(map(len, texts))
    return [
        len(text) if isinstance(text, str) else sum(map(len, text)) + _TOKEN_OVERHEAD * len(text)
        for text in texts
    ]


def as_string(text: Text) -> str:
    """Return a text as it is, or ready-made tokens with spaces between them."""
    return text if isinstance(text, str) else " ".join(text)
