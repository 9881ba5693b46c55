"""Keeping the records of folders true while documents are built, added and deleted."""

from collections.abc import Collection
from functools import cache

import numpy as np

from ir_lm.arrays import BoolArray
from ir_lm.errors import notices
from ir_lm.formats.documents.receipts import Receipts
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.build_options import DuplicatePolicy
from ir_lm.storage.folder_record import FileRows, FolderRecord, FolderSettings, place_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.writer.duplicates import superseded
from ir_lm.storage.writer.transaction import Transaction
from ir_lm.strings.packed import MAX_BYTES, Strings


def record_files(transaction: Transaction, receipts: Receipts) -> None:
    """Enter the files that were read in their folders' records. It comes after `adopt`."""
    if not receipts.files:
        return
    if sum(len(receipt.ids) for receipt in receipts.files) > MAX_BYTES:
        notices.warning("the ids take over 4 GB, so the files are not recorded for a later sync")
        return
    rows = FileRows.of(receipts.files)
    rows = owning_what_stayed(rows, transaction)
    place = cache(place_of)
    folders = [receipt.file.folder for receipt in receipts.files]
    places = [folder and place(folder) for folder in folders]
    for wanted in filter(None, dict.fromkeys(places)):
        settings = FolderSettings(wanted, receipts.options, transaction.options.duplicates)
        is_there = np.array([each == wanted for each in places])
        _enter(transaction.records, settings, rows if is_there.all() else rows.only(is_there))


def owning_what_stayed(
    rows: FileRows, transaction: Transaction, freed: Collection[str] = ()
) -> FileRows:
    """Take from rows that were just read their claim to any document that gave way to another.

    `freed` are the ids that the transaction deleted before it took in the new documents.
    """
    policy = transaction.options.duplicates
    if policy == "error":
        return rows
    is_lost = _repeats(rows, policy)
    if policy == "skip" and transaction.base:
        is_lost |= taken_ids(rows, transaction.base, freed)
    return rows.disowning(is_lost)


def taken_ids(rows: FileRows, base: Snapshot, freed: Collection[str]) -> BoolArray:
    """For each id of the rows, whether the index has a document with it that is to stay."""
    is_live = base.find_documents(rows.ids.tolist()) != NO_ADDRESS
    is_taken: BoolArray = is_live & ~rows.ids_among(Strings.of(list(freed)))
    return is_taken


def _repeats(rows: FileRows, policy: DuplicatePolicy) -> BoolArray:
    """For each id, whether it gives way to another occurrence in these rows."""
    (losers,) = superseded([(rows.ids, np.arange(len(rows.ids)))], policy, lambda *_: "")
    is_lost = np.zeros(len(rows.ids), np.bool_)
    is_lost[losers] = True
    return is_lost


def _enter(records: list[FolderRecord], settings: FolderSettings, new: FileRows) -> None:
    """Put rows into the record of their folder, which is made if there is none."""
    for number, record in enumerate(records):
        if record.settings.place == settings.place:
            old = record.rows
            read_again = set(new.labels.tolist())
            is_kept = np.array([label not in read_again for label in old.labels.tolist()], np.bool_)
            # An earlier reading of a file stays on record for as long as it has documents.
            is_kept |= old.having(old.is_own)
            records[number] = record.with_rows(old.only(is_kept).followed_by(new))
            return
    records.append(FolderRecord(settings, new))
