"""Writing a result, such as a run or a report, so that a failure leaves the old file as it was."""

import io
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from ir_lm.display import printable
from ir_lm.errors import ParameterError, StorageError
from ir_lm.formats.io.sources import PathLike, read_head

STANDARD_OUTPUT = "-"
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or that is one of the inputs."""
    target = Path(path)
    if target.is_dir():
        raise ParameterError(f"{path} is a folder; name a file to write")
    if not target.parent.is_dir():
        raise ParameterError(f"cannot write {path}, as there is no folder {target.parent}")
    if target.is_file() and any(Path(each).exists() and target.samefile(each) for each in inputs):
        raise ParameterError(f"{path} is also an input and would be lost; name another file")


def check_same_kind(path: PathLike, is_same_kind: Callable[[bytes], object]) -> None:
    """Refuse to replace a file unless its first bytes show an earlier result of this kind."""
    target = Path(path)
    if os.fspath(path) == STANDARD_OUTPUT or _is_stream(target) or not target.exists():
        return
    if (head := read_head(path)) and not is_same_kind(head):
        raise StorageError(f"{path} holds something else and would be lost; name another file")


def _is_stream(path: Path) -> bool:
    return (path.exists() and not path.is_file()) or path.parent in (Path("/dev"), Path("/dev/fd"))


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """A stream whose bytes become the file's content when the block ends without an error."""
    if os.fspath(path) == STANDARD_OUTPUT:
        sys.stdout.flush()
        yield _guarded(sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    check_output(path)
    given = Path(path)
    if _is_stream(given):
        with given.open("ab") as stream:  # A pipe or a device cannot be replaced.
            yield _guarded(stream)
        return
    target = given.resolve()
    draft = target.with_name(f".ir-lm-{secrets.token_hex(8)}{given.suffix}")
    try:
        with _opened(draft) as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _guarded(stream: IO[bytes]) -> IO[bytes]:
    """A pipe gets the exact bytes, but a terminal would obey the control codes among them."""
    return cast("IO[bytes]", _Terminal(stream)) if stream.isatty() else stream


class _Terminal(io.RawIOBase):
    """Passes text on with its control codes spelt out, but for tabs and line feeds."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        raw = bytes(data)
        pieces = raw.decode(errors="backslashreplace").split("\t")
        shown = "\t".join(printable(piece, keep_lines=True) for piece in pieces)
        self._stream.write(shown.encode())
        return len(raw)


def _opened(path: Path) -> IO[bytes]:
    if path.suffix not in _COMPRESSED:
        return path.open("xb")
    from xopen import xopen

    return xopen(path, "wb", threads=0)
