"""Keeping compiled kernels on disk, so that each is compiled once on a machine.

Numba's own cache notices a change to a kernel's file alone, loads damaged code unchecked, and
passes over a folder that it cannot write to. This one saves and loads the same bytes as Numba's,
in one file for each `fingerprint`: a checksum, and then the compiled kernel.
"""

import pickle
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir
from xxhash import xxh3_64_digest

from ir_lm.errors import IrLmError, notices
from ir_lm.jit.fingerprint import fingerprint
from ir_lm.open_files import patiently

_CHECKSUM_BYTES = 8
_CURE = "set NUMBA_CACHE_DIR to a folder that can hold it"


class KernelCache(NullCache):  # type: ignore[misc]
    """One kernel's cache, with the methods that Numba calls. Neither of them ever fails."""

    def __init__(self, kernel: Callable[..., object]) -> None:
        self._kernel = kernel

    def load_overload(self, argument_types: object, context: Any) -> Any:
        """The kernel compiled for these types, or None if no folder has a sound copy."""
        # Compiled code needs only Numba's runtime. Numba's own cache also imports all that the
        # compiler knows, with SciPy's linear algebra, which is much of a short command's time.
        rtsys.initialize(context)
        for _, compiled in self.sound_copies(argument_types, context.codegen()):
            return CompileResult._rebuild(context, *pickle.loads(compiled))
        return None

    def sound_copies(self, argument_types: object, codegen: Any) -> Iterator[tuple[Path, bytes]]:
        """Each file that holds the kernel for these types, with its content."""
        name = self._file_name(argument_types, codegen)
        for folder in cache_folders():
            if compiled := _read_checked(folder / name):
                yield folder / name, compiled

    def save_overload(self, argument_types: object, result: Any) -> None:
        """Keep a newly compiled kernel in the first folder that takes it."""
        if result.library.has_dynamic_globals:
            return  # It holds addresses that are valid in this process only.
        name = self._file_name(argument_types, result.codegen)
        compiled = dumps(result._reduce())
        for folder in cache_folders():
            with suppress(OSError):
                _write_checked(folder / name, compiled)
                return
        _announce_no_cache()

    def _file_name(self, argument_types: object, codegen: Any) -> str:
        digest = fingerprint(self._kernel, argument_types, codegen.magic_tuple())
        return f"{self._kernel.__name__}-{digest}.nbc"


def cache_folders() -> list[Path]:
    """`NUMBA_CACHE_DIR` if it is set; otherwise the package's own folder, then the user's."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR) / "ir-lm"]
    package = Path(__file__).parents[1]
    return [package / "__pycache__", Path(user_cache_dir("ir-lm", appauthor=False))]


def writable_folder() -> Path:
    """The folder that newly compiled kernels go to. Raises `IrLmError` if there is none."""
    causes = []
    for folder in cache_folders():
        trial = folder / f"{secrets.token_hex(8)}.tmp"
        try:
            _write_checked(trial, b"")
            trial.unlink()
        except OSError as error:
            causes.append(f"{folder} ({error.strerror})")
        else:
            return folder
    raise IrLmError(f"compiled code cannot be saved in {' or '.join(causes)}; {_CURE}")


def _read_checked(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum = content[:_CHECKSUM_BYTES]
    compiled = content[_CHECKSUM_BYTES:]
    return compiled if xxh3_64_digest(compiled) == checksum else None


def _write_checked(path: Path, compiled: bytes) -> None:
    """Processes that compile at once each write a file of their own, and the last one stays."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(xxh3_64_digest(compiled) + compiled)
        patiently(draft.replace, path)
    finally:
        draft.unlink(missing_ok=True)


@cache
def _announce_no_cache() -> None:
    notices.info("compiled code cannot be saved; %s", _CURE)
