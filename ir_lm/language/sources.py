"""The text in whatever a user points at: plain files, collections or an index."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ir_lm.formats.readers.detection import HEAD_BYTES, container_format, text_format
from ir_lm.formats.records import Document, Text
from ir_lm.formats.sources import STANDARD_INPUT, PathLike, open_bytes, open_text
from ir_lm.language.splitting import texts_of, unwrapped
from ir_lm.storage.folder import DiskFolder
from ir_lm.storage.manifest import MANIFEST_NAME
from ir_lm.storage.snapshot import Snapshot


def is_index(path: PathLike) -> bool:
    return (Path(path) / MANIFEST_NAME).is_file()


def is_plain_text(path: PathLike) -> bool:
    """Whether nothing marks it as a collection. A pipe cannot be looked into, so it is text."""
    if path == STANDARD_INPUT or not Path(path).is_file():
        return path == STANDARD_INPUT or (Path(path).exists() and not Path(path).is_dir())
    with open_bytes(path) as stream:
        head = stream.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    return not (container_format(str(path), head) or text_format(str(path), head))


def read_texts(
    paths: Sequence[PathLike],
    read: Callable[[Sequence[PathLike]], Iterable[Document]],
    *,
    plain: bool | None = None,
    encoding: str = "utf-8",
    pretokenized: bool = False,
    wrapped: bool = False,
) -> Iterator[Text]:
    """Pieces of text, each of whole sentences. Unless told, each path shows if it is `plain`."""
    for path in paths:
        if is_index(path):
            documents: Iterable[Document] = Snapshot.latest(DiskFolder(Path(path))).documents()
            yield from texts_of(documents, pretokenized=pretokenized)
        elif is_plain_text(path) if plain is None else plain and not Path(path).is_dir():
            with open_text(path, encoding) as source:
                blocks = (block.text() for block in source.blocks())
                yield from map(unwrapped, _whole_paragraphs(blocks)) if wrapped else blocks
        else:
            yield from texts_of(read([path]), pretokenized=pretokenized)


def _whole_paragraphs(blocks: Iterable[str]) -> Iterator[str]:
    unfinished = ""
    for block in blocks:
        done, _, rest = block.rpartition("\n\n")
        yield unfinished + done
        unfinished = rest
    yield unfinished
