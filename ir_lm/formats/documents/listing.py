"""Listing the files of a folder, at the cost of one `stat` each."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ir_lm.errors import InputError
from ir_lm.formats.documents import left_out as reasons
from ir_lm.formats.documents.left_out import LeftOut
from ir_lm.formats.documents.naming import Stamp, portable
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.patterns import FilePatterns
from ir_lm.formats.io.index_names import LOCK_NAMES, MANIFEST_NAME

# An index may be kept inside the folder that it indexes.
_INDEX_FILES = {MANIFEST_NAME, *LOCK_NAMES}
_VIRTUAL_ENVIRONMENT_FILE = "pyvenv.cfg"
# Beside its search index, Sphinx puts a second copy of every page, and its theme's files.
_SPHINX_FILE = "searchindex.js"
_SPHINX_FOLDERS = {"_sources", "_static"}


class ListedFile(NamedTuple):
    """A file of a folder."""

    path: str
    label: str
    stamp: Stamp


def list_files(
    folder: str, options: ReadOptions, patterns: FilePatterns, left_out: LeftOut
) -> list[ListedFile]:
    """List the files that their names do not rule out: a folder's own, and then its subfolders'."""
    return _Walk(options, patterns, left_out).files_under(folder)


def folder_labels(folder: str, options: ReadOptions) -> dict[str, str]:
    """Say how the labels begin in each folder of a tree, by that folder's real path."""
    walk = _Walk(options, FilePatterns(options), LeftOut())
    walk.files_under(folder)
    return walk.prefixes


class _Walk:
    """One walk through a folder. Links are followed, and no folder is seen twice."""

    def __init__(self, options: ReadOptions, patterns: FilePatterns, left_out: LeftOut) -> None:
        self.prefixes: dict[str, str] = {}
        """The label of each folder that has been seen, by its real path."""
        self._options = options
        self._patterns = patterns
        self._left_out = left_out
        self._links: deque[tuple[str, str]] = deque()

    def files_under(self, top: str) -> list[ListedFile]:
        """The files of the whole tree."""
        try:
            files = list(self._files_in(os.fspath(Path(top)), ""))
            # Links come last, so that a new link to a folder does not rename the files in it.
            while self._links:
                files += self._files_in(*self._links.popleft())
        except OSError as error:
            problem = f"cannot be read: {error.strerror}"
            raise InputError.at(error.filename, None, problem) from error
        return files

    def _files_in(self, folder: str, prefix: str) -> Iterator[ListedFile]:
        real_path = os.path.realpath(folder)
        if real_path in self.prefixes:
            self._left_out.add(prefix, reasons.REPEATED_LINKS)
            return
        self.prefixes[real_path] = prefix
        entries = _entries_by_name(folder)
        if not _INDEX_FILES.isdisjoint(entries):
            return
        if prefix and _VIRTUAL_ENVIRONMENT_FILE in entries:
            self._left_out.add(prefix, reasons.OF_TOOLS)
            return
        is_sphinx = _SPHINX_FILE in entries and not self._options.include

        subfolders = []
        for name, entry in entries.items():
            if not _is_folder(entry):
                yield from self._file(entry, prefix + name)
                continue
            label = f"{prefix}{name}/"
            self._patterns.note_folder(label)
            if reason := reasons.reason_never_to_read(label):
                self._left_out.add(label, reason)
            elif is_sphinx and name in _SPHINX_FOLDERS:
                self._left_out.add(label, reasons.OF_TOOLS)
            elif entry.is_symlink():
                self._links.append((entry.path, label))
            else:
                subfolders.append((entry.path, label))
        for path, label in subfolders:
            yield from self._files_in(path, label)

    def _file(self, entry: os.DirEntry[str], label: str) -> Iterator[ListedFile]:
        """The file, unless it is left out."""
        if not self._patterns.chooses(label):
            return
        if reason := reasons.reason_not_to_read(label, self._options):
            self._left_out.add(label, reason)
        elif entry.is_symlink() and not Path(entry.path).exists():
            self._left_out.add(label, reasons.BROKEN_LINKS)
        elif entry.is_file():
            # On Windows the entry's own `stat` misses what is written to a file that is still open.
            stamp = Stamp.of(os.stat(entry.path))  # noqa: PTH116 (a Path costs more than the call)
            yield ListedFile(entry.path.removeprefix(f".{os.sep}"), label, stamp)
        else:  # Reading a pipe or a socket would block.
            self._left_out.add(label, reasons.NOT_TEXT)


def _entries_by_name(folder: str) -> dict[str, os.DirEntry[str]]:
    """A folder's entries, in the order of their portable names."""
    with os.scandir(folder) as scan:
        entries = {entry.name: entry for entry in scan}
    by_name = {}
    for stored_name, entry in entries.items():
        name = portable(stored_name)
        # Linux can hold two files whose names differ only in how an accent is stored.
        by_name[stored_name if name in entries else name] = entry
    return dict(sorted(by_name.items()))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # The entry raises for a link that leads to itself, where a path says no.
    return Path(entry.path).is_dir() if entry.is_symlink() else entry.is_dir()
