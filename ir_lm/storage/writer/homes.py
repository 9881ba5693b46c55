"""Finding the recorded folder that a file lies in, and the id and options that it has there."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import groupby, product
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ir_lm.formats.documents.companions import is_surely_companion
from ir_lm.formats.documents.left_out import reason_not_to_read
from ir_lm.formats.documents.listing import folder_labels
from ir_lm.formats.documents.naming import SourceFile, page_ids, portable, short_id
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.patterns import FilePatterns
from ir_lm.formats.documents.source import DocumentSource, checked_options
from ir_lm.formats.io.sources import PathLike
from ir_lm.storage.folder_record import FileRows, FolderRecord, place_of
from ir_lm.storage.writer.transaction import Transaction

_FILES_SAMPLED = 16
"""How many of its recorded files are looked for, to know a folder that has been moved."""


def laid_over(recorded: ReadOptions, given: Mapping[str, Any]) -> ReadOptions:
    """A folder's options, as some keywords of `read_documents` change them."""
    checked = checked_options(given)
    changes = {name: getattr(checked, name) for name in given}
    # Leaving out one more file must not bring back those that were left out before.
    changes["exclude"] = tuple(dict.fromkeys([*recorded.exclude, *checked.exclude]))
    if checked.numbered or checked.id_field:  # Each takes the place of the other.
        changes |= {"numbered": checked.numbered, "id_field": checked.id_field}
    return replace(recorded, **changes)


def as_in_their_folders(
    transaction: Transaction, source: DocumentSource
) -> tuple[list[DocumentSource], list[str]]:
    """Name and read any files that lie in a recorded folder as that folder does.

    The source comes back in parts, each with its own options. Also returns the ids of the pages
    that are to be replaced, being files that the user named.
    """
    finder = _FolderFinder(transaction.records)
    homes = [finder.home_of(file) for file in source.entries]
    if not any(homes):
        return [source], []
    given = {name: getattr(source.options, name) for name in source.given}
    options_in = cache(partial(laid_over, given=given))
    files = []
    replaced = []
    for file, home in zip(source.entries, homes, strict=True):
        if home is None:
            files.append((file, source.options))
            continue
        options = options_in(home.folder.settings.options)
        named = home.folder.named(file, home.route, options)
        files.append((named, options))
        if not file.found and home.folder.has_page(named):
            replaced.append(named.page_id)
    runs = groupby(files, key=itemgetter(1))
    return [DocumentSource([file for file, _ in run], options) for options, run in runs], replaced


def recorded_folder_above(records: Sequence[FolderRecord], folder: PathLike) -> Path | None:
    """The folder with documents in the index that this one lies inside, if there is one."""
    finder = _FolderFinder([record for record in records if record.rows.is_own.any()])
    home = finder.at_or_above(Path(folder))
    if home is None or not home.route.parts:
        return None
    as_typed = (above for above in Path(folder).parents if above.resolve() == home.folder.path)
    return next(as_typed, home.folder.path)


def _where_text_is(options: ReadOptions) -> tuple[object, ...]:
    """The options without which a file may seem to hold no documents."""
    return options.format, options.columns, options.text_fields


class _KnownFolder:
    """A recorded folder, at the path where it has been found."""

    def __init__(self, record: FolderRecord, path: Path) -> None:
        self.settings = record.settings
        self.path = path
        self._patterns = FilePatterns(record.settings.options)
        self._prefixes: dict[Path, str] = {}
        rows = record.rows
        self._page_ids = recorded_page_ids(rows)
        own_labels = rows.labels.take(np.flatnonzero(rows.having(rows.is_own)))
        self._own_labels = set(own_labels.tolist())
        self._namesakes: dict[str, set[str]] = defaultdict(set)
        for label in rows.labels.tolist():
            self._namesakes[short_id(label)].add(label)

    def named(self, file: SourceFile, route: Path, read_with: ReadOptions) -> SourceFile:
        """The file of the subfolder `route`, with the label and the id that it has here."""
        label = self._prefix(route) + portable(Path(file.path).name)
        options = self.settings.options
        # What a sync would not read, or not find the text of, is from elsewhere, and so is kept.
        is_followed = label in self._own_labels or (
            self._patterns.chooses(label)
            and _where_text_is(read_with) == _where_text_is(options)
            and not reason_not_to_read(label, options)
            and (bool(options.include) or not is_surely_companion(label))
        )
        named = replace(file, label=label, page_id=self._page_id(label), folder=None)
        return replace(named, found=True, folder=os.fspath(self.path)) if is_followed else named

    def has_page(self, file: SourceFile) -> bool:
        """Whether the index's document with the file's page id came from that file."""
        return file.label in self._page_ids and file.label in self._own_labels

    def _prefix(self, route: Path) -> str:
        """How the labels begin in a subfolder."""
        if route not in self._prefixes:
            prefix = "".join(f"{portable(name)}/" for name in route.parts)
            real = (self.path / route).resolve()
            if real != self.path / route:
                # Several links may lead there, and only a walk shows by which of them it is read.
                prefix = self._walked.get(os.fspath(real), prefix)
            self._prefixes[route] = prefix
        return self._prefixes[route]

    @cached_property
    def _walked(self) -> dict[str, str]:
        return folder_labels(os.fspath(self.path), self.settings.options)

    def _page_id(self, label: str) -> str:
        if label in self._page_ids:
            return self._page_ids[label]
        namesakes = self._namesakes[short_id(label)]
        namesakes.add(label)
        labels = sorted(namesakes)
        ids = page_ids(labels, keep_suffixes=self.settings.options.keep_suffixes)
        return ids[labels.index(label)]


