"""PDF, where a file is one document. PDFium, the library in Chrome, finds its text."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from ir_lm.formats.documents.declaration import BinaryFormat, Page, page_reader, whole_bytes
from ir_lm.formats.documents.readers.html import as_lines
from ir_lm.formats.io.parser_process import ContentError, parse_within_limits

_SECONDS_PER_MEGABYTE = 60
_SCANNED = "a program for text recognition (OCR) can add it"
_MAX_STAMP_CHARACTERS = 100
"""A scanner may put so much text on a page, such as its maker's name and the date."""

# PDFium joins the lines around a hyphen, and leaves a mark. Only the analysis, which indexes both
# the whole and its parts, can serve "re-trieval" and "well-known" alike, so both are put back.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]|\xad\r\n")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
# TeX draws an accent and then its letter. Before other letters, these signs are apostrophes.
_LOOSE_ACCENT = re.compile(r"(?:[¨´ˆ]|(?<=\w)`)[aeiıou]|˜[ano]|ˇ[cenrsz]|˚[au]|¸c", re.IGNORECASE)
_COMBINING_ACCENTS = str.maketrans("¨´ˆ`˜ˇ˚¸ı", "\u0308\u0301\u0302\u0300\u0303\u030c\u030a\u0327i")
_NO_CHARACTER = re.compile("[\0-\x08\x0e-\x1f]")
"""What a letter comes out as when its font does not say which letter it is."""
_STAND_IN_TITLE = re.compile(
    r"untitled\b.{0,12}|microsoft \w+ - .*|.*\.(?:docx?|dvi|html?|indd|pdf|pptx?|ps|qxd|tex|xlsx?)"
    r"|powerpoint presentation|slide 1|(?:document|presentation)\d*",
    re.IGNORECASE,
)
"""What programs write as the title when the author has given none."""


def pdf_page(data: bytes) -> Page:
    """Take a PDF's title and text, or raise a `ContentError`."""
    return parse_within_limits(_parse_pdf, data, seconds_per_megabyte=_SECONDS_PER_MEGABYTE)


def _parse_pdf(data: bytes) -> Page:
    with closing(_opened(data)) as document:
        title = document.get_metadata_value("Title").strip()
        texts = []
        scanned = 0
        for page in _pages(document):
            with closing(page):
                text = _mended(page.get_textpage().get_text_range())
                scanned += _is_scanned(page, text)
            texts.append(text)
    if not any(texts):
        raise ContentError(f"has no text, and may be scanned; {_SCANNED}")
    notice = ""
    if scanned:
        notice = f"has a picture and little or no text on {scanned} of its {len(texts)} pages"
        notice += f"; {_SCANNED}"
    if _STAND_IN_TITLE.fullmatch(title):
        title = ""
    return Page("\n".join(filter(None, texts)), title, notice=notice)


def _opened(data: bytes) -> Any:
    import pypdfium2
    from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise ContentError("is encrypted; save a copy without the password") from None
        raise ContentError("is damaged, cut short or not a PDF; copy it again") from None


def _pages(document: Any) -> Iterator[Any]:
    """The pages, with what is filled into a form drawn on them."""
    from pypdfium2 import raw

    form = document.get_formtype()
    if form == raw.FORMTYPE_ACRO_FORM:
        document.init_forms()  # It draws the values that have no drawing yet.
    for number in range(len(document)):
        if form != raw.FORMTYPE_NONE:
            with closing(document[number]) as page:
                raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
        yield document[number]


def _is_scanned(page: Any, text: str) -> bool:
    """Whether it has a picture and no text, or only a stamp and pictures over a third of it."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    if len(text) > _MAX_STAMP_CHARACTERS:
        return False
    boxes = [picture.get_bounds() for picture in page.get_objects([FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > (page.get_width() * page.get_height() / 3 if text else 0))


def _mended(text: str) -> str:
    """A page's text with the letters that its author typed."""
    text = _LINE_END_HYPHEN.sub("-\n", text)
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    text = _LOOSE_ACCENT.sub(_accented_letter, text)
    return as_lines(_NO_CHARACTER.sub(" ", text))


def _accented_letter(pair: re.Match[str]) -> str:
    letter_then_accent = pair[0][::-1].translate(_COMBINING_ACCENTS)
    return unicodedata.normalize("NFC", letter_then_accent)


FORMAT = BinaryFormat(
    name="pdf",
    summary="PDF; the file is one document",
    suffixes=("pdf",),
    recognises=lambda start: start.startswith(b"%PDF-"),
    one_document=True,
    read=page_reader(lambda source: pdf_page(whole_bytes(source))),
)
