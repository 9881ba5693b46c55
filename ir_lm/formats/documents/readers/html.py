"""HTML, where a file is one document: its title, and the text that a reader has come for.

The parser is Lexbor, which builds the same tree as a browser does, however broken the page is.
"""

import re
from itertools import accumulate
from typing import TYPE_CHECKING

from ir_lm.formats.documents.declaration import Page, TextFormat, if_many_documents, page_reader
from ir_lm.formats.documents.readers._page_text import LOWERED, RAISED, as_lines
from ir_lm.formats.io import sources
from ir_lm.formats.io.parser_process import ContentError, parse_within_limits
from ir_lm.formats.io.sources import TextSource

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_INLINE_ELEMENTS = """
    span a code em b i strong abbr acronym bdi bdo big cite data del dfn font ins kbd mark nobr rb
    rp rt ruby s samp small strike sub sup time tspan tt u var wbr
"""
"""These may stand inside a word, as in `CO<sub>2</sub>`. Any other tag parts words."""

MAX_DEPTH = 10_000
"""How deep `<div>` elements may lie. The parser's time is quadratic in their depth."""
_DIV_TAG = re.compile(rb"<(/?)div[\s>]")

_SECONDS_PER_MEGABYTE = 2
_HARMLESS_TAGS = 500
_HARMLESS_BYTES = 1 << 13
"""So few tags in so few bytes are quickly parsed however they nest, and need no second process."""

_WRAPPING_TAG = re.compile("</?(?:html|body|pre)>")
_START = re.compile(
    rb"(?:\s++|<\?xml[^<>]*+>|<!--.*?-->){0,16}+<(?:!doctype\s+html|html[\s>])",
    re.IGNORECASE | re.DOTALL,
)

# A tree's text comes out joined, so line feeds are put into the markup where words must part. That
# is many times faster than visiting each element, and harmless in a comment, script or attribute.
_PARTING_TAG = re.compile(
    # A tag that starts a line needs none. The first three choices only find the commonest sooner.
    rb"<(?<!\n<)(?=/?+(?:[hlp]|d[dilt]|t[dhr]|(?!(?:%s)[\s/>])[a-z]))"
    % "|".join(_INLINE_ELEMENTS.split()).encode(),
    re.IGNORECASE,
)
_LINK_BEFORE_LINK = re.compile(rb"</[aA]>(?=(?:</?+(?![aA]\b)\w[^<>]*+>){0,6}+<[aA]\b)")
# Styles set these apart. Other spans may lie inside a word, so only the class can tell.
_LABEL_CLASSES = "badge|btn|chip|label|pill|tag"
_LABEL = re.compile(rf"""<span class=["']?(?:{_LABEL_CLASSES})\b[^<>]*+>[^<]*+""".encode())
_ICON = re.compile(rb"(<(?:i|span)\s(?=[^<>]*?material-(?:icons|symbols))[^<>]*+>)[\w\s]*+")
"""Its text is the name of a picture, which a font draws in its place."""

# The first group is a link to a note, inside `<sup>` or around it. The second is a closing slash.
_SUPERSCRIPT_TAG = re.compile(rb"<(?:(sup[^<>]*+>(?=<a\s)|a\s(?=[^<>]*+><sup))|(/?)sup\b)", re.I)

# These are taken out before parsing, except for the text in the group.
_NEEDLESS = re.compile(
    rf"""<(?:
        # Such spans only colour their text, yet in many pages they are most of the elements.
        span[ ]class="(?!{_LABEL_CLASSES})[^"<>]*+"> ([^<]*+) </span>
        # Generators put a mark beside a heading as a link to it, and one after a footnote.
      | a\s[^<>]*+> (?:¶|&para;|&\#182;|§|\#|🔗|↩︎|↩) </a>
        # XHTML lets these close themselves. In HTML they would take in the rest of the page.
      | (?:script|style|title|textarea|iframe)\b [^<>]*+ (?<=/)>
    )""".encode(),
    re.VERBOSE,
)
_NEVER_TEXT = """
    script style title nav noscript noframes noembed iframe rp rt desc metadata annotation mat-icon
"""
# Each search through a page costs a few percent, so one finds all the tags that need some work.
_NOTABLE_TAG = re.compile(rf"<(sup|{'|'.join(_NEVER_TEXT.split())})\b".encode())
_DISPLAY_NONE = re.compile(rb":(?<=display:) ?none")  # A colon is rarer than a d, and so quicker.
_UNDISPLAYED = (
    '[style]:is([style*="display:none" i], [style*="display: none" i])'
    # What a script can find by name is often a closed tab or the rest of a text, and so is kept.
    ":not([id], [class], [role=tabpanel])"
)
_SELECTORS_BY_CLUE = {
    b"role": (
        "[role]:is([role=navigation], [role=search], [role=banner], [role=contentinfo],"
        " [role=menu], [role=menubar])"
    ),
    b"hidden": (
        "[hidden]:not([hidden=until-found], [role=tabpanel]),"
        " [aria-hidden=true]:is(span, i, a, svg)"
    ),
}


def declared_encoding(stored: bytes, content_type: str | None = None) -> str | None:
    """Find the encoding that a page's byte-order mark, HTTP header or `<meta>` declares."""
    from w3lib import encoding

    return (
        encoding.read_bom(stored)[0]
        or encoding.http_content_type_encoding(content_type)
        or encoding.html_body_declared_encoding(stored)
    )


