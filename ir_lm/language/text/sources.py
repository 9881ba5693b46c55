"""The text in whatever a user points at: plain files, collections or an index."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ir_lm.formats.documents.detection import container_format, read_head, text_format
from ir_lm.formats.documents.source import read_documents
from ir_lm.formats.io.index_names import holds_index
from ir_lm.formats.io.sources import STANDARD_INPUT, PathLike, open_text, read_lines
from ir_lm.language.text.sentences import texts_of, unwrapped
from ir_lm.records import Document, Text, as_string
from ir_lm.storage.files.folder import DiskFolder
from ir_lm.storage.reader.snapshot import Snapshot

Reader = Callable[[Sequence[PathLike]], Iterable[Document]]


def is_plain_text(path: PathLike) -> bool:
    """Whether nothing marks it as a collection. A pipe cannot be looked into, so it is text."""
    if path == STANDARD_INPUT or not Path(path).is_file():
        return path == STANDARD_INPUT or (Path(path).exists() and not Path(path).is_dir())
    head = read_head(path)
    return not (container_format(str(path), head) or text_format(str(path), head))


def read_texts(
    paths: Sequence[PathLike],
    read: Reader,
    *,
    plain: bool | None = None,
    encoding: str = "utf-8",
    pretokenized: bool = False,
    wrapped: bool = False,
) -> Iterator[Text]:
    """Pieces of text, each of whole sentences. Unless told, each path shows if it is `plain`."""
    for path in paths:
        if is_plain_text(path) if plain is None else plain and not Path(path).is_dir():
            with open_text(path, encoding) as source:
                blocks = (block.text() for block in source.blocks())
                yield from map(unwrapped, _whole_paragraphs(blocks)) if wrapped else blocks
        else:
            yield from texts_of(_documents(path, read), pretokenized=pretokenized)


def texts_to_score(
    path: PathLike, encoding: str = "utf-8", *, pretokenized: bool = False
) -> Iterator[str]:
    """Each line of a text file, or each document of a collection, read as in training."""
    if is_plain_text(path):
        return (line for _, line in read_lines(path, encoding))
    documents = _documents(path, lambda paths: read_documents(*paths, encoding=encoding))
    fields = (texts_of([document], pretokenized=pretokenized) for document in documents)
    return ("\n".join(map(as_string, each)) for each in fields)


def _documents(path: PathLike, read: Reader) -> Iterable[Document]:
    if holds_index(Path(path)):
        return Snapshot.latest(DiskFolder(Path(path))).documents()
    return read([path])


def _whole_paragraphs(blocks: Iterable[str]) -> Iterator[str]:
    unfinished = ""
    for block in blocks:
        done, _, rest = block.rpartition("\n\n")
        yield unfinished + done
        unfinished = rest
    yield unfinished
