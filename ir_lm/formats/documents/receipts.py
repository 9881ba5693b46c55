"""What was read from each file of a folder, so that a later pass can tell what has changed."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from xxhash import xxh3_64

from ir_lm.formats.documents.naming import SourceFile, Stamp
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.io import sources
from ir_lm.records import DocumentBatch

NO_STAMP = Stamp(-1, 0, 0)
"""The stamp of no file. One that is recorded with it is read again."""
NO_DIGEST = 0

_MOST_DIGESTED_BYTES = 64 << 20
"""A larger file gets no digest, so it is read only once, and again whenever its stamp changes."""
_SECOND = 10**9
# How long a file system's clock may stand still, in nanoseconds. FAT's has steps of two seconds.
_FINE_TICK = 20_000_000
_COARSE_TICK = 2 * _SECOND


@dataclass(slots=True)
class Receipt:
    """One file as it was just before it was read, and the ids of its documents."""

    file: SourceFile
    stamp: Stamp = NO_STAMP
    digest: int = NO_DIGEST
    is_collection: bool = False
    documents: int = 0
    ids: bytearray = field(default_factory=bytearray)
    """In UTF-8, each followed by NUL."""

    def noting(self, batches: Iterable[DocumentBatch]) -> Iterator[DocumentBatch]:
        """Pass on the file's documents, and take down their ids."""
        for batch in filter(None, batches):
            self.ids += "\0".join([*batch.ids, ""]).encode()
            self.documents += len(batch)
            yield batch


@dataclass
class Receipts:
    """The receipts of one pass, in the order of reading. A pass over no folder leaves none."""

    options: ReadOptions = field(default_factory=ReadOptions)
    files: list[Receipt] = field(default_factory=list)

    @classmethod
    def joined(cls, passes: Sequence["Receipts"]) -> "Receipts":
        """Join passes that follow one another, and may each have read only a part of a file."""
        files: list[Receipt] = []
        for receipt in chain.from_iterable(each.files for each in passes):
            if not files or files[-1].file != receipt.file:
                files.append(receipt)
                continue
            whole = files[-1]
            whole.ids += receipt.ids
            whole.documents += receipt.documents
            whole.is_collection |= receipt.is_collection or whole.documents > 1
            if whole.stamp != receipt.stamp:  # It was edited between the readings.
                whole.stamp = NO_STAMP
        return cls(passes[0].options, files) if files else cls()


class HashedFile(NamedTuple):
    """A file at one moment."""

    stamp: Stamp
    digest: int
    content: bytes | None = None
    """Its bytes, if they are so few that keeping them is cheaper than reading them again."""


def hash_file(path: str) -> HashedFile:
    """Stamp and hash a file. Any edit after this call gives it another stamp."""
    with sources.unpacking(path), open(path, "rb") as file:  # noqa: PTH123 (a Path is slower)
        stamp = Stamp.of(os.fstat(file.fileno()))
        _wait_for_next_tick(stamp)
        if stamp.size > _MOST_DIGESTED_BYTES:
            return HashedFile(stamp, NO_DIGEST)
        start = file.read(min(stamp.size + 1, sources.BLOCK_BYTES))
        hasher = xxh3_64(start)
        if len(start) == stamp.size:
            return HashedFile(stamp, hasher.intdigest(), start)
        while block := file.read(sources.BLOCK_BYTES):
            hasher.update(block)
    return HashedFile(stamp, hasher.intdigest())


def _wait_for_next_tick(stamp: Stamp) -> None:
    """Let the clock move on from a file's last change, as a second edit might get the same time."""
    tick = (
        _FINE_TICK if stamp.modified % _SECOND or stamp.status_changed % _SECOND else _COARSE_TICK
    )
    now = time.time_ns()
    for moment in (stamp.status_changed, stamp.modified):
        if 0 <= now - moment < tick:
            time.sleep((moment + tick - now) / _SECOND)
            return
