"""HTML, where a file is one document. XML that is in no other format is read the same way."""

import html
import re

from ir_lm.formats.documents.declaration import TextFormat, page_reader

_START = re.compile(rb"\s*+<(?:!doctype html|html[\s>]|\?xml)", re.IGNORECASE)

# No pattern looks past the next "<", so each takes linear time and a bare "<" stays text.
_TAG_REST = r"""(?:[^<>"']++|"[^"<]*+"|'[^'<]*+'|["'])*+>"""
_TAG = re.compile(rf"<(?:/?[A-Za-z][\w:-]*+(?=[\s/>]){_TAG_REST}|[!?][^<>]*+>)")
# These may stand inside a word, so they part none. Every other tag starts a new line.
_INLINE_TAG = re.compile(
    rf"</?(?i:a|abbr|b|code|em|font|i|mark|small|span|strong|tt|u|wbr)(?=[\s/>]){_TAG_REST}"
)
# Comments, scripts, styles and templates, with their contents.
_UNSEEN = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(script|style|template)(?=[\s>])(?![^<>]*/>).*?(?:</\1\s*>|\Z))",
    re.IGNORECASE | re.DOTALL,
)
_TITLE = re.compile(r"<title(?:\s[^<>]*+)?>((?:[^<]++|<(?![/A-Za-z]))*+)</title\s*>", re.IGNORECASE)
_LONG_NUMERIC_ENTITY = re.compile(r"&#(?=[0-9]{16})")


def html_sections(page: str) -> dict[str, str]:
    """Take the title, and the text that a browser shows."""
    sections = {}
    page = _UNSEEN.sub(" ", page)
    if title := _TITLE.search(page):
        sections["title"] = " ".join(_unescaped(title[1]).split())
        page = f"{page[: title.start()]} {page[title.end() :]}"
    without_tags = _TAG.sub("\n", _INLINE_TAG.sub("", page))
    lines = map(str.strip, _unescaped(without_tags).split("\n"))
    sections["text"] = "\n".join(filter(None, lines))
    return sections


def _unescaped(text: str) -> str:
    if "&" not in text:
        return text
    # html.unescape fails on a number of thousands of digits.
    return html.unescape(_LONG_NUMERIC_ENTITY.sub("&amp;#", text))


FORMAT = TextFormat(
    name="html",
    summary="HTML; the file is one document",
    suffixes=("html", "htm", "xhtml"),
    weak_suffixes=("xml",),
    recognises=_START.match,
    one_document=True,
    read=page_reader(html_sections),
)
