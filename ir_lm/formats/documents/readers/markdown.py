"""Markdown, where a file is one document, and its front matter is metadata.

Markdown may hold any HTML, so it is rendered, and then read as HTML is.
"""

import html
import re
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from ir_lm.formats.documents.declaration import Page, TextFormat, page_reader, whole_text
from ir_lm.formats.documents.readers.html import parse_html
from ir_lm.formats.io.parser_process import ContentError, parse_within_limits
from ir_lm.formats.io.sources import TextSource

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_core import StateCore
    from markdown_it.token import Token

MAX_BLOCK_DEPTH = 100
"""How deep lists and quotations may lie. The parser would drop what lies deeper."""

_SECONDS_PER_MEGABYTE = 40
_FRONT_MATTER = re.compile(r"---[ \t]*+\n(?!\n)(.*?\n)??(?:---|\.\.\.)[ \t]*+(?:\n|\Z)", re.DOTALL)
_SETTING = re.compile(r"^[\"']?\w[\w-]*+[\"']?:", re.MULTILINE)
_RESERVED_KEYS = ("id", "path", "text")
"""Every page has these already, so in front matter they become `page.id` and so on."""

_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LONG_BLOCK = re.compile(r"<(?:(script|pre|style|textarea)(?![^\s>])|!--|\?|!\[CDATA\[)", re.I)
"""These open HTML that no blank line ends."""
_BLOCK_ENDS = {"<!--": "-->", "<?": "?>", "<![cdata[": "]]>"}
_TAG_OR_COMMENT = re.compile(
    r"""(<!--(?:(?!<!--|-->).)*+-->|<(?!!--)[/!?a-z](?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>])*+>)""",
    re.IGNORECASE | re.DOTALL,
)
_TAG_NAME = re.compile(r"<(/?)(?!wbr\b)(\w[^\s/>]*+)")
_SHOWN_TAGS = "iframe noembed noframes plaintext script style textarea title xmp"
"""GitHub too shows these as text."""
_LONE_TAGS = {
    "html_inline": "br hr li p",
    "html_block": "br center dd details div dt h1 h2 h3 hr li p summary tbody td th thead tr",
}
"""These are meant as HTML even when they have neither attributes nor a closing tag."""


def parse_markdown(text: str) -> Page:
    """Take the title, the text and the front matter's settings, with no limit on time."""
    settings: dict[str, object] = {}
    notice = ""
    front_matter = _FRONT_MATTER.match(text)
    # Without a setting between them, the two lines of dashes are rules across the page.
    if front_matter and _SETTING.search(front_matter[0]):
        try:
            settings = _settings(front_matter[1])
            text = text[front_matter.end() :]
        except ContentError as error:
            notice = f"its front matter is searched as text, since {error}"
            text = f"{front_matter[1]}\n{text[front_matter.end() :]}"
    title = _as_title(settings.pop("title", None))
    page = parse_html(_rendered(text).encode(), titled_by_heading=not title, whole=True)
    return Page(page.text, title or page.title, settings, notice)


def _as_title(value: object) -> str:
    if isinstance(value, list | dict):
        return " ".join(map(_as_title, value.values() if isinstance(value, dict) else value))
    return "" if value is None else str(value)


def _settings(front_matter: str) -> dict[str, object]:
    import yaml

    try:
        # A few lines of aliases can stand for gigabytes.
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(front_matter, _loader())):
            raise ContentError("it uses YAML's aliases")
        loaded = yaml.load(front_matter, _loader())
    except (yaml.YAMLError, ValueError, KeyError) as error:  # The last two come of `!!int x`.
        raise ContentError(f"it is not valid YAML ({getattr(error, 'problem', error)})") from None
    if not isinstance(loaded, dict):
        raise ContentError("it is not a list of settings")
    settings = {}
    for key, value in loaded.items():
        name = str(key).lower()
        settings[f"page.{name}" if name in _RESERVED_KEYS else name] = value
    # Escapes and tags can make what JSON lacks, such as half of a character or a set.
    try:
        plain: dict[str, object] = msgspec.json.decode(msgspec.json.encode(settings))
    except (TypeError, ValueError) as error:
        raise ContentError(f"it cannot be stored ({error})") from None
    return plain


@cache
def _loader() -> Any:
    """YAML's safe loader, except that it changes no value: `No`, `007` and `1.10` stay text."""
    import yaml

    class FaithfulLoader(yaml.SafeLoader):
        def construct_object(self, node: yaml.Node, deep: bool = False) -> object:
            kind = node.tag.rpartition(":")[2]
            if kind == "timestamp":
                return node.value
            value = super().construct_object(node, deep)
            is_changed = (
                kind in ("bool", "int", "float") and str(value).lower() != node.value.lower()
            )
            return node.value if is_changed else value

    return FaithfulLoader


