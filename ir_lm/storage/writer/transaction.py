"""Changing an index: any number of steps under the writer's lock, then one atomic commit."""

import os
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.arrays import Int64Array
from ir_lm.errors import InputError, StorageError, notices
from ir_lm.formats.documents.passages import document_id
from ir_lm.jit.workers import Workers
from ir_lm.options import option
from ir_lm.records import MAX_FIELDS, DocumentBatch
from ir_lm.storage.addresses import document_of, segment_of
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry, Manifest, SegmentEntry, encode_manifest
from ir_lm.storage.folder_record import FolderRecord
from ir_lm.storage.reader.index_encoder import IndexEncoder
from ir_lm.storage.reader.snapshot import Snapshot, extended_field_order
from ir_lm.storage.reader.totals import measure, measure_again, save_statistics
from ir_lm.storage.segment.registry import components_chosen_by
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.vectors import VECTORS
from ir_lm.storage.statistics import Statistics
from ir_lm.storage.writer.assembly import SegmentWriter
from ir_lm.storage.writer.builder import NewSegment, build_segments
from ir_lm.storage.writer.deleting import deletion_of
from ir_lm.storage.writer.duplicates import superseded
from ir_lm.storage.writer.merge import due_for_compacting, due_for_merging, merge
from ir_lm.storage.writer.vectors import VectorSource, require_one_size
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT

Item = TypeVar("Item")


class Added(NamedTuple):
    """What became of the documents that were given to `Index.add`.

    Attributes
    ----------
    new
        How many had an id that the index lacked.
    replaced
        How many took the place of an earlier document with the same id.
    skipped
        How many were left out, because an earlier document had the same id.
    """

    new: int
    replaced: int
    skipped: int


