"""Comparing a folder with its record: which files are new, changed or gone."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ir_lm.arrays import BoolArray
from ir_lm.errors import InputError
from ir_lm.formats.documents import discovery
from ir_lm.formats.documents.companions import is_named_as_collection
from ir_lm.formats.documents.left_out import BROKEN_LINKS, LeftOut
from ir_lm.formats.documents.listing import ListedFile, list_files
from ir_lm.formats.documents.naming import SourceFile, page_ids, short_id
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.patterns import FilePatterns
from ir_lm.formats.documents.receipts import NO_DIGEST, hash_file
from ir_lm.options import option
from ir_lm.storage.folder_record import FileRows
from ir_lm.storage.writer.homes import recorded_page_ids


class FolderComparison:
    """A folder's files as they are, beside the rows that were recorded.

    A file whose stamp is as recorded is not opened. One whose stamp differs but whose size does not
    is hashed, since a copy or a `touch` changes the stamp alone.
    """

    def __init__(self, folder: str, options: ReadOptions, rows: FileRows) -> None:
        self.rows = rows
        """The recorded rows, with the present stamps of the files that were only touched."""
        self.left_out = LeftOut()
        self._patterns = FilePatterns(options)
        self._folder = folder
        self._options = options
        self._labels = rows.labels.tolist()
        self._row_of = {label: row for row, label in enumerate(self._labels)}

        listed = list_files(folder, options, self._patterns, self.left_out)
        self._is_same = self._same_rows(listed)
        self.files = discovery.without_companions(listed, options, self.left_out, self._holds_many)
        """The files that a fresh index would read."""
        self._present = {file.label for file in self.files}
        self.is_present = np.array([label in self._present for label in self._labels], np.bool_)
        """For each row, whether its file is among those."""

    @property
    def is_current(self) -> BoolArray:
        """For each row, whether its file is there with the recorded content."""
        return self._is_same & self.is_present

    def report(self, recorded: ReadOptions) -> None:
        """Name what is left out, and any pattern that is new and matches nothing."""
        self.left_out.report(self._folder)
        known = [*recorded.include, *recorded.exclude]
        self._patterns.report([self._folder], self._present, known)

    def archives(self) -> BoolArray:
        """For each row, whether its file may be an archive, whatever it is called."""
        is_named = np.array(list(map(is_named_as_collection, self._labels)), np.bool_)
        return self.rows.is_collection & ~is_named

    def is_same_folder(self, *, in_same_place: bool) -> bool:
        """Whether this can be the recorded folder, and is not an empty mount point or another.

        In its old place, any one of its files shows that. Anywhere else it takes most of them, of
        which one at least is unchanged.
        """
        if in_same_place:
            return bool(self.is_present.any()) or self._has_renamed_file()
        return bool(2 * self.is_present.sum() > len(self.rows) and self.is_current.any())

    def unreachable_folder(self) -> str | None:
        """A link that led to a folder of recorded files and leads nowhere, as to a missing disk."""
        for link in self.left_out.because_of(BROKEN_LINKS):
            if any(label.startswith(f"{link}/") for label in self._labels):
                return link
        return None

    def with_other_id(self) -> BoolArray:
        """For each row, whether it is a page whose id is another, since a namesake has gone."""
        has_other_id = np.zeros(len(self.rows), np.bool_)
        for label, recorded in self._recorded_ids.items():
            page_id = self._page_ids.get(label, recorded)
            if page_id == recorded:
                continue
            if page_id == label and not self._options.keep_suffixes:
                raise self._id_would_move(label, recorded)
            has_other_id[self._row_of[label]] = True
        return has_other_id

    def to_read(self, is_stale: BoolArray) -> list[SourceFile]:
        """The files that are new, and those of the rows that are marked, in the folder's order."""
        files = []
        for path, label, _ in self.files:
            if label not in self._row_of or is_stale[self._row_of[label]]:
                page_id = self._page_ids[label]
                files.append(SourceFile(path, label, page_id, found=True, folder=self._folder))
        return files

    def _same_rows(self, listed: list[ListedFile]) -> BoolArray:
        """For each row, whether a listed file has its label and its content."""
        known = [file for file in listed if file.label in self._row_of]
        rows = np.array([self._row_of[file.label] for file in known], np.int64)
        stamps = np.array([file.stamp for file in known], np.int64).reshape(-1, 3)
        recorded = self.rows.stamps[rows]
        is_same = np.zeros(len(self.rows), np.bool_)
        is_same[rows] = (stamps == recorded).all(axis=1)
        in_doubt = np.flatnonzero(~is_same[rows] & (stamps[:, 0] == recorded[:, 0]))
        touched = [each for each in in_doubt.tolist() if self._has_digest(known[each], rows[each])]
        if touched:
            is_same[rows[touched]] = True
            self.rows = replace(self.rows, stamps=self.rows.stamps.copy())
            self.rows.stamps[rows[touched]] = stamps[touched]
        # A file that has several rows has documents left over from an earlier reading.
        if len(self._row_of) < len(self._labels):
            for row, label in enumerate(self._labels):
                if self._row_of[label] != row:
                    is_same[self._row_of[label]] = False
        return is_same

    def _has_digest(self, file: ListedFile, row: int) -> bool:
        digest = int(self.rows.digests[row])
        return digest != NO_DIGEST and hash_file(file.path).digest == digest

    def _holds_many(self, file: ListedFile) -> bool:
        row = self._row_of.get(file.label)
        if row is not None and self._is_same[row]:
            return bool(self.rows.is_collection[row])
        return discovery.probe(self._options, file)

    def _has_renamed_file(self) -> bool:
        """Whether a recorded file that is gone is there under another name."""
        gone = ~self.is_present
        sizes = set(self.rows.stamps[gone, 0].tolist()) - {0}
        digests = set(self.rows.digests[gone].tolist()) - {NO_DIGEST}
        new = [file for file in self.files if file.label not in self._row_of]
        # A file that is too large to have a digest is known by its size and time.
        times = {(size, modified) for size, modified, _ in self.rows.stamps[gone].tolist()}
        return any(
            file.stamp[:2] in times or hash_file(file.path).digest in digests
            for file in new
            if file.stamp.size in sizes
        )

    @cached_property
    def _recorded_ids(self) -> dict[str, str]:
        return recorded_page_ids(self.rows)

    @cached_property
    def _page_ids(self) -> dict[str, str]:
        """The id that each file has if it is a page, by its label."""
        labels = [file.label for file in self.files]
        keep_suffixes = self._options.keep_suffixes
        ids = dict(zip(labels, page_ids(labels, keep_suffixes=keep_suffixes), strict=True))
        differing = [
            label
            for label, page_id in self._recorded_ids.items()
            if ids.get(label, page_id) != page_id
        ]
        if differing:
            # A page keeps the longer id that it got for a namesake in another of the sources.
            known = list(self._row_of)
            alone = dict(zip(known, page_ids(known, keep_suffixes=keep_suffixes), strict=True))
            for label in differing:
                if len(self._recorded_ids[label]) > len(alone[label]):
                    ids[label] = self._recorded_ids[label]
        return ids

    def _id_would_move(self, label: str, page_id: str) -> InputError:
        rival = next(other for other, its_id in self._page_ids.items() if its_id == page_id)
        return InputError.at(
            self._folder,
            None,
            f"{rival} would take the id {short_id(label)!r} from {label}; rename one of them, or"
            f" give every page its whole path for an id with {option('keep_suffixes', True)}",
        )
