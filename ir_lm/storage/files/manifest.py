"""The one file that says which others make up the index. Replacing it is the commit.

It is JSON, in an envelope that every version shares:

    {"format": 2, "checksum": 1234, "index": {"segments": [...], "statistics": {...}, ...}}
"""

from typing import Any, TypeVar

import msgspec
from xxhash import xxh3_64_intdigest

from ir_lm.errors import DamagedError
from ir_lm.formats.io.index_names import MANIFEST_NAME
from ir_lm.storage.files.arrayfile import check_version, damaged

FORMAT_VERSION = 2

_DECODING_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class FileEntry(msgspec.Struct, frozen=True):
    """One of the index's files."""

    name: str
    fingerprint: int
    """The checksum of its header, which holds the checksums of the rest."""


class SegmentEntry(msgspec.Struct, frozen=True):
    """The file of a segment, and that of its deletions if it has any."""

    data: FileEntry
    deletions: FileEntry | None = None


class EncoderRecord(msgspec.Struct, frozen=True):
    """The encoder that made the index's vectors."""

    name: str
    is_named: bool
    """Whether `name` is that of a model or its folder, and not of an object's class."""
    query_prompt: str
    document_prompt: str
    probe: list[int]
    """Its vector for a fixed sentence, or nothing if stored documents are to identify it."""
    stamp: str
    """A random name, so that a reader checks its encoder once and not after every commit."""


class FileListing(msgspec.Struct, frozen=True, kw_only=True):
    """The part of a manifest that names files, as every version can be read."""

    segments: list[SegmentEntry]
    statistics: FileEntry
    folders: list[FileEntry] = []
    """The records of the folders that were indexed."""


class Manifest(FileListing, frozen=True):
    """All that one commit records."""

    analyzer: dict[str, Any]
    """The settings of the analyser."""
    components: list[str]
    """The names of the components that each segment holds."""
    field_order: list[str]
    """The order in which the fields of a stored document come back."""
    encoder: EncoderRecord | None = None
    vector_field: str | None = None
    """The key from which ready-made vectors are read, if the index has those."""
    passage_words: int | None = None
    """The most words in a passage, if documents are cut into passages."""


class _Envelope(msgspec.Struct):
    format: int
    checksum: int
    index: msgspec.Raw


Listing = TypeVar("Listing", bound=FileListing)


def encode_manifest(manifest: Manifest) -> bytes:
    """The bytes of a manifest's file."""
    content = msgspec.json.encode(manifest)
    envelope = _Envelope(FORMAT_VERSION, xxh3_64_intdigest(content), msgspec.Raw(content))
    return msgspec.json.encode(envelope)


def unseal(data: bytes, folder: object) -> tuple[int, msgspec.Raw]:
    """Check the envelope of a manifest's file, and return its version and its content."""
    try:
        envelope = msgspec.json.decode(data, type=_Envelope)
    except _DECODING_ERRORS:
        raise _altered(folder) from None
    check_version(folder, envelope.format, FORMAT_VERSION)
    content_is_intact = xxh3_64_intdigest(memoryview(envelope.index)) == envelope.checksum
    # The envelope is under no checksum, so it must be exactly as it would be written.
    envelope_is_intact = envelope.format > 0 and msgspec.json.encode(envelope) == data
    if not (content_is_intact and envelope_is_intact):
        raise _altered(folder)
    return envelope.format, envelope.index


def decode_manifest(content: msgspec.Raw, schema: type[Listing], folder: object) -> Listing:
    """The content of an envelope, read as the given kind of manifest."""
    try:
        return msgspec.json.decode(content, type=schema)
    except _DECODING_ERRORS:
        raise _altered(folder) from None


def entries_named_by(data: bytes, folder: object) -> list[FileEntry]:
    """The files that a manifest of any known version refers to."""
    _, content = unseal(data, folder)
    listing = decode_manifest(content, FileListing, folder)
    entries = [listing.statistics, *listing.folders]
    for segment in listing.segments:
        entries.append(segment.data)
        if segment.deletions:
            entries.append(segment.deletions)
    return entries


def files_named_by(data: bytes, folder: object) -> set[str]:
    """The names of those files."""
    return {entry.name for entry in entries_named_by(data, folder)}


def _altered(folder: object) -> DamagedError:
    return damaged(folder, f"{MANIFEST_NAME} is cut or altered")
