"""The record of a folder's files and their documents, by which `sync` sees what has changed.

It has a row for each file that was read. Here `c.json` held no documents, and `b2` has since been
deleted, or replaced by a document from elsewhere:

    labels          a.md    b.csv     c.json
    is_collection   no      yes       no
    id_starts       0       1         3       3
    ids             a       b1, b2
    is_own          yes     yes, no

Each row has the file's stamp and digest too. A label may have several rows, if `add` has read its
file again while the documents of an earlier reading remain.
"""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import msgspec
import numpy as np
from xxhash import xxh3_128_hexdigest

from ir_lm.arrays import BoolArray, GenericArray, Int64Array, UInt64Array
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.receipts import Receipt
from ir_lm.formats.io.sources import PathLike
from ir_lm.storage.build_options import DuplicatePolicy
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry
from ir_lm.strings import Lookup, Strings
from ir_lm.strings.lookup import ABSENT


@dataclass(frozen=True)
class FolderSettings:
    """Where a folder was, and how it is read."""

    place: str
    """What `place_of` gives for it."""
    options: ReadOptions
    duplicates: DuplicatePolicy
    """What becomes of an id that the folder has twice."""


@dataclass(frozen=True)
class FileRows:
    """Some files of a folder, as columns."""

    labels: Strings
    stamps: Int64Array
    """Three numbers for each file, as in `Stamp`."""
    digests: UInt64Array
    is_collection: BoolArray
    id_starts: Int64Array
    ids: Strings
    is_own: BoolArray
    """For each id, whether the index's document with that id is the one from this file."""

    @classmethod
    def of(cls, receipts: Sequence[Receipt]) -> "FileRows":
        """The rows of files that have just been read, each of which owns all its ids."""
        ids = Strings.from_bytes(b"".join(receipt.ids for receipt in receipts))
        return cls(
            labels=Strings.of([receipt.file.label for receipt in receipts]),
            stamps=np.array([receipt.stamp for receipt in receipts], np.int64).reshape(-1, 3),
            digests=np.array([receipt.digest for receipt in receipts], np.uint64),
            is_collection=np.array([receipt.is_collection for receipt in receipts], np.bool_),
            id_starts=_starts([receipt.documents for receipt in receipts]),
            ids=ids,
            is_own=np.ones(len(ids), np.bool_),
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def documents(self) -> Int64Array:
        """How many ids each file has."""
        return np.diff(self.id_starts)

    def only(self, is_kept: BoolArray) -> "FileRows":
        """The rows that are marked."""
        has_kept_row = np.repeat(is_kept, self.documents)
        return FileRows(
            labels=self.labels.take(np.flatnonzero(is_kept)),
            stamps=self.stamps[is_kept],
            digests=self.digests[is_kept],
            is_collection=self.is_collection[is_kept],
            id_starts=_starts(self.documents[is_kept]),
            ids=self.ids.take(np.flatnonzero(has_kept_row)),
            is_own=self.is_own[has_kept_row],
        )

    def followed_by(self, other: "FileRows") -> "FileRows":
        """These rows, and then the other's."""
        return FileRows(
            labels=Strings.joined([self.labels, other.labels]),
            stamps=np.concatenate([self.stamps, other.stamps]),
            digests=np.concatenate([self.digests, other.digests]),
            is_collection=np.concatenate([self.is_collection, other.is_collection]),
            id_starts=_starts(np.concatenate([self.documents, other.documents])),
            ids=Strings.joined([self.ids, other.ids]),
            is_own=np.concatenate([self.is_own, other.is_own]),
        )

    def ids_among(self, ids: Strings) -> BoolArray:
        """For each id of the rows, whether it is one of these."""
        is_among: BoolArray = Lookup.of(ids).find(self.ids) != ABSENT
        return is_among

    def having(self, is_marked: BoolArray) -> BoolArray:
        """For each row, whether one of its ids is marked."""
        has_marked = np.zeros(len(self), np.bool_)
        has_marked[np.searchsorted(self.id_starts, np.flatnonzero(is_marked), "right") - 1] = True
        return has_marked

    def own_ids(self) -> list[str]:
        """The ids of the documents that the index has from these files."""
        return self.ids.take(np.flatnonzero(self.is_own)).tolist()

    def disowning(self, is_lost: BoolArray) -> "FileRows":
        """The same rows, without a claim to the ids that are marked."""
        return replace(self, is_own=self.is_own & ~is_lost)


@dataclass(frozen=True)
class FolderRecord:
    """All that an index knows of one folder."""

    settings: FolderSettings
    rows: FileRows
    entry: FileEntry | None = None
    """The file that holds exactly this record, if one does."""

    @classmethod
    def read(cls, file: ArrayFile, entry: FileEntry) -> "FolderRecord":
        """Read a record's file."""
        rows = FileRows(
            labels=_stored_strings(file, "labels"),
            stamps=file.read("stamps", np.int64),
            digests=file.read("digests", np.uint64),
            is_collection=file.read("is_collection", np.bool_),
            id_starts=file.read("id_starts", np.int64),
            ids=_stored_strings(file, "ids"),
            is_own=file.read("is_own", np.bool_),
        )
        return cls(msgspec.convert(file.settings, FolderSettings), rows, entry)

    def with_rows(self, rows: FileRows) -> "FolderRecord":
        """The record of the same folder with other rows, which is not saved yet."""
        return FolderRecord(self.settings, rows)

    def disowning(self, ids: Strings) -> "FolderRecord":
        """The record once these documents have been deleted or replaced."""
        is_lost = self.rows.ids_among(ids) & self.rows.is_own
        return self.with_rows(self.rows.disowning(is_lost)) if is_lost.any() else self

    def save(self, folder: Folder) -> FileEntry:
        """Write the record, unless it is written already."""
        if self.entry:
            return self.entry
        rows = self.rows
        arrays: dict[str, GenericArray] = {
            "labels_text": rows.labels.blob,
            "labels_starts": rows.labels.starts,
            "stamps": rows.stamps,
            "digests": rows.digests,
            "is_collection": rows.is_collection,
            "id_starts": rows.id_starts,
            "ids_text": rows.ids.blob,
            "ids_starts": rows.ids.starts,
            "is_own": rows.is_own,
        }
        return folder.save("folder", arrays, asdict(self.settings))


def place_of(folder: PathLike) -> str:
    """A digest of a folder's real path. It knows the folder again, but does not show the path."""
    return xxh3_128_hexdigest(os.fsencode(os.path.normcase(os.path.realpath(folder))))


def _starts(counts: Sequence[int] | Int64Array) -> Int64Array:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def _stored_strings(file: ArrayFile, name: str) -> Strings:
    return Strings(file.read(f"{name}_text", np.uint8), file.read(f"{name}_starts", np.uint32))
