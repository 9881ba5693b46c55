"""Writing a result, such as a run or a report, so that a failure leaves the old file as it was."""

import io
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from ir_lm.display import printable
from ir_lm.errors import ParameterError, StorageError
from ir_lm.formats.io.sources import COMPRESSION_SUFFIXES, PathLike, read_head
from ir_lm.open_files import patiently

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

STANDARD_OUTPUT = "-"


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or that is one of the inputs."""
    target = Path(path)
    if target.is_dir():
        raise ParameterError(f"{path} is a folder; name a file to write")
    if not target.parent.is_dir():
        raise ParameterError(f"cannot write {path}, as there is no folder {target.parent}")
    if not target.is_file():
        return
    if any(Path(source).exists() and target.samefile(source) for source in inputs):
        raise ParameterError(f"{path} is also an input and would be lost; name another file")


def check_same_kind(path: PathLike, is_same_kind: Callable[[bytes], object]) -> None:
    """Refuse to replace a file unless its first bytes show an earlier result of this kind."""
    target = Path(path)
    if os.fspath(path) == STANDARD_OUTPUT or _is_stream(target) or not target.exists():
        return
    head = read_head(path)
    if head and not is_same_kind(head):
        raise StorageError(f"{path} holds something else and would be lost; name another file")


def _is_stream(path: Path) -> bool:
    """Whether the path is a pipe or a device, which can be written to but not replaced."""
    if path.parent in (Path("/dev"), Path("/dev/fd")):
        return True
    return path.exists() and not path.is_file()


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a stream whose bytes become the file's content when the block ends without an error.

    A suffix such as `.gz` compresses them. Standard output (`-`), a pipe or a device gets the
    bytes as they are written.
    """
    if os.fspath(path) == STANDARD_OUTPUT:
        sys.stdout.flush()
        yield _guarded(sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    check_output(path)
    if _is_stream(Path(path)):
        with Path(path).open("ab") as stream:
            yield _guarded(stream)
    else:
        with _through_draft(path) as stream:
            yield stream


@contextmanager
def _through_draft(path: PathLike) -> Iterator[IO[bytes]]:
    """Write a hidden file beside the target, and then rename it, which happens in one step."""
    target = Path(path).resolve()  # A link stays a link, and its target is replaced.
    draft = target.with_name(f".ir-lm-{secrets.token_hex(8)}{Path(path).suffix}")
    try:
        with _created(draft) as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, draft)
        patiently(draft.replace, target)
    except OSError as error:
        # The message should name the user's file, not the draft.
        if error.errno and error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _created(path: Path) -> IO[bytes]:
    if path.suffix not in COMPRESSION_SUFFIXES:
        return path.open("xb")
    from xopen import xopen

    return xopen(path, "wb", threads=0)


def _guarded(stream: IO[bytes]) -> IO[bytes]:
    """A pipe gets the exact bytes, but a terminal would obey the control codes among them."""
    return cast("IO[bytes]", _Terminal(stream)) if stream.isatty() else stream


class _Terminal(io.RawIOBase):
    """Passes text on with its control codes spelt out, but for tabs and line feeds."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        raw = bytes(data)
        pieces = raw.decode(errors="backslashreplace").split("\t")
        shown = "\t".join(printable(piece, keep_lines=True) for piece in pieces)
        self._stream.write(shown.encode())
        return len(raw)
