"""Reading documents, from files of any supported format or from a program's own objects."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ir_lm import progress
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.documents import discovery, keys
from ir_lm.formats.documents.batches import evened
from ir_lm.formats.documents.files import FileReader
from ir_lm.formats.documents.objects import object_batches
from ir_lm.formats.documents.options import FORMATS, ReadOptions
from ir_lm.formats.documents.values import MAX_ID_LENGTH
from ir_lm.formats.io.sources import STANDARD_INPUT, PathLike
from ir_lm.messages import listed
from ir_lm.records import Document, DocumentBatch

__all__ = [
    "FORMATS",
    "MAX_ID_LENGTH",
    "DocumentSource",
    "ReadOptions",
    "as_batches",
    "read_documents",
]


class DocumentSource:
    """Documents in files. Each pass reads them afresh, a few megabytes at a time."""

    def __init__(self, entries: Sequence[discovery.Entry], options: ReadOptions) -> None:
        self.options = options
        self._entries = list(entries)
        self._warned: set[str] = set()
        self._streams_used = False

    def __repr__(self) -> str:
        return f"<DocumentSource of {listed([entry.path for entry in self._entries], 3)}>"

    @property
    def entries(self) -> Sequence[discovery.Entry]:
        return self._entries

    @property
    def files(self) -> list[Path]:
        """What a pass opens, in order. An archive is one file, and standard input is `-`."""
        return [Path(entry.path) for entry in self._entries]

    def only(self, files: Iterable[PathLike]) -> "DocumentSource":
        """The part in some of `files`, with the same ids. It can be sent to another process."""
        wanted = set(map(Path, files))
        if unknown := wanted.difference(self.files):
            raise ParameterError(f"not among the files: {listed(sorted(map(str, unknown)))}")
        return DocumentSource([e for e in self._entries if Path(e.path) in wanted], self.options)

    def __iter__(self) -> Iterator[Document]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[DocumentBatch]:
        total = self._stored_bytes()
        findings = keys.Findings(self._warned, keys.named_keys(self.options))
        with progress.task("Reading documents", total) as advance:
            reader = FileReader(self.options, findings, advance)
            yield from evened(chain.from_iterable(map(reader.read, self._entries)))
        reader.finish(self._entries)
        keys.require_named_keys(findings)

    def _stored_bytes(self) -> int | None:
        files = self.files
        streams = [f for f in files if str(f) == STANDARD_INPUT or (f.exists() and not f.is_file())]
        if not streams:
            return sum(file.stat().st_size for file in files if file.exists())
        if self._streams_used:
            raise InputError("a pipe can be read only once; save the documents to a file first")
        self._streams_used = True
        return None


def read_documents(*sources: PathLike, **options: Any) -> DocumentSource:
    """The documents in files, folders, archives or `-`. The options are those of `ReadOptions`."""
    if unknown := [name for name in options if name not in ReadOptions.__dataclass_fields__]:
        raise ParameterError.unknown("option", unknown[0], ReadOptions.__dataclass_fields__)
    if not sources or not all(isinstance(source, str | os.PathLike) for source in sources):
        raise ParameterError("name the files or folders to read, each as an argument of its own")
    settings = ReadOptions(**options)
    return DocumentSource(discovery.find_entries(sources, settings), settings)


def as_batches(documents: Any) -> Iterator[DocumentBatch]:
    """Valid batches of whatever a user calls documents.

    That is a mapping from ids to texts, lists of tokens or dicts of fields; an iterable of
    (id, text) pairs, record dicts, `Document`s or `DocumentBatch`es; a `DocumentSource`; one path
    or several; a pandas DataFrame or Series; or an Arrow table or reader.

    Ids are non-empty strings without NUL, and ids, text and metadata all encode as UTF-8.
    """
    if isinstance(documents, str | os.PathLike):
        documents = read_documents(documents)
    elif isinstance(documents, list | tuple | set | Iterator) and not hasattr(documents, "schema"):
        rest = iter(documents)
        first = list(islice(rest, 1))
        documents = chain(first, rest)
        if first and isinstance(first[0], str | os.PathLike):
            documents = _from_paths(list(documents))
    if isinstance(documents, DocumentSource):
        return documents.batches()
    return evened(object_batches(documents))


def _from_paths(paths: list[Any]) -> DocumentSource:
    try:
        return read_documents(*paths)
    except InputError as error:
        if not isinstance(paths[0], str) or os.path.exists(paths[0]):  # noqa: PTH110
            raise
        raise InputError(
            f"{error}; a list of strings is taken for paths, so give texts their ids,"
            " as in dict(enumerate(texts))"
        ) from None
