"""Bringing an index up to date with a folder, in one commit.

The documents of the files that have changed or gone are deleted, and the files that are new or have
changed are read. No other document is touched, so those that came from elsewhere stay.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ir_lm.analysis import Analyzer, Tokenizer
from ir_lm.arrays import BoolArray
from ir_lm.errors import InputError
from ir_lm.formats.documents.naming import SourceFile
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.receipts import Receipts
from ir_lm.formats.documents.source import DocumentSource
from ir_lm.formats.io.sources import PathLike
from ir_lm.messages import listed
from ir_lm.options import option
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.build_options import BuildOptions, DuplicatePolicy
from ir_lm.storage.folder_record import FileRows, FolderRecord, FolderSettings, place_of
from ir_lm.storage.reader.analysis_check import analyzer_of
from ir_lm.storage.reader.index_encoder import IndexEncoder
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.writer.bookkeeping import owning_what_stayed, taken_ids
from ir_lm.storage.writer.builder import NewSegment
from ir_lm.storage.writer.comparison import FolderComparison
from ir_lm.storage.writer.homes import laid_over, recorded_folder_above
from ir_lm.storage.writer.transaction import Transaction, changing


class Synced(NamedTuple):
    """What `Index.sync` found. Each number counts files, and only those that hold documents.

    Attributes
    ----------
    new
        How many the index lacked.
    changed
        How many were read again.
    removed
        How many are gone. A file that was renamed counts here, and as a new one.
    unchanged
        How many were left as they were.
    """

    new: int
    changed: int
    removed: int
    unchanged: int


class SyncRequest(NamedTuple):
    """What the user asked of a sync."""

    folder: PathLike
    reading: Mapping[str, Any]
    """The options of `read_documents` that are to differ from the recorded ones."""
    duplicates: DuplicatePolicy | None
    force: bool


def sync(
    known: Snapshot,
    request: SyncRequest,
    tokenizer: Tokenizer | None,
    encoder: IndexEncoder,
    options: BuildOptions,
) -> tuple[Snapshot, Synced]:
    """Make the index's documents from a folder those that a fresh index of it would have."""
    if not isinstance(request.folder, str | os.PathLike) or not Path(request.folder).is_dir():
        raise InputError(f"there is no folder {request.folder}; nothing was changed")
    with changing(known, options, encoder) as (transaction, base):
        record, comparison = _recognised(transaction.records, base, request)
        comparison.report(record.settings.options)
        settings = _settings(record, request)
        is_stale = _stale_rows(comparison, base)
        if not _reads_alike(settings, record.settings):
            is_stale[:] = True
        elif settings.options != record.settings.options:
            is_stale |= comparison.archives()  # The patterns choose among their files too.
        if settings.duplicates != record.settings.duplicates:
            is_stale |= record.rows.having(~record.rows.is_own)
        transaction.options = replace(transaction.options, duplicates=settings.duplicates)

        analyzer_settings = base.manifest.analyzer
        receipts = Receipts(settings.options)
        segments: list[NewSegment] = []
        if comparison.to_read(is_stale) or _sharing_ids(comparison.rows, is_stale, receipts).any():
            analyzer = analyzer_of(base, tokenizer, adding=True)
            analyzer_settings = analyzer.settings()
            segments = _read_stale(transaction, comparison, is_stale, analyzer, receipts)
        elif not is_stale.any() and comparison.rows is record.rows and settings == record.settings:
            return base, _counted(record.rows, is_stale, receipts)

        transaction.records = [other for other in transaction.records if other is not record]
        rows = _apply(transaction, base, comparison.rows, is_stale, segments, receipts, request)
        transaction.records.append(FolderRecord(settings, rows))
        transaction.merge_if_due()
        return transaction.commit(analyzer_settings), _counted(record.rows, is_stale, receipts)


def _recognised(
    records: list[FolderRecord], base: Snapshot, request: SyncRequest
) -> tuple[FolderRecord, FolderComparison]:
    """The folder's record, which is a new one if the index has none, and what has changed."""
    folder = os.fspath(request.folder)
    place = place_of(folder)
    if not records:
        if any(segment.data.version == 1 for segment in base.segments):
            raise _without_record()
        records = [FolderRecord(FolderSettings(place, ReadOptions(), "error"), FileRows.of([]))]
    in_place = [record for record in records if record.settings.place == place]
    candidates = in_place or records
    # To take a subfolder for its folder would delete every document outside it.
    above = None if in_place else recorded_folder_above(records, folder)
    matches = []
    for record in candidates:
        comparison = FolderComparison(folder, _settings(record, request).options, record.rows)
        is_forced = request.force and len(candidates) == 1
        has_nothing_to_lose = not record.rows.is_own.any()
        takes_any_folder = not above and (is_forced or has_nothing_to_lose)
        if takes_any_folder or comparison.is_same_folder(in_same_place=bool(in_place)):
            matches.append((record, comparison))
    if above and not matches:
        problem = f"lies inside the indexed folder {above}, so nothing was changed; sync that"
        raise InputError.at(folder, None, problem)
    if not matches:
        raise _not_the_folder(folder, comparison, len(candidates))
    record, comparison = max(matches, key=lambda match: int(match[1].is_current.sum()))
    link = comparison.unreachable_folder()
    if link and not request.force:
        raise _refusal(folder, f"the link {link} leads nowhere, as if its disk were not mounted")
    return record, comparison


def _settings(record: FolderRecord, request: SyncRequest) -> FolderSettings:
    """The recorded settings, with the folder's present place and any options that were given."""
    recorded = record.settings
    options = laid_over(recorded.options, request.reading)
    return FolderSettings(
        place_of(request.folder), options, request.duplicates or recorded.duplicates
    )


