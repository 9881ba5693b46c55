"""Telling a file's format from its name and its first bytes."""

import codecs
import re

from ir_lm.formats.io.smart import is_smart
from ir_lm.formats.io.sources import HEAD_BYTES as HEAD_BYTES
from ir_lm.formats.io.sources import read_head as read_head
from ir_lm.formats.io.sources import suffix_of as suffix_of
from ir_lm.formats.io.sources import without_compression

_SUFFIXES = {
    **dict.fromkeys(("jsonl", "ndjson", "jsonlines", "json"), "json"),
    **dict.fromkeys(("tsv", "tab"), "tsv"),
    **dict.fromkeys(("md", "markdown"), "markdown"),
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    "csv": "csv",
    "trec": "trec",
}
_TEXT_SUFFIXES = {"txt", "text", "rst", "xml", "sgml", "sgm"}
_FOREIGN = """
    bmp class css dll doc docx eps epub exe gif ico jar jpeg jpg js map mov mp3 mp4 npy npz odp ods
    odt otf pdf pickle pkl png ppt pptx ps pyc rtf so svg tif tiff ttf wav webp woff woff2 xls xlsx
"""
FOREIGN_SUFFIXES = frozenset(_FOREIGN.split())
"""Files that hold no text that we can get at, or none that is worth searching."""

# Declarations, comments and a root element may come before the first document.
_TREC = re.compile(
    rb"(?:\s++|<!--.*?-->|<(?!doc[\s>]|html[\s>])[^<>]*+>){0,64}+<doc[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_TREC_ANYWHERE = re.compile(rb"^<doc>\s*<docno>", re.IGNORECASE | re.MULTILINE)
_JSON = re.compile(rb'\s*+(?:\[\s*+)?\{\s*+"')
_HTML = re.compile(rb"\s*+<(?:!doctype html|html[\s>]|\?xml)", re.IGNORECASE)
_CONTROL_BYTE = re.compile(rb"\0|(?:[\x01-\x07][^\x01-\x07]{0,8}){4}")
_TAB_ROW = re.compile(rb"[^\s][^\t]{0,255}\t")


def without_suffix(name: str) -> str:
    """A page's id. Only a familiar suffix goes, so that `v1.2` and `v1.3` stay apart."""
    name, suffix = without_compression(name), suffix_of(name)
    return name[: -len(suffix) - 1] if suffix in _SUFFIXES or suffix in _TEXT_SUFFIXES else name


def container_format(name: str, start: bytes) -> str | None:
    """What the bytes are if they are not text: `zip`, `tar` or `parquet`."""
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    if start[257:263] in (b"ustar\0", b"ustar "):
        return "tar"
    if start.startswith(b"PAR1\x15") or _SUFFIXES.get(suffix_of(name)) == "parquet":
        return "parquet"
    return "tar" if suffix_of(name) in ("tar", "tgz") else None


def is_binary(name: str, start: bytes) -> bool:
    """UTF-16 holds NULs too, but is text that needs --encoding, so it must not be skipped."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    if suffix_of(name) in _SUFFIXES or suffix_of(name) in _TEXT_SUFFIXES:
        return False
    return start.startswith((b"%PDF-", b"\x1f\x9d")) or (
        _CONTROL_BYTE.search(start) is not None and text_format(name, start) is None
    )


def is_text(head: bytes) -> bool:
    """False for UTF-16 read as UTF-8, which can decode without an error."""
    return head.count(b"\0", 0, 1024) <= min(len(head), 1024) // 8


def text_format(name: str, head: bytes) -> str | None:
    """The format that the name or start gives away. Plain text gives nothing away."""
    head = head[:HEAD_BYTES]
    if by_suffix := _SUFFIXES.get(suffix_of(name)):
        return by_suffix
    if _TREC.match(head):
        return "trec"
    if is_smart(head):
        return "smart"
    if _JSON.match(head):
        return "json"
    if _TREC_ANYWHERE.search(head):
        return "trec"
    return "html" if _HTML.match(head) or suffix_of(name) == "xml" else None


def has_known_format(name: str, head: bytes) -> bool:
    """Whether the name or the first bytes show an archive, or any format but plain text."""
    return bool(container_format(name, head) or text_format(name, head))


def has_tab_rows(head: bytes) -> bool:
    lines = [line for line in head[:HEAD_BYTES].split(b"\n")[:21] if line.strip()]
    return 2 * sum(_TAB_ROW.match(line) is not None for line in lines) > len(lines)
