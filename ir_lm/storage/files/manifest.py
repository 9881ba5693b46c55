"""The one file that says which others make up the index. Replacing it is the commit."""

from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from ir_lm.errors import DamagedError
from ir_lm.formats.io.index_names import MANIFEST_NAME
from ir_lm.storage.files.arrayfile import check_version

FORMAT_VERSION = 2


class FileEntry(msgspec.Struct, frozen=True):
    name: str
    fingerprint: int
    """The checksum of its header, which holds the checksums of the rest."""


class SegmentEntry(msgspec.Struct, frozen=True):
    data: FileEntry
    deletions: FileEntry | None = None


class Settings(msgspec.Struct, frozen=True):
    analyzer: dict[str, Any]
    minimal: bool


class Manifest(msgspec.Struct, frozen=True):
    settings: Settings
    segments: list[SegmentEntry]
    statistics: FileEntry

    def files(self) -> list[FileEntry]:
        entries = [file for each in self.segments for file in (each.data, each.deletions)]
        return [self.statistics, *filter(None, entries)]


class _Envelope(msgspec.Struct):
    format: int
    checksum: int
    index: msgspec.Raw


def encode_manifest(manifest: Manifest) -> bytes:
    content = msgspec.json.encode(manifest)
    envelope = _Envelope(FORMAT_VERSION, xxh3_64_intdigest(content), msgspec.Raw(content))
    return msgspec.json.encode(envelope)


def decode_manifest(data: bytes, folder: object) -> Manifest:
    try:
        envelope = msgspec.json.decode(data, type=_Envelope)
        check_version(folder, envelope.format, FORMAT_VERSION)
        intact = xxh3_64_intdigest(memoryview(envelope.index)) == envelope.checksum
        if intact and envelope.format > 0 and msgspec.json.encode(envelope) == data:
            return msgspec.json.decode(envelope.index, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        pass
    raise DamagedError(
        f"{folder} is damaged: {MANIFEST_NAME} is cut or altered; restore it or build it again"
    )
