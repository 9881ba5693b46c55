"""Tags and entities in TREC's loose SGML, where a bare `<` or `&` is text."""

import html
import re
from html.entities import html5

NAME = r"[A-Za-z][\w:.-]*+"
# Every attribute needs a value, so that "x <y and y> z" is no tag.
ATTRIBUTES = r"""(?:\s+[\w:.-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+))*\s*"""

TAG = re.compile(rf"<(/?)({NAME}){ATTRIBUTES}/?>")
"""Its groups are the slash of a closing tag, and the name."""

_COMMENT_OR_CDATA = re.compile(r"<!--|<!\[CDATA\[")
_DECLARATION = re.compile(r"<(?:\?|!(?i:doctype))[^<>]*>")
_ENTITY = re.compile(r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_TREC_ENTITIES = {"hyph": "-", "blank": " "}


def unescape(text: str) -> str:
    """Replace entities. Unlike HTML's they need their semicolon, so "cut&copy" is kept."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(match: re.Match[str]) -> str:
    name = match[1]
    if name.startswith("#"):
        return html.unescape(match[0])
    return _TREC_ENTITIES.get(name) or html5.get(f"{name};", match[0])


def without_comments(markup: str) -> str:
    """Blank out comments and declarations, and turn CDATA into escaped text. Lines are kept."""
    if "<!" not in markup and "<?" not in markup:
        return markup
    pieces, position = [], 0
    while opening := _COMMENT_OR_CDATA.search(markup, position):
        is_comment = opening[0] == "<!--"
        end = markup.find("-->" if is_comment else "]]>", opening.end())
        if end < 0:
            break
        inside = markup[opening.end() : end]
        pieces.append(markup[position : opening.start()])
        pieces.append(_blank(inside) if is_comment else html.escape(inside, quote=False))
        position = end + 3
    pieces.append(markup[position:])
    return _DECLARATION.sub(lambda match: _blank(match[0]), "".join(pieces))


def _blank(text: str) -> str:
    return "\n" * text.count("\n") or " "


def plain_text(markup: str) -> str:
    """The text without comments and tags, and with its entities replaced."""
    if "<" in markup:
        markup = TAG.sub(" ", without_comments(markup))
    return unescape(markup).strip()
