"""PDF, where a file is one document. PDFium, the library in Chrome, finds its text."""

import ctypes
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from ir_lm.formats.documents.declaration import BinaryFormat, Page, page_reader, whole_bytes
from ir_lm.formats.documents.readers._page_text import as_lines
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
_ARABIC_WORD = re.compile("[\u0620-\u065f\u066e-\u06d3\u06d5]{2,}")
_DIGIT_AFTER_WORD = re.compile(r"[0-9](?<=[^\W\d_]{3}.)")
_LEAST_RISE = 0.2
"""How far a superscript lies above its word, as a part of the width of the word's last letter."""
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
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
                text = _mended(_TextLayer(page).text())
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


class _TextLayer:
    """A page's characters, and where each is drawn."""

    def __init__(self, page: Any) -> None:
        self._layer = page.get_textpage()
        self._text: str = self._layer.get_text_range(errors="surrogatepass")
        # PDFium counts in UTF-16, and may give half of a character.
        self._doubles = [found.start() for found in _TWO_UNITS.finditer(self._text)]

    def text(self) -> str:
        """The text, with Arabic in the order of reading, and notes' numbers parted from words."""
        # The first step moves no other character, so the second finds each in its place.
        text = _ARABIC_WORD.sub(self._in_reading_order, self._text)
        text = _DIGIT_AFTER_WORD.sub(self._parted_if_raised, text)
        return text.encode(errors="ignore").decode()

    def _in_reading_order(self, word: re.Match[str]) -> str:
        """PDFium gives some words from left to right, as in what Chromium has printed."""
        letters = [place for place in range(*word.span()) if self._text[place].isalpha()]
        is_backwards = len(letters) > 1 and self._step(letters[0], letters[-1]).real > 0
        return word[0][::-1] if is_backwards else word[0]

    def _parted_if_raised(self, digit: re.Match[str]) -> str:
        step = self._step(digit.start() - 1, digit.start())
        return f" {digit[0]}" if step.imag > _LEAST_RISE * abs(step.real) else digit[0]

    def _step(self, start: int, end: int) -> complex:
        """From one character to another: rightwards along their line, and up. It has no unit."""
        from pypdfium2 import raw

        origins = []
        x, y = ctypes.c_double(), ctypes.c_double()
        for place in (start, end):
            units = place + bisect_left(self._doubles, place)
            index = raw.FPDFText_GetCharIndexFromTextIndex(self._layer, units)
            if raw.FPDFText_GetUnicode(self._layer, index) != ord(self._text[place]):
                return 0  # It is another character, so nothing can be told.
            raw.FPDFText_GetCharOrigin(self._layer, index, x, y)
            origins.append(complex(x.value, y.value))
        turn = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._layer, index, turn)
        return (origins[1] - origins[0]) * complex(turn.a, -turn.b)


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