def _reads_alike(first: FolderSettings, second: FolderSettings) -> bool:
    """Whether a file gives the same documents under both. Patterns only choose among files."""
    first_options = replace(first.options, include=(), exclude=())
    return first_options == replace(second.options, include=(), exclude=())


def _stale_rows(comparison: FolderComparison, base: Snapshot) -> BoolArray:
    """For each row, whether the index does not hold its file as the file is."""
    rows = comparison.rows
    # A document that was deleted by hand comes back, as it would be in a fresh index.
    disowned = np.flatnonzero(~rows.is_own)
    is_missing = np.zeros(len(rows.ids), np.bool_)
    is_missing[disowned] = base.find_documents(rows.ids.take(disowned).tolist()) == NO_ADDRESS
    return ~comparison.is_current | comparison.with_other_id() | rows.having(is_missing)


def _sharing_ids(rows: FileRows, is_stale: BoolArray, receipts: Receipts) -> BoolArray:
    """For each row that is not stale, whether it shares an id with one that is, or was read."""
    if not is_stale.any() and not receipts.files:
        return is_stale.copy()
    in_play = rows.only(is_stale).followed_by(FileRows.of(receipts.files))
    return rows.having(rows.ids_among(in_play.ids)) & ~is_stale


def _read_stale(
    transaction: Transaction,
    comparison: FolderComparison,
    is_stale: BoolArray,
    analyzer: Analyzer,
    receipts: Receipts,
) -> list[NewSegment]:
    """Write segments of the new and the stale files.

    Files that share an id are read together and in order, so that the same one keeps it as in a
    fresh index. Such files are marked in `is_stale` as they come to light.
    """
    while True:
        while (is_sharing := _sharing_ids(comparison.rows, is_stale, receipts)).any():
            is_stale |= is_sharing
        receipts.files.clear()
        segments = _write(transaction, comparison.to_read(is_stale), analyzer, receipts)
        if not _sharing_ids(comparison.rows, is_stale, receipts).any():
            return segments


def _write(
    transaction: Transaction, files: list[SourceFile], analyzer: Analyzer, receipts: Receipts
) -> list[NewSegment]:
    source = transaction.vectors.reading(DocumentSource(files, receipts.options))
    return transaction.write(source.recorded_batches(receipts, is_whole=False), analyzer)


def _apply(
    transaction: Transaction,
    base: Snapshot,
    recorded: FileRows,
    is_stale: BoolArray,
    segments: list[NewSegment],
    receipts: Receipts,
    request: SyncRequest,
) -> FileRows:
    """Swap the stale files' documents for those that were read, and return the folder's rows."""
    old_ids = recorded.only(is_stale).own_ids()
    read = FileRows.of(receipts.files)
    if request.duplicates in (None, "error"):
        is_taken = taken_ids(read, base, old_ids)
        if is_taken.any():
            raise _from_elsewhere(read, is_taken) if len(recorded) else _without_record()
    transaction.delete(base.locate_documents(old_ids))
    if segments:
        transaction.adopt(segments)
    rows = recorded.only(~is_stale).followed_by(owning_what_stayed(read, transaction, old_ids))
    if old_ids and not len(rows.ids) and not request.force:
        raise _refusal(os.fspath(request.folder), "it holds no documents")
    return rows


def _from_elsewhere(read: FileRows, is_taken: BoolArray) -> InputError:
    ids = read.ids.take(np.flatnonzero(is_taken)).tolist()
    files = read.only(read.having(is_taken))
    if files.is_collection.any():
        cure = "change the ids in the folder"
    else:
        cure = (
            "rename the folder's file or, if the other is a page too, build the index again from"
            f" all its sources with {option('overwrite', True)}"
        )
    return InputError(
        f"the folder has ids of documents that were added from elsewhere: {listed(ids, 5)}, in"
        f" {listed(files.labels.tolist(), 5)}. To keep both, {cure}. Or keep only the folder's with"
        f" {option('duplicates', 'replace')}, or only the others with"
        f" {option('duplicates', 'skip')}"
    )


def _counted(recorded: FileRows, is_stale: BoolArray, receipts: Receipts) -> Synced:
    has_documents = recorded.documents > 0
    stale = set(recorded.labels.take(np.flatnonzero(is_stale & has_documents)).tolist())
    # A file whose documents were deleted or replaced before takes none with it.
    owners = recorded.labels.take(np.flatnonzero(is_stale & recorded.having(recorded.is_own)))
    read = {receipt.file.label for receipt in receipts.files if receipt.documents}
    return Synced(
        new=len(read - stale),
        changed=len(read & stale),
        removed=len(set(owners.tolist()) - read),
        unchanged=int((has_documents & ~is_stale).sum()),
    )


def _without_record() -> InputError:
    return InputError(
        "the index has no record of which files its documents came from, as none from ir-lm 0.1.0"
        f" has. Build it again from the folder with {option('overwrite', True)}; or, to keep its"
        f" other documents, add the folder once with {option('duplicates', 'replace')}"
    )


def _not_the_folder(folder: str, comparison: FolderComparison, candidates: int) -> InputError:
    if candidates > 1:
        problem = "is none of the index's folders, so nothing was changed; add it if it is new"
        return InputError.at(folder, None, problem)
    if not comparison.files:
        return _refusal(folder, "it is empty, or its disk is not mounted")
    return _refusal(folder, "its files are not those of the folder that was indexed")


def _refusal(folder: str, reason: str) -> InputError:
    return InputError(
        f"{folder} was not synced, since {reason}; if the documents of the missing files are to be"
        f" deleted, give {option('force', True)}"
    )
