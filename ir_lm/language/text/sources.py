"""The text in whatever a user points at: plain files, collections or an index."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ir_lm.formats.documents.detection import has_known_format
from ir_lm.formats.documents.source import read_documents
from ir_lm.formats.io.index_names import holds_index
from ir_lm.formats.io.sources import STANDARD_INPUT, PathLike, open_text, read_head, read_lines
from ir_lm.records import Document, Text, as_string
from ir_lm.storage.files.folder import DiskFolder
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.whole_documents import whole_documents

ReadCollection = Callable[[Sequence[PathLike]], Iterable[Document]]

_SINGLE_LINE_BREAK = re.compile(r"(?<!\n)\n(?![ \t]*\n)")


def read_texts(
    paths: Sequence[PathLike],
    read: ReadCollection,
    *,
    plain: bool | None = None,
    encoding: str = "utf-8",
    pretokenized: bool = False,
    wrapped: bool = False,
) -> Iterator[Text]:
    """Text to train on, in pieces that hold whole sentences.

    `plain` says whether the files are plain text or collections for `read`. If it is None, each
    file's name and start decide. `wrapped` says that a single line break in plain text is a space.
    """
    for path in paths:
        is_plain = _is_plain_text(path) if plain is None else plain
        if is_plain and not Path(path).is_dir():
            yield from _plain_text(path, encoding, wrapped)
        else:
            for document in _documents(path, read):
                yield from _fields(document, pretokenized)


def texts_to_score(
    path: PathLike, encoding: str = "utf-8", *, pretokenized: bool = False
) -> Iterator[str]:
    """Each line of a text file, or each document of a collection, read as in training."""
    if _is_plain_text(path):
        return (line for _, line in read_lines(path, encoding))
    documents = _documents(path, lambda paths: read_documents(*paths, encoding=encoding))
    return ("\n".join(map(as_string, _fields(document, pretokenized))) for document in documents)


def _is_plain_text(path: PathLike) -> bool:
    """Whether nothing marks it as a collection."""
    if path == STANDARD_INPUT:
        return True
    if not Path(path).is_file():
        # A pipe cannot be looked into without being used up, so it is taken as text.
        return Path(path).exists() and not Path(path).is_dir()
    return not has_known_format(str(path), read_head(path))


def _plain_text(path: PathLike, encoding: str, wrapped: bool) -> Iterator[str]:
    with open_text(path, encoding) as source:
        blocks = (block.text() for block in source.blocks())
        if wrapped:
            yield from map(_unwrapped, _whole_paragraphs(blocks))
        else:
            yield from blocks


def _whole_paragraphs(blocks: Iterable[str]) -> Iterator[str]:
    """The same text, cut again at the last empty line of each block."""
    unfinished = ""
    for block in blocks:
        finished, _, rest = block.rpartition("\n\n")
        yield unfinished + finished
        unfinished = rest
    yield unfinished


def _documents(path: PathLike, read: ReadCollection) -> Iterable[Document]:
    if holds_index(Path(path)):
        return whole_documents(Snapshot.latest(DiskFolder(Path(path))))
    return read([path])


def _fields(document: Document, pretokenized: bool) -> Iterator[Text]:
    """The text of each field. A collection's lines are often wrapped in mid-sentence."""
    for text in document.fields.values():
        if isinstance(text, str) and not pretokenized:
            yield _unwrapped(text)
        else:
            yield text


def _unwrapped(text: str) -> str:
    """The text with each paragraph on one line."""
    return _SINGLE_LINE_BREAK.sub(" ", text) if "\n" in text else text