class Transaction:
    """The steps of one change, which starts from the snapshot `base` or from nothing.

    Until `commit`, it only writes files that no manifest names, so failing changes nothing.
    """

    def __init__(
        self,
        folder: Folder,
        base: Snapshot | None,
        options: BuildOptions,
        encoder: IndexEncoder | None,
    ) -> None:
        self.folder = folder
        self.options = replace(options, passages=base.manifest.passage_words) if base else options
        self.components = base.components if base else components_chosen_by(options)
        self.segments = list(base.segments) if base else []
        self.base = base
        self.records = _records_of(base) if base else []
        """What the index knows of each folder that it has documents from."""
        self.vectors = VectorSource(base, options, encoder)
        self._field_order = base.field_order if base else []
        self._touched: list[Strings] = []
        """The terms of the documents that have come or gone since `base`."""
        self._process = os.getpid()

    def reading(self, items: Iterable[Item]) -> Iterator[Item]:
        """Items that the user's code makes. If it forks, only the parent goes on with the write."""
        for item in items:
            self._require_own_process()
            yield item
        self._require_own_process()

    def write(self, batches: Iterable[DocumentBatch], analyzer: Analyzer) -> list[NewSegment]:
        """Write segments of new documents, for `adopt`."""
        vectors = self.vectors.maker()
        return list(
            build_segments(self.folder, batches, analyzer, self.components, self.options, vectors)
        )

    def adopt(self, written: Iterable[NewSegment]) -> Added:
        """Take in one or more new segments, given in the order that their documents were read."""
        new = list(written)
        if not new:
            raise InputError("there are no documents to index")
        live_before = self._live()
        self.segments += [self._open(segment.file) for segment in new]
        if self.base:
            self._touched += [segment.terms.strings for segment in self.segments[-len(new) :]]
        self._check_field_count()
        if VECTORS in self.components:
            require_one_size(self.segments)
        self._field_order = extended_field_order(self._field_order, self.segments)
        if len(self.segments) > 1:
            self._delete_repeated_ids(new)
        gained = self._live() - live_before
        repeated = sum(segment.documents_read for segment in new) - gained
        if self.options.duplicates == "skip":
            return Added(new=gained, replaced=0, skipped=repeated)
        return Added(new=gained, replaced=repeated, skipped=0)

    def delete(self, addresses: Int64Array) -> None:
        """Delete documents. The addresses are those of `base`, so this must be the first step.

        Any passage stands for its whole document.
        """
        owners = segment_of(addresses)
        documents = document_of(addresses)
        by_segment = [documents[owners == number] for number in range(len(self.segments))]
        self._disown(by_segment)
        self._delete(by_segment)

    def merge_if_due(self) -> None:
        """Merge the segments that have become too many, or hold too many dead documents."""
        self._merge_while(due_for_merging)

    def compact(self) -> None:
        """Merge all the segments that fit together, and drop every dead document."""
        self._merge_while(due_for_compacting)
        if len(self.segments) > 1:
            notices.info(
                "%d segments remain, as larger ones would not fit in %s or in a segment",
                len(self.segments),
                option("memory"),
            )

    def commit(self, analyzer_settings: Mapping[str, Any]) -> Snapshot:
        """Make the steps so far the state of the index. If this raises, it holds the old or new."""
        self._require_own_process()
        manifest = Manifest(
            segments=[segment.entry for segment in self.segments],
            statistics=save_statistics(self.folder, self._statistics()),
            folders=[record.save(self.folder) for record in self.records],
            analyzer=dict(analyzer_settings),
            components=[component.name for component in self.components],
            field_order=self._field_order,
            encoder=self.vectors.record,
            vector_field=self.vectors.field,
            passage_words=self.options.passages,
        )
        encoded = encode_manifest(manifest)
        # It is opened first, so that a commit which could not be opened is never made.
        snapshot = Snapshot(self.folder, encoded, self.segments)
        self.folder.commit(encoded)
        return snapshot

    def _statistics(self) -> Statistics:
        if self.base is None:
            return measure(self.segments)
        return measure_again(self.base.statistics, self.base.segments, self.segments, self._touched)

    def _live(self) -> int:
        return sum(segment.live_documents for segment in self.segments)

    def _open(self, file: FileEntry) -> Segment:
        return Segment(SegmentEntry(file), self.components, self.folder.load(file))

    def _require_own_process(self) -> None:
        if os.getpid() != self._process:
            raise StorageError(
                f"this process was forked during a write to {self.folder}, "
                "which only its parent can finish"
            )

    def _check_field_count(self) -> None:
        """Refuse too many fields, or the merge that joins them would fail every later change."""
        if len({name for segment in self.segments for name in segment.fields}) > MAX_FIELDS:
            raise InputError(
                f"the index would have more than {MAX_FIELDS} text fields; make the rest metadata,"
                " or compact the index if only deleted documents have some of them"
            )

    def _delete_repeated_ids(self, new: Sequence[NewSegment]) -> None:
        """Leave one document for each id. `new` are the last of the segments."""
        first_new = len(self.segments) - len(new)

        def describe(part: int, document: int) -> str:
            if part < first_new:
                return "the index"
            segment = new[part - first_new]
            return segment.provenance.describe(int(segment.rows[document]))

        new_ids = [segment.ids.strings for segment in self.segments[first_new:]]
        candidates = [_live_holders(new_ids, segment) for segment in self.segments[:first_new]]
        candidates += [np.argsort(segment.rows) for segment in new]
        ids = [segment.ids.strings for segment in self.segments]
        parts = list(zip(ids, candidates, strict=True))
        are_passages = self.options.passages is not None
        losers = superseded(parts, self.options.duplicates, describe, are_passages=are_passages)
        self._disown(losers[:first_new])
        self._delete(losers)

    def _disown(self, documents_by_segment: Sequence[Int64Array | list[int]]) -> None:
        """Note that these documents of the first segments are going, so that no file claims them.

        Otherwise a sync might delete another document that has come to have the same id.
        """
        if self.records and any(map(len, documents_by_segment)):
            pairs = zip(self.segments, documents_by_segment, strict=False)
            parts = [segment.ids.strings.take(np.asarray(numbers)) for segment, numbers in pairs]
            ids = Strings.joined(parts)
            if self.options.passages:
                ids = Strings.of(list(set(map(document_id, ids.tolist()))))
            self.records = [record.disowning(ids) for record in self.records]

    def _delete(self, documents_by_segment: Sequence[Int64Array | list[int]]) -> None:
        """Delete these live documents, and drop each segment that is left with none."""
        remaining = []
        for segment, named in zip(self.segments, documents_by_segment, strict=True):
            if not len(named):
                remaining.append(segment)
                continue
            documents = np.unique(segment.all_passages(named))
            if len(documents) == segment.live:
                self._touched.append(segment.terms.strings)
                continue
            deletions = deletion_of(documents, segment, self.base)
            self._touched.append(segment.terms.strings.take(deletions.lost_frequencies[:, 0]))
            remaining.append(segment.without(deletions, self.folder))
        self.segments = remaining

    def _merge_while(self, due: Callable[[list[Segment], int], list[list[Segment]]]) -> None:
        """Merge the groups that are due, until the merged segments make no more due."""
        with Workers(self.options.threads) as workers:
            while groups := due(self.segments, self.options.budget):
                for group in groups:
                    self._merge(group, workers)

    def _merge(self, group: list[Segment], workers: Workers) -> None:
        file = merge(self.folder, group, SegmentWriter(self.components, self.options, workers))
        self.segments = [segment for segment in self.segments if segment not in group]
        self.segments.append(self._open(file))


