"""Where an index's files live: in a folder on disk, or in memory."""

import errno
import io
import os
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from ir_lm.arrays import GenericArray
from ir_lm.errors import DamagedError, StorageError
from ir_lm.formats.io.index_names import LOCK_NAMES, MANIFEST_NAME
from ir_lm.formats.io.sources import PathLike
from ir_lm.open_files import REMOVED_SUFFIX, patiently, remove
from ir_lm.options import option
from ir_lm.parameters import checked
from ir_lm.storage.files import durable
from ir_lm.storage.files.arrayfile import ArrayFile, encode_arrays, fingerprint
from ir_lm.storage.files.lock import DEFAULT_WAIT, MAX_WAIT, acquire_lock
from ir_lm.storage.files.manifest import FORMAT_VERSION, FileEntry, files_named_by
from ir_lm.storage.files.mapping import map_file
from ir_lm.storage.files.turns import Turns

_OUR_FILE = re.compile(
    rf"[0-9a-f]{{16}}\.(segment|deletions|statistics|folder)"
    rf"|{MANIFEST_NAME}\.[0-9a-f]{{16}}\.tmp"
    rf"|[0-9a-f]{{16}}{re.escape(REMOVED_SUFFIX)}"
)


def is_index_file(name: str) -> bool:
    """Whether an index may have a file of this name. No other file is ever removed."""
    return name in (MANIFEST_NAME, *LOCK_NAMES) or bool(_OUR_FILE.fullmatch(name))


class Folder(ABC):
    """The files of one index. All but the manifest are written once and never changed."""

    path: Path | None = None

    @abstractmethod
    def read_manifest(self) -> bytes | None:
        """The manifest of the last commit, or None if there has been none."""

    @abstractmethod
    def commit(self, manifest: bytes) -> None:
        """Replace the manifest in one step. A reader sees the old one or the new, never a mix."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[object]:
        """Keep other writers out until the block ends. Raises `LockedError` if one is inside."""

    @abstractmethod
    def _names(self) -> list[str]: ...

    @abstractmethod
    def _read(self, name: str) -> memoryview: ...

    @abstractmethod
    def _write(self, name: str, pieces: durable.Pieces) -> None: ...

    @abstractmethod
    def _remove(self, name: str) -> None: ...

    def __str__(self) -> str:
        return str(self.path or "the index in memory")

    def save(
        self, kind: str, arrays: Mapping[str, GenericArray], settings: Mapping[str, object]
    ) -> FileEntry:
        """Write a file that no manifest names yet. Its name is random, so it needs no lock."""
        name = f"{secrets.token_hex(8)}.{kind}"
        pieces = encode_arrays(kind, FORMAT_VERSION, arrays, settings)
        self._write(name, pieces)
        return FileEntry(name, fingerprint(pieces[0]))

    def load(self, entry: FileEntry) -> ArrayFile:
        """Open a file, which must be the very one that the entry was made for."""
        if not _OUR_FILE.fullmatch(entry.name):
            raise DamagedError(f"{self} is damaged: it names a file that is not its own")
        _, _, kind = entry.name.partition(".")
        file = ArrayFile(self._read(entry.name), f"{self}/{entry.name}", kind, FORMAT_VERSION)
        if file.fingerprint != entry.fingerprint:
            raise file.damaged("it is not the file that the index was written with")
        return file

    def has_sound(self, entry: FileEntry) -> bool:
        """Whether this very file is here, with every byte as it was written."""
        try:
            self.load(entry).verify()
        except (FileNotFoundError, DamagedError):
            return False
        return True

    def put(self, entry: FileEntry, file: ArrayFile) -> None:
        """Write another folder's file under its own name, in place of any damaged copy."""
        if entry.name in self._names():
            self._remove(entry.name)
        self._write(entry.name, [file.content])

    def remove_unused(self) -> None:
        """Delete what crashes and merges have left. Only the writer may call this."""
        manifest = self.read_manifest()
        try:
            used = set() if manifest is None else files_named_by(manifest, self)
        except StorageError:
            # The manifest may yet be restored, and any of the files may be one of its own.
            return
        for name in self._names():
            if _OUR_FILE.fullmatch(name) and name not in used:
                self._remove(name)

    def check_free(self, *, overwrite: bool) -> None:
        """Refuse to build where there is an index to keep, or anything of the user's."""
        names = self._names()
        if MANIFEST_NAME in names:
            if not overwrite:
                raise StorageError(
                    f"{self} already holds an index; add to it, "
                    f"or replace it with {option('overwrite', True)}"
                )
            return
        others = [name for name in names if not is_index_file(name)]
        if others:
            raise StorageError(
                f"{self} is not an index and holds other files, such as {min(others)}; "
                "choose a new or empty folder"
            )


