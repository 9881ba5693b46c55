"""Telling what a file is from its name and its first bytes."""

import codecs

from ir_lm.formats.documents import registry
from ir_lm.formats.documents.declaration import BinaryFormat, DocumentFormat, TextFormat
from ir_lm.formats.documents.readers.text import FORMAT as PLAIN_TEXT
from ir_lm.formats.io import sources
from ir_lm.formats.io.archives import TAR_SUFFIXES, ArchiveKind, archive_kind
from ir_lm.formats.io.sources import HEAD_BYTES, suffix_of

START_BYTES = 1024
"""How much of a file is looked at before it is known to be text."""

_FOREIGN = """
    bmp class css dll doc eps epub exe gif ico jar jpeg jpg js map mov mp3 mp4 npy npz odp ods
    odt otf pickle pkl png ppt pptx ps pyc rtf so svg tif tiff ttf wav webp woff woff2 xls xlsx
"""
_FOREIGN_SUFFIXES = frozenset(_FOREIGN.split())
_BYTES_PER_STRAY_NUL = 8
"""Text may have a NUL in this many bytes. UTF-16 has one in two, where its script is Latin."""
_RARE_CODES = bytes([*range(0x0E, 0x1B), 0x02, 0x03, 0x05, 0x07])
_BYTES_PER_RARE_CODE = 32
"""Text has almost none of these control codes, and packed data has one in 15 bytes."""


def is_foreign(name: str) -> bool:
    """Whether the suffix is that of an image, a program or the like, which no format reads."""
    suffix = suffix_of(name)
    return suffix in _FOREIGN_SUFFIXES and not _is_familiar(suffix)


def _is_familiar(suffix: str) -> bool:
    return bool(registry.format_with_suffix(suffix) or registry.format_with_weak_suffix(suffix))


def binary_kind(name: str, start: bytes) -> BinaryFormat | ArchiveKind | None:
    """Find the binary format or the kind of archive that a file is."""
    # A format comes first because it may be built on zip, as Word's is.
    for format in registry.FORMATS:
        if isinstance(format, BinaryFormat) and _recognises(format, start[:START_BYTES]):
            return format
    suffix = suffix_of(name)
    by_suffix = registry.format_with_suffix(suffix)
    if isinstance(by_suffix, BinaryFormat):
        return by_suffix
    return archive_kind(start) or ("tar" if suffix in TAR_SUFFIXES else None)


def text_format_of(name: str, head: bytes) -> TextFormat:
    """Find the format of a text file. It is `PLAIN_TEXT` if nothing shows another."""
    suffix = suffix_of(name)
    by_suffix = registry.format_with_suffix(suffix)
    if isinstance(by_suffix, TextFormat):
        return by_suffix
    head = head[:HEAD_BYTES]
    for format in registry.FORMATS:
        if isinstance(format, TextFormat) and _recognises(format, head):
            return format
    return registry.format_with_weak_suffix(suffix) or PLAIN_TEXT


def _recognises(format: DocumentFormat, head: bytes) -> bool:
    return format.recognises is not None and bool(format.recognises(head))


def has_known_format(name: str, head: bytes) -> bool:
    """Whether the name or the first bytes show an archive, or any format but plain text."""
    return binary_kind(name, head) is not None or text_format_of(name, head) is not PLAIN_TEXT


def is_unknown_binary(name: str, start: bytes) -> bool:
    """Whether a file that is of no `binary_kind` is not text either."""
    # UTF-16 holds NULs too, but it is text that needs its encoding named, so is not passed over.
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    if _is_familiar(suffix_of(name)):  # The name says text, so it takes more than a stray code.
        rare_codes = len(start) - len(start.translate(None, _RARE_CODES))
        return rare_codes > max(len(start), START_BYTES // 4) // _BYTES_PER_RARE_CODE
    return sources.looks_binary(start) and text_format_of(name, start) is PLAIN_TEXT


def is_full_of_nuls(head: bytes) -> bool:
    """Whether decoded text is too full of NULs to be text, as UTF-16 is when read as UTF-8."""
    start = head[:START_BYTES]
    return start.count(b"\0") > len(start) // _BYTES_PER_STRAY_NUL
