"""Changing an index: any number of steps under the writer's lock, then one atomic commit."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import InputError, StorageError, notices
from ir_lm.jit.workers import Workers
from ir_lm.records import MAX_FIELDS
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import (
    FileEntry,
    Manifest,
    SegmentEntry,
    Settings,
    encode_manifest,
)
from ir_lm.storage.reader.snapshot import DOCUMENT_BITS, Snapshot
from ir_lm.storage.reader.vocabulary import save_statistics
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.writer.builder import NewSegment, WriteOptions
from ir_lm.storage.writer.duplicates import superseded
from ir_lm.storage.writer.merge import due_for_compacting, due_for_merging, merge

Item = TypeVar("Item")


class Added(NamedTuple):
    """What became of the documents that were read."""

    new: int
    replaced: int
    skipped: int


class Transaction:
    """Until `commit`, it only writes files that no manifest names, so failing changes nothing."""

    def __init__(self, folder: Folder, base: Snapshot | None, options: WriteOptions) -> None:
        self.folder, self.options = folder, options
        self.segments = list(base.segments) if base else []
        self._process = os.getpid()

    def reading(self, items: Iterable[Item]) -> Iterator[Item]:
        """Items that the user's code makes. If it forks, only the parent goes on with the write."""
        for item in items:
            self._require_own_process()
            yield item
        self._require_own_process()

    def adopt(self, written: Iterable[NewSegment]) -> Added:
        """Take in new segments, given in the order that their documents were read."""
        new, kept = list(written), len(self.segments)
        if not new:
            raise InputError("there are no documents to index")
        before = sum(segment.live for segment in self.segments)
        self.segments += [self._open(each.file) for each in new]
        # Refused now, or the merge that brought them together would fail every later change.
        if len({name for each in self.segments for name in each.fields}) > MAX_FIELDS:
            raise InputError(
                f"the index would have more than {MAX_FIELDS} text fields; make the rest metadata,"
                " or compact the index if only deleted documents have some of them"
            )

        def describe(part: int, number: int) -> str:
            if part < kept:
                return "the index"
            return new[part - kept].provenance.describe(int(new[part - kept].rows[number]))

        if len(self.segments) > 1:
            numbers = [np.flatnonzero(~each.dead) for each in self.segments[:kept]]
            numbers += [np.argsort(each.rows) for each in new]
            parts = [(it.ids.strings, own) for it, own in zip(self.segments, numbers, strict=True)]
            self._delete(superseded(parts, self.options.duplicates, describe))
        gained = sum(segment.live for segment in self.segments) - before
        repeated = sum(each.rows_read for each in new) - gained
        if self.options.duplicates == "skip":
            return Added(gained, 0, repeated)
        return Added(gained, repeated, 0)

    def delete(self, addresses: Array) -> None:
        """Takes addresses in the snapshot that it began from, and so must be the first step."""
        owners = addresses >> 32
        self._delete([addresses[owners == at] & DOCUMENT_BITS for at in range(len(self.segments))])

    def merge_if_due(self) -> None:
        self._merge_while(due_for_merging)

    def compact(self) -> None:
        self._merge_while(due_for_compacting)
        if len(self.segments) > 1:
            notices.info(
                "%d segments remain, as larger ones would not fit in --memory or in a segment",
                len(self.segments),
            )

    def commit(self, settings: Settings) -> Snapshot:
        self._require_own_process()
        entries = [segment.entry for segment in self.segments]
        statistics = save_statistics(self.folder, self.segments)
        manifest = encode_manifest(Manifest(settings, entries, statistics))
        snapshot = Snapshot(self.folder, manifest, self.segments)
        self.folder.commit(manifest)
        return snapshot

    def _require_own_process(self) -> None:
        if os.getpid() != self._process:
            raise StorageError(
                f"this process was forked during a write to {self.folder}, "
                "which only its parent can finish"
            )

    def _open(self, file: FileEntry) -> Segment:
        return Segment(SegmentEntry(file), self.folder.load(file), None)

    def _delete(self, doomed: Sequence[Array | list[int]]) -> None:
        self.segments = [
            segment.without(documents, self.folder) if len(documents) else segment
            for segment, documents in zip(self.segments, doomed, strict=True)
            if len(np.unique(documents)) < segment.live
        ]

    def _merge_while(self, due: Callable[[list[Segment], int], list[list[Segment]]]) -> None:
        with Workers(self.options.threads) as workers:
            while groups := due(self.segments, self.options.budget):
                for group in groups:
                    merged = self._open(merge(self.folder, group, workers))
                    self.segments = [each for each in self.segments if each not in group] + [merged]


@contextmanager
def creating(folder: Folder, options: WriteOptions, *, overwrite: bool) -> Iterator[Transaction]:
    # Once before the lock's file is put there, and again in case another writer has just finished.
    folder.check_free(overwrite=overwrite)
    with folder.writing(), _tidying(folder):
        folder.check_free(overwrite=overwrite)
        yield Transaction(folder, None, options)


@contextmanager
def changing(known: Snapshot, options: WriteOptions) -> Iterator[tuple[Transaction, Snapshot]]:
    """A transaction on the latest commit, which may be newer than the one that the caller knows."""
    with known.folder.writing():
        # Before tidying, which would take every file of a lost manifest for a leftover.
        base = Snapshot.latest(known.folder, known)
        with _tidying(known.folder):
            yield Transaction(known.folder, base, options), base


@contextmanager
def _tidying(folder: Folder) -> Iterator[None]:
    # First too, since what a crash left may be what fills the disk.
    folder.remove_unused()
    writer = os.getpid()
    try:
        yield
    finally:
        # A forked child would take the files that its parent has yet to commit for leftovers.
        if os.getpid() == writer:
            folder.remove_unused()
