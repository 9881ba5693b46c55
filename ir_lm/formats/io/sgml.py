"""Tags and entities in TREC's loose SGML, where a bare `<` or `&` is text."""

import html
import re
from html.entities import html5

_NAME = r"[A-Za-z][\w:.-]*+"
# Every attribute needs a value, so that "x <y and y> z" is no tag.
_ATTRIBUTES = r"""(?:\s+[\w:.-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+))*\s*"""

TAG = re.compile(rf"<(/?)({_NAME}){_ATTRIBUTES}/?>")
"""An opening or closing tag. Its groups are the slash of a closing tag, and the name."""

_COMMENT_OR_CDATA = re.compile(r"<!--|<!\[CDATA\[")
_DECLARATION = re.compile(
    r"""<(?:
        !doctype [^<>\[]*+ \[ (?:(?!<!doctype|\]\s*+>).)*+ \]\s*+  # It holds a DTD.
      | (?:\?|!doctype) [^<>]*+
    )>""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_ENTITY = re.compile(r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_TREC_ENTITIES = {"hyph": "-", "blank": " "}
"""Entities of the TREC disks that HTML lacks, or gives another meaning."""


def unescape(text: str) -> str:
    """Replace entities. Unlike HTML's they need their semicolon, so "cut&copy" is kept."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(match: re.Match[str]) -> str:
    """What an entity stands for. One that is unknown stands for itself."""
    name = match[1]
    if name.startswith("#"):
        return html.unescape(match[0])
    return _TREC_ENTITIES.get(name) or html5.get(f"{name};", match[0])


def without_comments(markup: str) -> str:
    """Blank out comments and declarations, and turn CDATA into escaped text. Lines are kept."""
    if "<!" not in markup and "<?" not in markup:
        return markup
    pieces = []
    position = 0
    while opening := _COMMENT_OR_CDATA.search(markup, position):
        is_comment = opening[0] == "<!--"
        closing = "-->" if is_comment else "]]>"
        end = markup.find(closing, opening.end())
        if end < 0:  # What is never closed stays as text.
            break
        inside = markup[opening.end() : end]
        pieces.append(markup[position : opening.start()])
        pieces.append(_blank(inside) if is_comment else html.escape(inside, quote=False))
        position = end + len(closing)
    pieces.append(markup[position:])
    return _DECLARATION.sub(lambda match: _blank(match[0]), "".join(pieces))


def _blank(text: str) -> str:
    """White space with as many line feeds as the text, so that later lines keep their numbers."""
    line_feeds = text.count("\n")
    return "\n" * line_feeds if line_feeds else " "


def plain_text(markup: str) -> str:
    """Remove comments and tags, and replace entities."""
    if "<" in markup:
        markup = TAG.sub(" ", without_comments(markup))
    return unescape(markup).strip()
