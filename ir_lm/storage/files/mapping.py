"""Mapping files into memory, however many an index has."""

import mmap
import os
import sys
from contextlib import suppress
from pathlib import Path

from ir_lm.errors import StorageError
from ir_lm.open_files import open_removable, patiently

_SPARE_FILES = 16
"""How many more files a process must be able to open, to import modules and write its results."""


def map_file(path: Path) -> memoryview:
    """A file's bytes, which the operating system reads only when they are touched."""
    with patiently(open_removable, path) as file:
        if file.seek(0, 2) == 0:  # An empty file cannot be mapped.
            return memoryview(b"")
        _leave_room_for_files(file.fileno())
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def map_replaceable_file(path: Path) -> memoryview:
    """The bytes of a file that may be saved over while they are in use.

    Windows lets nothing take the place of a mapped file, so there they are read into memory.
    """
    return memoryview(patiently(path.read_bytes)) if sys.platform == "win32" else map_file(path)


def _leave_room_for_files(descriptor: int) -> None:
    """Raise the process's own limit on open files, if it is half used. Each map keeps one open.

    On macOS the limit starts at 256.
    """
    if sys.platform == "win32":
        return
    import resource

    # A copy gets the lowest free number, which tells how many files are open.
    open_files = os.dup(descriptor)
    os.close(open_files)
    limit, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit != resource.RLIM_INFINITY and 2 * open_files > limit:
        wanted = 2 * limit if ceiling == resource.RLIM_INFINITY else min(2 * limit, ceiling)
        # If the system refuses, the files that are needed may still fit.
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
            limit = wanted
        if open_files + _SPARE_FILES > limit:
            raise StorageError(
                f"this process may have only {limit} files open, and needs one for each segment of"
                " an index; raise the limit (`ulimit -n`), or build with more memory for fewer"
                " segments"
            )
