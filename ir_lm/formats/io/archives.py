"""Going through the files in a zip or tar archive, without unpacking it to disk."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, Literal

from ir_lm.errors import InputError, notices
from ir_lm.formats.io import sources
from ir_lm.formats.io.sources import ByteSource
from ir_lm.messages import listed

ArchiveKind = Literal["zip", "tar"]

TAR_SUFFIXES = ("tar", "tgz")
"""The oldest tar files have no signature, so only their names show what they are."""

_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")  # The second opens an empty archive.
_TAR_SIGNATURES = (b"ustar\0", b"ustar ")
_TAR_SIGNATURE_OFFSET = 257
_ZIP_ENCRYPTED_FLAG = 1


def archive_kind(start: bytes) -> ArchiveKind | None:
    """Tell from a file's first bytes which kind of archive it is, if any."""
    if start.startswith(_ZIP_SIGNATURES):
        return "zip"
    if start.startswith(_TAR_SIGNATURES, _TAR_SIGNATURE_OFFSET):
        return "tar"
    return None


@dataclass(frozen=True, slots=True)
class ArchiveMember:
    """A file in an archive. It can be opened only until the next one is asked for."""

    archive: str
    """What messages call the archive."""
    label: str
    """The file's path inside the archive."""
    open_stored: Callable[[], Any]
    """Opens the bytes as the archive holds them."""

    @property
    def name(self) -> str:
        """What messages call the file."""
        return f"{self.archive}/{self.label}"

    def open(self) -> AbstractContextManager[io.BufferedReader]:
        """Open the file's bytes, decompressed if it is itself a compressed file."""
        with sources.unpacking(self.name):
            stored = self.open_stored()
        return sources.decompressed(stored, self.name)


@contextmanager
def open_archive(source: ByteSource, kind: ArchiveKind) -> Iterator[Iterator[ArchiveMember]]:
    """Open an archive as its files: a zip file's by name, and a tar file's as they are stored."""
    if kind == "zip":
        with source.seekable() as file:
            yield _zip_members(file, source.name)
    else:
        yield _tar_members(source.stream, source.name)


def _zip_members(file: IO[bytes], name: str) -> Iterator[ArchiveMember]:
    import zipfile

    with sources.unpacking(name), zipfile.ZipFile(file) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if member.flag_bits & _ZIP_ENCRYPTED_FLAG:
                raise InputError.at(name, None, "has a password; unpack it first")
            if not member.is_dir():
                label = member.filename.removeprefix("./")
                yield ArchiveMember(name, label, partial(archive.open, member))


def _tar_members(stream: IO[bytes], name: str) -> Iterator[ArchiveMember]:
    links = []
    with sources.unpacking(name), _open_tar(stream) as archive:
        while member := archive.next():
            archive.members.clear()  # It would keep every header.
            if member.isfile():
                label = member.name.removeprefix("./")
                yield ArchiveMember(name, label, partial(archive.extractfile, member))
            elif member.islnk() or member.issym():
                links.append(member.name)
    if links:
        notices.warning("%s: left out as links: %s", name, listed(links, 5))
    # Reading to the very end also has the checksum of a compressed archive checked.
    while padding := stream.read(sources.BLOCK_BYTES):
        if padding.strip(b"\0"):
            raise InputError.at(name, None, "has data after its end; give joined archives singly")


def _open_tar(stream: IO[bytes]) -> Any:
    """Open a tar file for one pass. `tarfile` alone would take a damaged header for the end."""
    import tarfile

    class StrictHeader(tarfile.TarInfo):
        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> "StrictHeader":
            try:
                return super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                    raise
                raise tarfile.ReadError(str(error)) from None

    return tarfile.open(fileobj=stream, mode="r|", tarinfo=StrictHeader)
