"""Reading, replacing and removing files that other processes have open, alike on every system.

POSIX lets a name go while its file is in use. Windows has three rules against that:

| On Windows, a file that is open              | So                                            |
|----------------------------------------------|-----------------------------------------------|
| cannot be replaced                           | `patiently` outwaits those who only read it   |
| is removed only if every opener allowed that | `open_removable` allows it                    |
| keeps its name until the last one closes it  | `remove` first gives it a name that is unused |
"""

import io
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

REMOVED_SUFFIX = ".removed"
"""Ends the name of a file that Windows deletes as soon as its last reader lets go."""

_PATIENCE_SECONDS = 5.0 if sys.platform == "win32" else 0.0
_PAUSE_SECONDS = 0.002


def patiently(action: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Open or replace a file, and try again for as long as another process may be in the way.

    That can be a reader, a writer in mid-rename or a virus scanner. Windows reports all of them as
    it does a lack of permission, which therefore takes some seconds to come out.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return action(*arguments)
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(_PAUSE_SECONDS)


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

    _GENERIC_READ = 0x8000_0000
    _SHARE_READ_WRITE_DELETE = 0b111
    _OPEN_EXISTING = 3
    _INVALID_HANDLE = HANDLE(-1).value

    # Python's own `open` cannot be told to allow deletion.
    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.argtypes = [LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE]
    _create_file.restype = HANDLE

    def open_removable(path: Path) -> io.FileIO:
        """Open a file for reading, in a way that lets `remove` take it meanwhile."""
        handle = _create_file(
            str(path), _GENERIC_READ, _SHARE_READ_WRITE_DELETE, None, _OPEN_EXISTING, 0, None
        )
        if handle == _INVALID_HANDLE:
            code = ctypes.get_last_error()
            raise OSError(None, ctypes.FormatError(code), str(path), code)
        return io.FileIO(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT))

    def remove(path: Path) -> None:
        """Free a file's name at once, and its bytes when the last reader lets go of them."""
        if path.suffix != REMOVED_SUFFIX:
            path = path.rename(path.with_name(os.urandom(8).hex() + REMOVED_SUFFIX))
        # `unlink` may refuse a file that is mapped. This flag has it deleted at its last closing.
        os.close(os.open(path, os.O_RDONLY | os.O_TEMPORARY))

else:

    def open_removable(path: Path) -> io.FileIO:
        """Open a file for reading, in a way that lets `remove` take it meanwhile."""
        return io.FileIO(os.fspath(path))

    def remove(path: Path) -> None:
        """Free a file's name at once, and its bytes when the last reader lets go of them."""
        path.unlink()