def recorded_page_ids(rows: FileRows) -> dict[str, str]:
    """The id of each file that is one document, by its label."""
    pages = np.flatnonzero(~rows.is_collection & (rows.documents == 1))
    labels = rows.labels.take(pages).tolist()
    return dict(zip(labels, rows.ids.take(rows.id_starts[pages]).tolist(), strict=True))


class _Home(NamedTuple):
    """A recorded folder, and the way from it to one of its subfolders, or to itself."""

    folder: _KnownFolder
    route: Path


class _FolderFinder:
    """Finds the recorded folder that a file lies in, and notes the new place of one that moved."""

    def __init__(self, records: list[FolderRecord]) -> None:
        self._records = records
        # Many files share a folder, and many folders those above them.
        self.at_or_above = cache(self._at_or_above)
        self._finders = [cache(self._recorded_at), cache(self._moved_to)]
        self._real = cache(Path.resolve)

    def home_of(self, file: SourceFile) -> _Home | None:
        """The nearest recorded folder above a file, which may be a link to anywhere."""
        path = Path(file.path)
        return self.at_or_above(path.parent) if self._records and path.is_file() else None

    def _at_or_above(self, folder: Path) -> _Home | None:
        # A link may lead out of a recorded folder, or into one.
        paths = dict.fromkeys([_with_links_kept(folder), folder.resolve()])
        # A copy inside a recorded folder is a part of it, and not that folder in a new place.
        for find, path in product(self._finders, paths):
            for above in (path, *path.parents):
                if known := find(self._real(above)):
                    return _Home(known, path.relative_to(above))
        return None

    def _recorded_at(self, folder: Path) -> _KnownFolder | None:
        place = place_of(folder)
        for record in self._records:
            if record.settings.place == place:
                return _KnownFolder(record, folder)
        return None

    def _moved_to(self, folder: Path) -> _KnownFolder | None:
        for number, record in enumerate(self._records):
            if _has_moved_to(record.rows, folder):
                moved = FolderRecord(replace(record.settings, place=place_of(folder)), record.rows)
                self._records[number] = moved
                return _KnownFolder(moved, folder)
        return None


def _with_links_kept(folder: Path) -> Path:
    """A folder's absolute path, through the links by which the user came to it."""
    real = folder.resolve()
    # Only the shell knows of the links in the working folder's own path.
    for start in (os.environ.get("PWD", ""), ""):
        path = Path(os.path.normpath(Path(start, folder).absolute()))
        if os.path.realpath(path) == os.fspath(real):  # PWD may be stale, or `..` follow a link.
            return path
    return real


def _has_moved_to(rows: FileRows, folder: Path) -> bool:
    """Whether most of a sample of the files are in this folder, and one at least is untouched."""
    sample = range(0, len(rows), max(len(rows) // _FILES_SAMPLED, 1))
    untouched = list(_sameness(rows, sample, folder))
    return 2 * len(untouched) > len(sample) and any(untouched)


def _sameness(rows: FileRows, sample: Sequence[int], folder: Path) -> Iterator[bool]:
    """For each of these files that the folder has, whether its size and time are as recorded."""
    for row in sample:
        path = folder / rows.labels[row]
        if path.is_file():
            status = path.stat()
            size, modified, _ = rows.stamps[row].tolist()
            yield (status.st_size, status.st_mtime_ns) == (size, modified)
