"""Where an index's files live: in a folder on disk, or in memory."""

import os
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from ir_lm.arrays import Array
from ir_lm.errors import DamagedError, StorageError
from ir_lm.formats.io.index_names import LOCK_NAME, MANIFEST_NAME
from ir_lm.storage.files import durable
from ir_lm.storage.files.arrayfile import ArrayFile, encode_arrays, fingerprint, map_file
from ir_lm.storage.files.manifest import FORMAT_VERSION, FileEntry, decode_manifest
from ir_lm.storage.files.turns import Turns, locked_by_another

LOCK_WAIT_SECONDS = 2.0
_OUR_FILE = re.compile(
    rf"[0-9a-f]{{16}}\.(segment|deletions|statistics)|{MANIFEST_NAME}\.[0-9a-f]{{16}}\.tmp"
)


def is_index_file(name: str) -> bool:
    return name in (MANIFEST_NAME, LOCK_NAME) or bool(_OUR_FILE.fullmatch(name))


class Folder(ABC):
    path: Path | None = None

    @abstractmethod
    def read_manifest(self) -> bytes | None: ...

    @abstractmethod
    def commit(self, manifest: bytes) -> None: ...

    @abstractmethod
    def writing(self) -> AbstractContextManager[object]:
        """Keeps other writers out."""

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
        self, kind: str, arrays: Mapping[str, Array], settings: Mapping[str, Any]
    ) -> FileEntry:
        """Write a file that no manifest names yet. Its name is random, so it needs no lock."""
        name = f"{secrets.token_hex(8)}.{kind}"
        pieces = encode_arrays(kind, FORMAT_VERSION, arrays, settings)
        self._write(name, pieces)
        return FileEntry(name, fingerprint(pieces[0]))

    def load(self, entry: FileEntry) -> ArrayFile:
        label = f"{self}/{entry.name}"
        if not _OUR_FILE.fullmatch(entry.name):
            raise DamagedError(f"{self} is damaged: it names a file that is not its own")
        file = ArrayFile(self._read(entry.name), label, entry.name[17:], FORMAT_VERSION)
        if file.fingerprint != entry.fingerprint:
            raise file.damaged("it is not the file that the index was written with")
        return file

    def remove_unused(self) -> None:
        """Delete what crashes and merges have left. Only the writer may call this."""
        manifest = self.read_manifest()
        try:
            used = [] if manifest is None else decode_manifest(manifest, self).files()
        except StorageError:
            return
        for name in set(filter(_OUR_FILE.fullmatch, self._names())) - {file.name for file in used}:
            self._remove(name)

    def check_free(self, *, overwrite: bool) -> None:
        """Refuse to build where there is an index to keep, or anything of the user's."""
        names = self._names()
        if MANIFEST_NAME in names:
            if not overwrite:
                raise StorageError(
                    f"{self} already holds an index; add to it, or replace it with --overwrite"
                )
        elif others := [name for name in names if not is_index_file(name)]:
            raise StorageError(
                f"{self} is not an index and holds other files, such as {min(others)}; "
                "choose a new or empty folder"
            )


class DiskFolder(Folder):
    path: Path

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        if self.path.is_file():
            raise StorageError(f"{path} is a file, and an index is a folder")
        self._turns = Turns()

    def __reduce__(self) -> tuple[Any, ...]:
        return DiskFolder, (self.path,)

    def read_manifest(self) -> bytes | None:
        try:
            return (self.path / MANIFEST_NAME).read_bytes()
        except FileNotFoundError:
            return None

    def commit(self, manifest: bytes) -> None:
        with self._explaining_failure():
            durable.replace(self.path / MANIFEST_NAME, [manifest])

    @contextmanager
    def writing(self) -> Iterator[None]:
        # Threads that share an index wait their turn; only other writers are refused.
        with self._turns.taken(self.path.resolve(), LOCK_WAIT_SECONDS), self._locked():
            yield

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        is_new = not self.path.exists()
        lock = FileLock(self.path / LOCK_NAME, timeout=LOCK_WAIT_SECONDS)
        with self._explaining_failure():
            self.path.mkdir(parents=True, exist_ok=True)
            if is_new:
                durable.sync_folder(self.path.parent)
            try:
                lock.acquire()
            except Timeout:
                raise locked_by_another(self) from None
        holder = os.getpid()
        try:
            yield
        finally:
            # A forked child may unwind through here, while its parent goes on writing.
            if os.getpid() == holder:
                if is_new and self._names() == [LOCK_NAME]:
                    self._remove(LOCK_NAME)
                    with suppress(OSError):
                        self.path.rmdir()
                lock.release()

    def _names(self) -> list[str]:
        return [file.name for file in self.path.iterdir()] if self.path.exists() else []

    def _read(self, name: str) -> memoryview:
        return map_file(self.path / name)

    def _write(self, name: str, pieces: durable.Pieces) -> None:
        with self._explaining_failure():
            durable.write_new(self.path / name, pieces)

    def _remove(self, name: str) -> None:
        # Windows keeps a file that a reader has mapped; a later commit removes it.
        with suppress(OSError):
            (self.path / name).unlink()

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"cannot write to {self}: {error.strerror or error}") from error


class MemoryFolder(Folder):
    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        self._files = dict(files or {})
        self._turns = Turns()

    def __reduce__(self) -> tuple[Any, ...]:
        # One copy is one step, and at every step of a write the last commit's files are all there.
        files = self._files.copy()
        committed = {}
        if manifest := files.get(MANIFEST_NAME):
            names = [MANIFEST_NAME, *(it.name for it in decode_manifest(manifest, self).files())]
            committed = {name: files[name] for name in names}
        return MemoryFolder, (committed,)

    def read_manifest(self) -> bytes | None:
        return self._files.get(MANIFEST_NAME)

    def commit(self, manifest: bytes) -> None:
        self._files[MANIFEST_NAME] = manifest

    def writing(self) -> AbstractContextManager[object]:
        return self._turns.taken(self, LOCK_WAIT_SECONDS)

    def _names(self) -> list[str]:
        return list(self._files)

    def _read(self, name: str) -> memoryview:
        if (data := self._files.get(name)) is None:
            raise FileNotFoundError(2, "No such file", name)
        return memoryview(data)

    def _write(self, name: str, pieces: durable.Pieces) -> None:
        self._files[name] = b"".join(pieces)

    def _remove(self, name: str) -> None:
        del self._files[name]
