"""Reading documents, from files of any supported format or from a program's own objects."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from copy import copy
from dataclasses import fields, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ir_lm import progress
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.documents import registry
from ir_lm.formats.documents.batches import evened
from ir_lm.formats.documents.discovery import find_files
from ir_lm.formats.documents.files import FileReader
from ir_lm.formats.documents.findings import Findings
from ir_lm.formats.documents.keys import named_keys
from ir_lm.formats.documents.naming import SourceFile
from ir_lm.formats.documents.objects import HeldDocuments
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.receipts import Receipts
from ir_lm.formats.io.sources import STANDARD_INPUT, PathLike
from ir_lm.messages import listed
from ir_lm.options import option
from ir_lm.records import Document, DocumentBatch

_ONLY_FOR_FILES = ("format", "encoding", "columns", "include", "exclude", "keep_suffixes")


class DocumentSource:
    """Documents in files, as `read_documents` returns them.

    Iterate over it for each `Document`, or give it to `Index.build` or `Index.add`. Every pass
    reads the files afresh, a few megabytes at a time, so their size does not matter.
    """

    def __init__(
        self, entries: Sequence[SourceFile], options: ReadOptions, given: Iterable[str] = ()
    ) -> None:
        self.options = options
        self.given = tuple(given)  # The options that the user named, even with their defaults.
        self._entries = list(entries)
        self._warned: set[str] = set()  # A second pass does not repeat the notices of the first.
        self._has_read_pipes = False

    def __repr__(self) -> str:
        return f"<DocumentSource of {listed([entry.path for entry in self._entries], 3)}>"

    def __iter__(self) -> Iterator[Document]:
        return chain.from_iterable(self.batches())

    @property
    def entries(self) -> Sequence[SourceFile]:
        """Each of `files`, with the names that its documents get from it."""
        return self._entries

    @property
    def files(self) -> list[Path]:
        """What a pass opens, in order. An archive is one file, and standard input is `-`."""
        return [Path(entry.path) for entry in self._entries]

    def only(self, files: Iterable[PathLike]) -> "DocumentSource":
        """Select some of the files.

        Parameters
        ----------
        files
            Some of the paths in `files`.

        Returns
        -------
        DocumentSource
            Their documents, with the ids that they have in the whole. It can be sent to another
            process.
        """
        wanted = set(map(Path, files))
        unknown = wanted.difference(self.files)
        if unknown:
            raise ParameterError(f"not among the files: {listed(sorted(map(str, unknown)))}")
        entries = [entry for entry in self._entries if Path(entry.path) in wanted]
        return DocumentSource(entries, self.options, self.given)

    def batches(self) -> Iterator[DocumentBatch]:
        """Read the documents in batches, which is faster than one at a time.

        Yields
        ------
        DocumentBatch
            A few megabytes of documents, as columns.
        """
        return self._batches(None, is_whole=True)

    def recorded_batches(
        self, receipts: Receipts, *, is_whole: bool = True
    ) -> Iterator[DocumentBatch]:
        """Read as `batches` does and, if any file is in a folder, leave a receipt for each.

        Unless it `is_whole`, the source is only some files of a folder, and may hold no documents.
        """
        if is_whole and not any(entry.folder for entry in self._entries):
            return self.batches()
        receipts.options = self.options
        return self._batches(receipts, is_whole=is_whole)

    def _batches(self, receipts: Receipts | None, *, is_whole: bool) -> Iterator[DocumentBatch]:
        has_pipes = any(_is_pipe(Path(file.path)) for file in self._entries if not file.found)
        if has_pipes and self._has_read_pipes:
            raise InputError("a pipe can be read only once; save the documents to a file first")
        self._has_read_pipes |= has_pipes
        stored_bytes = None if has_pipes else sum(map(_stored_size, self._entries))
        findings = Findings(self._warned, named_keys(self.options) if is_whole else set())
        with progress.task("Reading documents", stored_bytes) as advance:
            reader = FileReader(self.options, findings, advance)

            def read(file: SourceFile) -> Iterator[DocumentBatch]:
                return reader.read_with_receipt(file, receipts) if receipts else reader.read(file)

            yield from evened(chain.from_iterable(map(read, self._entries)))
        reader.finish(self._entries if is_whole else ())
        findings.finish()


def _is_pipe(path: Path) -> bool:
    return str(path) == STANDARD_INPUT or (not path.is_file() and path.exists())


def _stored_size(file: SourceFile) -> int:
    """A file's size. One that is missing is reported when its turn comes to be read."""
    try:
        return os.stat(file.path).st_size  # noqa: PTH116 (a Path costs more than the call)
    except OSError:
        return 0