class DiskFolder(Folder):
    """An index's folder on disk, which processes share. A write waits `wait` seconds for them."""

    path: Path

    def __init__(self, path: Path, wait: float | None = None) -> None:
        self.wait = DEFAULT_WAIT if wait is None else checked(option("wait"), wait, 0, MAX_WAIT)
        self.path = path.expanduser().absolute()
        if self.path.is_file():
            raise StorageError(f"{path} is a file, and an index is a folder")
        self._turns = Turns()

    def __reduce__(self) -> tuple[object, ...]:
        return DiskFolder, (self.path, self.wait)

    def read_manifest(self) -> bytes | None:
        """Read the manifest's file, if there is one."""
        try:
            # A server does this for every request, and pathlib and a buffer would triple the time.
            with patiently(io.FileIO, f"{self.path}/{MANIFEST_NAME}") as file:
                return file.readall()
        except FileNotFoundError:
            return None

    def commit(self, manifest: bytes) -> None:
        """Rename a new manifest over the old one, once it and its files are on disk."""
        with self._explaining_failure():
            durable.replace(self.path / MANIFEST_NAME, [manifest])

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Take this process's turn to write, and then the operating system's lock."""
        # Threads that share an index wait their turn; only other writers are refused.
        with self._turns.taken(self.path.resolve(), self.wait), self._locked():
            yield

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold the lock's file. A folder that was made for a write that failed is removed."""
        is_new = not self.path.exists()
        with self._explaining_failure():
            self.path.mkdir(parents=True, exist_ok=True)
            if is_new:
                durable.sync_folder(self.path.parent)
            lock = acquire_lock(self.path, self.wait)
        holder = os.getpid()
        try:
            yield
        finally:
            # A forked child may unwind through here, while its parent goes on writing.
            if os.getpid() == holder:
                is_abandoned = is_new and LOCK_NAMES.issuperset(self._names())
                if is_abandoned:
                    for name in LOCK_NAMES:
                        self._remove(name)
                lock.release()  # On Windows it is only this that removes the lock's file.
                if is_abandoned:
                    with suppress(OSError):
                        self.path.rmdir()

    def _names(self) -> list[str]:
        return [file.name for file in self.path.iterdir()] if self.path.exists() else []

    def _read(self, name: str) -> memoryview:
        return map_file(self.path / name)

    def _write(self, name: str, pieces: durable.Pieces) -> None:
        with self._explaining_failure():
            durable.write_new(self.path / name, pieces)

    def _remove(self, name: str) -> None:
        # On Windows another program can hold on to a file. The next write then removes it.
        with suppress(OSError):
            remove(self.path / name)

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"cannot write to {self}: {error.strerror or error}") from error


class MemoryFolder(Folder):
    """The files of an index that has no path. Pickling it copies those of the last commit."""

    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        self._files = dict(files or {})
        self._turns = Turns()

    def __reduce__(self) -> tuple[object, ...]:
        # One copy is one step, and at every step of a write the last commit's files are all there.
        files = self._files.copy()
        committed = {}
        if MANIFEST_NAME in files:
            names = [MANIFEST_NAME, *files_named_by(files[MANIFEST_NAME], self)]
            committed = {name: files[name] for name in names}
        return MemoryFolder, (committed,)

    def read_manifest(self) -> bytes | None:
        """The manifest, if there is one."""
        return self._files.get(MANIFEST_NAME)

    def commit(self, manifest: bytes) -> None:
        """Keep the new manifest in place of the old."""
        self._files[MANIFEST_NAME] = manifest

    def writing(self) -> AbstractContextManager[object]:
        """Take the turn to write. No other process can reach these files."""
        return self._turns.taken(self, DEFAULT_WAIT)

    def _names(self) -> list[str]:
        return list(self._files)

    def _read(self, name: str) -> memoryview:
        data = self._files.get(name)
        if data is None:
            raise FileNotFoundError(errno.ENOENT, "No such file", name)
        return memoryview(data)

    def _write(self, name: str, pieces: durable.Pieces) -> None:
        self._files[name] = b"".join(pieces)

    def _remove(self, name: str) -> None:
        del self._files[name]


def folder_at(path: PathLike | None) -> Folder:
    """The folder at a path, or a new one in memory if there is no path."""
    return MemoryFolder() if path is None else DiskFolder(Path(path))
