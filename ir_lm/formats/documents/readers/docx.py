"""Word, where a file is one document: its title, body, tables, text boxes and notes.

Such a file is a zip archive of XML parts. In them, a paragraph `p` holds runs `r` of like style,
and a run holds its text in `t`. Word cuts runs anywhere, so only paragraphs and breaks part words.
"""

import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ir_lm.formats.documents.declaration import BinaryFormat, Page, page_reader, whole_bytes
from ir_lm.formats.documents.readers._page_text import LOWERED, RAISED, as_lines
from ir_lm.formats.io import sources
from ir_lm.formats.io.parser_process import ContentError, parse_within_limits

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element
    from zipfile import ZipFile

_SECONDS_PER_MEGABYTE = 120
"""The parts may be packed to a fiftieth of their size."""
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
"""The first bytes of an encrypted file, and of one from before Word 2007."""

_MAIN_PART = re.compile(r"word/document[0-9]*\.xml")  # Word on the web numbers it.
# Headers and footers, which repeat on every page, are not read.
_NOTE_PARTS = ("word/footnotes.xml", "word/endnotes.xml")
_PROPERTIES_PART = "docProps/core.xml"
_STYLES_PART = "word/styles.xml"
# A style's id is in the author's language, and its name in English. The part is too long to parse.
_TITLE_STYLE = re.compile(rb'styleId="([^"<>]*+)"[^<>]*+>\s*+<\w++:name \w++:val="[Tt]itle"')
_EMBEDDED = "embeds a document that is not read; open it in Word and save it again"

_CHARACTERS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
# Styles, tracked deletions, pronunciations, and the copy of a text box that is for old programs.
_UNSEEN = {"pPr", "rPr", "del", "moveFrom", "rt", "Fallback"}


def word_page(data: bytes) -> Page:
    """Take a Word file's title and text, or raise a `ContentError`."""
    if data.startswith(_OLE_SIGNATURE):
        raise ContentError(
            "is encrypted or in Word's old format; save a copy as .docx, without a password"
        )
    return parse_within_limits(_parse_word, data, seconds_per_megabyte=_SECONDS_PER_MEGABYTE)


def _parse_word(data: bytes) -> Page:
    from zipfile import ZipFile

    with ZipFile(io.BytesIO(data)) as archive:
        names = set(archive.namelist())
        main = next(filter(_MAIN_PART.fullmatch, sorted(names)), None)
        if main is None:
            raise ContentError("is not a Word document")
        parts = [_parsed(archive, name) for name in (main, *_NOTE_PARTS) if name in names]
        title = ""
        if _PROPERTIES_PART in names:
            title = _parsed(archive, _PROPERTIES_PART).findtext("{*}title", "").strip()
        heading = _title_paragraph(parts[0], archive)
    typed = ""
    if heading is not None:
        typed = _text(heading)
        if title in ("", typed):
            title = typed
            heading.clear()
    text = _text(*parts)
    notice = "" if parts[0].find("{*}body/{*}altChunk") is None else _EMBEDDED
    if not text and not typed:
        raise ContentError(notice or "has no text; it is empty, or holds only pictures")
    return Page(text, title, notice=notice)


def _parsed(archive: "ZipFile", name: str) -> "Element":
    """A part's XML. This parser fetches no entities, and refuses those that blow up."""
    from xml.etree.ElementTree import fromstring

    return fromstring(_unpacked(archive, name))


def _unpacked(archive: "ZipFile", name: str) -> bytes:
    size = archive.getinfo(name).file_size
    if size > sources.MAX_RECORD_BYTES:
        raise ContentError(f"unpacks to over the limit of {sources.MAX_RECORD_BYTES >> 20} MiB")
    with archive.open(name) as part:
        return part.read(size)


def _title_paragraph(document: "Element", archive: "ZipFile") -> "Element | None":
    """The first paragraph that has the style Title."""
    first_by_style: dict[str, Element] = {}
    for paragraph in document.iterfind("{*}body/{*}p"):
        style = paragraph.find("{*}pPr/{*}pStyle")
        if style is None:
            continue
        for style_id in style.attrib.values():
            first_by_style.setdefault(style_id, paragraph)
    # In a short document, unpacking the styles would take most of the time.
    needs_styles = first_by_style and _STYLES_PART in archive.namelist()
    named = needs_styles and _TITLE_STYLE.search(_unpacked(archive, _STYLES_PART))
    return first_by_style.get(named[1].decode() if named else "Title")


def _text(*elements: "Element") -> str:
    marked = "".join(piece for element in elements for piece in _texts(element))
    return as_lines(marked.replace(LOWERED + RAISED, ""))  # A superscript too may be cut.


def _texts(element: "Element") -> Iterator[str]:
    namespace, _, name = element.tag.rpartition("}")
    if name == "t":
        yield element.text or ""
    elif name not in _UNSEEN:
        is_raised = name == "r" and _is_superscript(element, namespace + "}")
        # A paragraph may lie in a text box in the middle of another, so it is parted on both sides.
        yield RAISED if is_raised else _CHARACTERS.get(name, "")
        for child in element:
            yield from _texts(child)
        if name == "p":
            yield "\n"
        elif is_raised:
            yield LOWERED


def _is_superscript(run: "Element", namespace: str) -> bool:
    alignment = next(run.iter(f"{namespace}vertAlign"), None)
    return alignment is not None and "superscript" in alignment.attrib.values()


def _is_word(start: bytes) -> bool:
    """Whether a zip archive soon names Word's main part. Most need their suffix to show it."""
    # An archive that stores a Word file has its parts' names too, but after the file's own.
    return start.startswith(b"PK") and b"word/document.xml" in start.lower().partition(b".doc")[0]


FORMAT = BinaryFormat(
    name="docx",
    aliases=("word",),
    summary="Word; the file is one document",
    suffixes=("docx", "docm"),
    recognises=_is_word,
    one_document=True,
    read=page_reader(lambda source: word_page(whole_bytes(source))),
)
