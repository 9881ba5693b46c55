"""XML that is in no other format, where a file is one document and all its text is searched."""

import re

from ir_lm.formats.documents.declaration import Page, TextFormat, page_reader
from ir_lm.formats.documents.readers import html
from ir_lm.formats.documents.readers._page_text import LOWERED, RAISED, as_lines
from ir_lm.formats.io import sgml
from ir_lm.formats.io.sources import TextSource

_START = re.compile(rb"\s*+<\?xml")
# Its groups are the title and its closing tag. Matching the end too keeps the search linear.
_TITLE = re.compile(
    r"<title(?:\s[^<>]*+)?(?<!/)>(.*?)(?:(</title\s*>)|\Z)", re.IGNORECASE | re.DOTALL
)

_ENTITY_DECLARATION = re.compile(r"""<!ENTITY\s++([\w.-]++)\s++(["'])(.{0,500}?)\2""", re.DOTALL)
_ENTITY = re.compile(r"&([\w.-]++);")
_MAX_ENTITIES = 100_000
"""So many are replaced, and none inside another, since a few lines can stand for gigabytes."""


def _page_of_file(source: TextSource) -> Page:
    """Such files are often not well formed, so they are read as loosely as TREC's are."""
    stored = html.declared_text(source)
    markup = sgml.without_comments(stored)
    if entities := {name: text for name, _, text in _ENTITY_DECLARATION.findall(stored)}:
        markup = _ENTITY.sub(lambda use: entities.get(use[1], use[0]), markup, _MAX_ENTITIES)
    title = _TITLE.search(markup)
    if title is None or not title[2]:
        return Page(_text(markup))
    return Page(_text(f"{markup[: title.start()]}\n{markup[title.end() :]}"), _text(title[1]))


def _text(markup: str) -> str:
    without_tags = sgml.TAG.sub(_parting, markup)
    return as_lines(sgml.unescape(without_tags))


def _parting(tag: re.Match[str]) -> str:
    """What stands for a tag. Many kinds of XML borrow HTML's tags for the inside of a word."""
    if tag[2] == "sup":
        return LOWERED if tag[1] else RAISED
    return "" if tag[2] in ("b", "em", "i", "span", "strong", "sub", "u") else "\n"


FORMAT = TextFormat(
    name="xml",
    summary="Any other XML; the file is one document",
    weak_suffixes=("xml",),
    recognises=_START.match,
    one_document=True,
    read=page_reader(_page_of_file),
)
