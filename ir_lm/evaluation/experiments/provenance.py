"""What it takes to repeat an experiment: versions, settings and the checksums of its inputs."""

import hashlib
import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import msgspec

from ir_lm.formats.io.sources import PathLike

_LIBRARIES = ("ir-lm", "numpy", "scipy", "numba", "pystemmer", "regex", "pytrec-eval-terrier")
_MOST_LISTED_FILES = 10
"""A folder of documents can have thousands of files, which would swamp the record."""


def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that a figure can depend on."""
    found = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):  # pytrec_eval is optional where it has no wheel.
            found[name] = version(name)
    return found | {"python": platform.python_version()}


def content_checksum(value: object) -> str:
    """The SHA-256 of what was read, whichever format it came in."""
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()


def file_checksums(paths: Iterable[PathLike]) -> dict[str, str | None]:
    """The SHA-256 of each file, or None for a pipe. Many files get one checksum for them all."""
    checksums = {os.fspath(path): _sha256(Path(path)) for path in paths}
    if len(checksums) <= _MOST_LISTED_FILES:
        return checksums
    first_file = next(iter(checksums))
    name = f"{first_file} and {len(checksums) - 1:,} more files"
    return {name: content_checksum(list(checksums.values()))}


def _sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