def read_documents(*sources: PathLike, **options: Any) -> DocumentSource:
    r"""Find the documents in files, folders and archives.

    Folders are listed at once, but no document is read until the result is used.

    Parameters
    ----------
    *sources
        Files, folders, tar or zip archives, or `-` for standard input. Any file may be compressed.
    **options
        Any of the following.

    Other Parameters
    ----------------
    format : str
        The format of every file, such as `"jsonl"`, `"csv"` or `"trec"`. By default it is told from
        each file's name and first bytes.
    encoding : str
        The encoding of the text, which is UTF-8 by default.
    id_field : str
        The key or column that holds the id, in place of the usual ones.
    text_fields : list of str
        The keys, columns or sections to search, in place of the usual ones. Here and for the id
        and metadata, a key inside an object is dotted, as in `"story.body"`.
    metadata_fields : list of str
        The keys to keep as metadata. By default these are all that are not searched.
    columns : list of str
        Names for the columns of a table that has no header.
    numbered : bool
        Give records the ids `FILE:1`, `FILE:2` and so on, instead of reading their ids.
    skip_broken : bool
        Skip a record that cannot be read, with a warning that names it, instead of stopping.
    include : list of str
        Patterns such as `"*.md"`. In a folder or archive, only files that match one are read.
    exclude : list of str
        Patterns for files of a folder or archive that are left out.
    keep_suffixes : bool
        Give a file that is one document its whole path for an id, as in `birds/owl.md`.
    vector_field : str
        The key or column that holds each document's ready-made vector, as a list of numbers.

    Returns
    -------
    DocumentSource
        The documents, which can be iterated over any number of times.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ir_lm import read_documents
    >>> _ = Path("notes.csv").write_text("id,text,year\nd1,The moon pulls.,1998\n")
    >>> list(read_documents("notes.csv"))
    [Document(id='d1', fields={'text': 'The moon pulls.'}, metadata={'year': 1998})]
    """
    settings = checked_options(options)
    if not sources or not all(map(_is_path, sources)):
        raise ParameterError("name the files or folders to read, each as an argument of its own")
    return DocumentSource(find_files(sources, settings), settings, options)


def checked_options(options: Mapping[str, Any]) -> ReadOptions:
    """Check the keywords of `read_documents`, before any reading."""
    valid_names = [field.name for field in fields(ReadOptions)]
    unknown = [name for name in options if name not in valid_names]
    if unknown:
        raise ParameterError.unknown("option", unknown[0], valid_names)
    settings = ReadOptions(**options)
    if settings.format is not None:
        registry.format_named(settings.format)
    return settings


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def as_batches(documents: Any) -> Iterator[DocumentBatch]:
    """Check whatever a user calls documents, and put them into batches.

    That is a mapping from ids to texts, lists of tokens or dicts of fields; an iterable of
    (id, text) pairs, record dicts, `Document`s or `DocumentBatch`es; a `DocumentSource`; one path
    or several; a pandas DataFrame or Series; or an Arrow table or reader.

    In the batches, ids are non-empty strings without NUL, and ids, text and metadata all encode
    as UTF-8. Documents that come from an index are valid already, and need not pass through here.
    """
    documents = with_files_found(documents)
    if not isinstance(documents, DocumentSource | HeldDocuments):
        documents = HeldDocuments(documents, ReadOptions())
    batches: Iterator[DocumentBatch] = documents.batches()
    return batches


def with_options(documents: Any, options: Mapping[str, Any]) -> Any:
    """Attach the keywords of `read_documents` to paths, records or a table, for `as_batches`."""
    if not options:
        return documents
    settings = checked_options(options)
    if settings != ReadOptions() and isinstance(documents, DocumentSource):
        raise ParameterError(f"give {listed(options)} to read_documents, which made the documents")
    documents = with_files_found(documents, **options)
    if settings == ReadOptions() or isinstance(documents, DocumentSource):
        return documents
    for name in _ONLY_FOR_FILES:
        if getattr(settings, name) != getattr(ReadOptions, name):
            raise ParameterError(f"{option(name)} is only for files")
    is_empty = isinstance(documents, Sized) and len(documents) == 0
    return documents if is_empty else HeldDocuments(documents, settings)


def options_of_reading(documents: Any) -> ReadOptions:
    """The options that are attached to some documents, or else the defaults."""
    has_options = isinstance(documents, DocumentSource | HeldDocuments)
    return documents.options if has_options else ReadOptions()


def with_vector_field(documents: Any, name: str) -> Any:
    """The same documents, whose vectors are read from this key unless they name another."""
    options = options_of_reading(documents)
    options = replace(options, vector_field=options.vector_field or name)
    if isinstance(documents, DocumentSource):
        source = copy(documents)
        source.options = options
        return source
    held = documents.documents if isinstance(documents, HeldDocuments) else documents
    return HeldDocuments(held, options)


def with_files_found(documents: Any, **options: Any) -> Any:
    """Turn a path, or several, into a `DocumentSource`. Any other documents stay as they are."""
    is_arrow_reader = hasattr(documents, "schema")
    if _is_path(documents):
        return read_documents(documents, **options)
    if isinstance(documents, list | tuple | set | Iterator) and not is_arrow_reader:
        # The first item shows whether these are paths. An iterator must get it back.
        rest = iter(documents)
        first = list(islice(rest, 1))
        documents = chain(first, rest) if first else []
        if first and _is_path(first[0]):
            return _from_paths(list(documents), options)
    return documents


def _from_paths(paths: list[PathLike], options: Mapping[str, Any]) -> DocumentSource:
    """Read a list of paths, with advice for a user who meant it as a list of texts."""
    try:
        return read_documents(*paths, **options)
    except InputError as error:
        if not isinstance(paths[0], str) or os.path.exists(paths[0]):  # noqa: PTH110
            raise
        raise InputError(
            f"{error}; a list of strings is taken for paths, so give texts their ids,"
            " as in dict(enumerate(texts))"
        ) from None