@cache
def _parser() -> "MarkdownIt":
    """CommonMark with tables. Whatever its address, a link is a link, since none is followed."""
    from markdown_it import MarkdownIt

    class AnyLinks(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return True

        def normalizeLink(self, url: str) -> str:
            return ""

    parser = AnyLinks("js-default", {"html": True, "maxNesting": MAX_BLOCK_DEPTH})
    interrupted = ["paragraph", "reference", "blockquote"]
    parser.block.ruler.at("html_block", _html_block, {"alt": interrupted})
    parser.block.ruler.at("reference", _link_definition)
    parser.core.ruler.after("block", "surplus_cells", _keep_surplus_cells)
    return parser


def _html_block(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    """The parser's rule, except that a comment or the like ends where it is closed, or is text."""
    from markdown_it.rules_block import html_block

    opening = _LONG_BLOCK.match(state.src, state.bMarks[line] + state.tShift[line])
    if (opening and not _closing(opening)) or not html_block(state, line, end, silent):
        return False
    if not silent:  # Inside other HTML, the parser would end it at a blank line.
        inner = _LONG_BLOCK.finditer(state.src, state.bMarks[line], state.bMarks[state.line])
        last = max(map(_closing, inner), default=0)
        state.line = bisect_left(state.bMarks, last, state.line, end)
        state.tokens[-1].content = state.getLines(line, state.line, state.blkIndent, True)
    return True


def _closing(opening: re.Match[str]) -> int:
    """Where a long block is closed. It is 0 if that is never, or only after another has opened."""
    closing = _BLOCK_ENDS.get(opening[0].lower(), f"</{opening[1]}")
    either = re.compile(f"({re.escape(closing)})|{re.escape(opening[0])}", re.IGNORECASE)
    following = either.search(opening.string, opening.end())
    return following.end() if following and following[1] else 0


def _link_definition(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    """The parser's rule, except that the word of a short footnote is not taken for an address."""
    from markdown_it.rules_block import reference

    text = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
    is_footnote = text.startswith("[^") and "://" not in text
    return not is_footnote and reference(state, line, end, silent)


def _keep_surplus_cells(state: "StateCore") -> None:
    """Add to a row's last cell those that the header has no column for, which the parser drops."""
    lines = state.src.split("\n")
    cells: list[str] = []
    for number, token in enumerate(state.tokens):
        if token.type == "tr_open" and token.map:
            cells = _CELL_BORDER.split(lines[token.map[0]].lstrip("> \t").removeprefix("|"))
        elif token.type == "td_open":
            del cells[:1]
        elif token.type == "tr_close" and state.tokens[number - 1].type == "td_close":
            state.tokens[number - 2].content += " ".join(["", *cells]).rstrip()


def _rendered(text: str) -> str:
    parser = _parser()
    tokens = parser.parse(text)
    _mend_html([token for token in tokens if token.type == "html_block"])
    for token in tokens:
        if token.nesting > 0 and token.level >= MAX_BLOCK_DEPTH - 1:
            raise ContentError(f"is nested over the limit of {MAX_BLOCK_DEPTH} deep")
        if token.children:
            _keep_words(token.children)
    rendered: str = parser.renderer.render(tokens, parser.options, {})
    return rendered


def _keep_words(paragraph: list["Token"]) -> None:
    """Make text of what an author means as words, and HTML would hide."""
    _mend_html([token for token in paragraph if token.type == "html_inline"])
    for token in paragraph:
        if token.type == "image":
            words = "".join(child.content for child in token.children or [])
            token.type = "html_inline"
            token.content = f" {html.escape(words)} "


def _mend_html(tokens: list["Token"]) -> None:
    """Replace each tag that these tokens open and do not close, so that it hides nothing."""
    contents = [_TAG_OR_COMMENT.split(token.content) for token in tokens]
    unclosed: dict[str, list[tuple[list[str], int]]] = defaultdict(list)
    for pieces in contents:
        pieces[::2] = [text.replace("<", "&lt;") for text in pieces[::2]]
        for place, piece in enumerate(pieces):
            if tag := _TAG_NAME.match(piece):
                openings = unclosed[tag[2].lower()]
                if tag[1]:
                    del openings[-1:]
                elif not piece.endswith("/>"):
                    openings.append((pieces, place))
                else:
                    pieces[place] = "\n"
    for name, openings in unclosed.items():
        for pieces, place in openings:
            # The others are words, as in "List<String>", "<api key>" or "the <title> tag".
            is_markup = "=" in pieces[place] or name in _LONE_TAGS[tokens[0].type].split()
            is_dropped = is_markup and name not in _SHOWN_TAGS.split()
            pieces[place] = "\n" if is_dropped else html.escape(pieces[place])
    for token, pieces in zip(tokens, contents, strict=True):
        token.content = "".join(pieces)


def _page_of_file(source: TextSource) -> Page:
    text = whole_text(source)
    return parse_within_limits(parse_markdown, text, seconds_per_megabyte=_SECONDS_PER_MEGABYTE)


FORMAT = TextFormat(
    name="markdown",
    summary="Markdown; the file is one document",
    suffixes=("md", "markdown"),
    one_document=True,
    read=page_reader(_page_of_file),
)
