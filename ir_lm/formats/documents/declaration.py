"""What a format of documents declares about itself.

A format is a `TextFormat` or a `BinaryFormat`, by what its reader is given. In both, the reader
parses a file into records or columns and hands them to the file's `KeyRules`, which apply the
user's options, check the values and make the batches.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ir_lm.errors import InputError
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.io.sources import ByteSource, TextSource
from ir_lm.options import option
from ir_lm.records import DocumentBatch

TextReader = Callable[[TextSource, KeyRules], Iterable[DocumentBatch]]
BinaryReader = Callable[[ByteSource, KeyRules], Iterable[DocumentBatch]]


@dataclass(frozen=True, kw_only=True)
class _Declaration:
    """What formats of both kinds declare."""

    name: str
    """What the `format` option calls it."""
    aliases: tuple[str, ...] = ()
    """Other names that the option takes."""
    summary: str
    """What it reads, in a few words, for the list of formats that users see."""
    suffixes: tuple[str, ...] = ()
    """Suffixes that settle that a file is in this format, in lower case and without a dot."""
    recognises: Callable[[bytes], object] | None = None
    """Tells from its first bytes whether a file is in this format, where no suffix has."""
    one_document: bool = False
    """Whether a file is one document, which is called a *page*, rather than many."""

    @property
    def names(self) -> tuple[str, ...]:
        """Every name that the `format` option takes for it."""
        return (self.name, *self.aliases)


@dataclass(frozen=True, kw_only=True)
class TextFormat(_Declaration):
    """A format whose reader gets text: decompressed, decoded, and with line feeds for line ends.

    Its `recognises` sees the first 64 KiB of that text, as UTF-8.
    """

    read: TextReader
    weak_suffixes: tuple[str, ...] = ()
    """Suffixes that other formats use too. They count only if no format recognises the text."""


@dataclass(frozen=True, kw_only=True)
class BinaryFormat(_Declaration):
    """A format whose reader gets bytes, which are only decompressed.

    Its `recognises` sees the first 1 KiB. A file that is found to be in such a format is read so
    even if the `format` option names another, which could make no sense of it.
    """

    read: BinaryReader


DocumentFormat = TextFormat | BinaryFormat


def page_reader(sections_of: Callable[[str], Mapping[str, object]]) -> TextReader:
    """Make the reader of a format in which a file is one document.

    `sections_of` turns the file's whole text into a `text`, perhaps a `title`, and any metadata.
    """

    def read(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
        remedy = f"if it holds many documents, give its {option('format')}, such as tsv or lines"
        yield rules.from_page(sections_of(source.text(remedy)), source.name)

    return read


class UnreadableFileError(InputError):
    """A file that is one document, and whose text cannot be had, as that of an encrypted PDF."""

    def __init__(self, source: str, problem: str) -> None:
        super().__init__(source, problem)
        self.source = source
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.source}: {self.problem}"
