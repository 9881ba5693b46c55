"""Mapping files into memory, however many an index has."""

import mmap
import sys
from contextlib import suppress
from pathlib import Path


def map_file(path: Path) -> memoryview:
    """A file's bytes, which the operating system reads only when they are touched."""
    with path.open("rb") as file:
        if file.seek(0, 2) == 0:  # An empty file cannot be mapped.
            return memoryview(b"")
        _allow_open_files(2 * file.fileno())
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _allow_open_files(count: int) -> None:
    """Raise the process's own limit, which on macOS starts at 256. Each map keeps a file open.

    A new file gets the lowest free number, so that number tells how many are open.
    """
    if sys.platform == "win32":
        return
    import resource

    limit, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    if count > limit != resource.RLIM_INFINITY:
        wanted = 2 * count if ceiling == resource.RLIM_INFINITY else min(2 * count, ceiling)
        # If the system refuses, the files that are needed may still fit.
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