def _live_holders(ids: Sequence[Strings], segment: Segment) -> Int64Array:
    """The live documents of a segment that have any of these ids, in order."""
    found = np.concatenate([segment.ids.find(some) for some in ids])
    documents: Int64Array = np.unique(found[found != ABSENT])
    return documents.compress(~segment.dead[documents])


def _records_of(snapshot: Snapshot) -> list[FolderRecord]:
    return list(map(FolderRecord.read, snapshot.folder_files, snapshot.manifest.folders))


@contextmanager
def creating(
    folder: Folder, options: BuildOptions, encoder: IndexEncoder | None = None
) -> Iterator[Transaction]:
    """A transaction that makes a new index. Any old one stays whole until the commit."""
    with occupying(folder, options.overwrite):
        transaction = Transaction(folder, None, options, encoder)
        try:
            yield transaction
        except BaseException as error:
            # The error's frames would keep the files mapped, and so on Windows their folder too.
            if transaction.segments:
                transaction.segments.clear()
                traceback.clear_frames(error.__traceback__)
            raise


@contextmanager
def occupying(folder: Folder, overwrite: bool) -> Iterator[None]:
    """Be the writer of a folder that is free for a new index."""
    # Once before the lock's file is put there, and again in case another writer has just finished.
    folder.check_free(overwrite=overwrite)
    with folder.writing(), _tidying(folder):
        folder.check_free(overwrite=overwrite)
        yield


@contextmanager
def changing(
    known: Snapshot, options: BuildOptions, encoder: IndexEncoder | None = None
) -> Iterator[tuple[Transaction, Snapshot]]:
    """A transaction on the latest commit, which may be newer than the one that the caller knows."""
    with known.folder.writing():
        # Before tidying, which would take every file of a lost manifest for a leftover.
        base = Snapshot.latest(known.folder, known)
        with _tidying(known.folder):
            yield Transaction(known.folder, base, options, encoder), base


@contextmanager
def _tidying(folder: Folder) -> Iterator[None]:
    """Remove the files that no commit uses, whether the write inside succeeds or fails."""
    # Beforehand too, since what a crash left may be what fills the disk.
    folder.remove_unused()
    writer = os.getpid()
    try:
        yield
    finally:
        # A forked child would take the files that its parent has yet to commit for leftovers.
        if os.getpid() == writer:
            folder.remove_unused()
