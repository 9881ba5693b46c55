"""Writing files so that they survive a crash, whole or not at all."""

import os
import secrets
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ir_lm.open_files import patiently

Pieces = Iterable[bytes | memoryview]
"""The content of a file, in order."""

_STRETCH_BYTES = 2**25
"""How much of a large piece is written before the disk is asked to take it."""


def write_new(path: Path, pieces: Pieces) -> None:
    """Write a file that must not exist yet, and wait until its bytes are on disk."""
    with path.open("xb") as file, ThreadPoolExecutor(1) as waiter:
        syncs = []
        for piece in pieces:
            rest = memoryview(piece)
            while len(rest) > _STRETCH_BYTES:
                file.write(rest[:_STRETCH_BYTES])
                rest = rest[_STRETCH_BYTES:]
                # The disk takes this stretch while the next is written, and not all at the end.
                syncs.append(waiter.submit(os.fsync, file.fileno()))
            file.write(rest)
        file.flush()
        for sync in syncs:
            sync.result()  # The system may report a failure only once.
        _sync(file.fileno())


def replace(path: Path, pieces: Pieces) -> None:
    """Swap in a file's new content in one step."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(8)}.tmp")
    try:
        write_new(draft, pieces)
        # The names of the files that it refers to must be on disk before it is.
        sync_folder(path.parent)
        patiently(draft.replace, path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
    if sys.platform == "win32":
        # Windows writes a file's new name to the disk when the file itself is flushed.
        with patiently(path.open, "r+b") as file:
            _sync(file.fileno())


def sync_folder(path: Path) -> None:
    """Wait until the names of a folder's files are on disk. Only POSIX systems offer this."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _sync(descriptor: int) -> None:
    """Wait until a file is on the disk itself. On macOS, `fsync` reaches only the disk's cache."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        # Network file systems lack the call, and there `fsync` is all that can be done.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