def html_page(markup: str) -> Page:
    """Take a page's title and text, or raise a `ContentError`."""
    if "&" not in markup:
        text = _WRAPPING_TAG.sub("\n", markup)
        if "<" not in text and "\r" not in text and "\0" not in text:
            return Page(as_lines(text))  # It is plain text, perhaps wrapped, as in many crawls.
    encoded = markup.encode()
    if len(encoded) <= _HARMLESS_BYTES and encoded.count(b"<") <= _HARMLESS_TAGS:
        return parse_html(encoded)
    # The limit on time would end this too, but the plainest case need not wait for it.
    if encoded.count(b"<div") > MAX_DEPTH and _depth_of_divs(encoded) > MAX_DEPTH:
        raise ContentError(f"is nested over the limit of {MAX_DEPTH:,} deep")
    return parse_within_limits(parse_html, encoded, seconds_per_megabyte=_SECONDS_PER_MEGABYTE)


def _depth_of_divs(markup: bytes) -> int:
    steps = (-1 if closes else 1 for closes in _DIV_TAG.findall(markup))
    return max(accumulate(steps), default=0)


def parse_html(markup: bytes, *, titled_by_heading: bool = False, whole: bool = False) -> Page:
    """Parse UTF-8, with no limit on time. The title is the `<title>`, or the first heading.

    Unless the `whole` is wanted, a page that marks its main content gives only that.
    """
    from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

    markup = _prepared(markup)
    lowered = markup.lower()
    tags = set(map(bytes.decode, _NOTABLE_TAG.findall(lowered)))
    if "sup" in tags:
        markup = _SUPERSCRIPT_TAG.sub(_marked, markup)
    # With its events, the parser takes quadratic time over a long menu.
    tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS, scripting=True)

    element = None
    if titled_by_heading:
        element = tree.css_first("h1, h2, h3, h4, h5, h6")
    elif "title" in tags:
        element = tree.css_first("title:not(svg *)")  # An icon has a title too.
    title = ""
    if element:
        title = as_lines(element.text())
        element.decompose(recursive=False)
    body = tree.body
    if body is None:  # A page of frames has none.
        return Page("", title)
    selector = _unwanted_selector(lowered, tags - {"sup"})
    main_parts = _main_parts(body) if not whole and b"main" in lowered else []
    texts = [_text(part, selector) for part in main_parts]
    # A script may have been meant to fill the main part, and then the rest is all there is.
    if not any(text for part, text in zip(main_parts, texts, strict=True) if part.tag != "h1"):
        texts = [_text(body, selector)]
    return Page("\n".join(filter(None, texts)), title)


def _prepared(markup: bytes) -> bytes:
    """The markup with less to parse, and with white space wherever words must part."""
    if b"material-" in markup:
        markup = _ICON.sub(rb"\1 ", markup)
    markup = b"".join(filter(None, _NEEDLESS.split(markup)))
    markup = _LABEL.sub(rb" \g<0> ", markup)
    markup = _PARTING_TAG.sub(b"\n<", markup)
    return _LINK_BEFORE_LINK.sub(b"</a> ", markup)


def _marked(superscript: re.Match[bytes]) -> bytes:
    """A tag of `<sup>` after its mark. A link to a note is never a part of a word."""
    mark = LOWERED if superscript[2] else RAISED
    return (" " if superscript[1] else mark).encode() + superscript[0]


def _main_parts(body: "LexborNode") -> list["LexborNode"]:
    """If the page marks its main content, that and any article or top heading outside it."""
    found = body.css('main, [role="main"], article, h1')
    if all(node.tag in ("article", "h1") and node.attrs.get("role") != "main" for node in found):
        return []
    parts = []
    identities = {node.mem_id for node in found}
    for node in found:
        ancestor = node.parent
        while ancestor and ancestor.mem_id not in identities:
            ancestor = ancestor.parent
        if ancestor is None:
            parts.append(node)
    return parts


def _unwanted_selector(lowered: bytes, unwanted_tags: set[str]) -> str:
    """Select what is not the page's own text. Each part is slow, so the markup must hint at it."""
    selectors = [selector for clue, selector in _SELECTORS_BY_CLUE.items() if clue in lowered]
    if _DISPLAY_NONE.search(lowered):
        selectors.append(_UNDISPLAYED)
    return ", ".join([*unwanted_tags, *selectors])


def _text(part: "LexborNode", unwanted: str) -> str:
    """An element's text, without that of what the selector finds inside it."""
    for node in part.css(unwanted) if unwanted else []:
        if node.mem_id != part.mem_id:
            node.decompose(recursive=False)
    return as_lines(part.text())


def declared_text(source: TextSource) -> str:
    """Read a file in the encoding that it declares or, if it declares none, in the user's."""
    stored = source.stored(if_many_documents())
    declared = declared_encoding(stored)
    try:
        return stored.decode(declared or source.encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = 1 + stored.count(b"\n", 0, getattr(error, "start", 0))
        if declared:
            problem = f"declares the encoding {declared}, but line {line} is not in it"
            raise ContentError(f"{problem}; correct the declaration") from None
        raise sources.undecodable(source.name, line, source.encoding) from None


FORMAT = TextFormat(
    name="html",
    summary="HTML; the file is one document",
    suffixes=("html", "htm", "xhtml"),
    recognises=_START.match,
    one_document=True,
    read=page_reader(lambda source: html_page(declared_text(source))),
)
