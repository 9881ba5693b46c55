"""Markdown, where a file is one document, and its front matter is metadata.

Markdown may hold any HTML, so it is rendered, and then read as HTML is.
"""

import html
import re
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from ir_lm.formats.documents.declaration import Page, TextFormat, page_reader, whole_text
from ir_lm.formats.documents.readers.html import parse_html
from ir_lm.formats.io.parser_process import ContentError, parse_within_limits
from ir_lm.formats.io.sources import TextSource

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_BLOCK_DEPTH = 100
"""How deep lists and quotations may lie. The parser would drop what lies deeper."""

_SECONDS_PER_MEGABYTE = 40
_FRONT_MATTER = re.compile(r"---[ \t]*+\n(?!\n)(.*?\n)??(?:---|\.\.\.)[ \t]*+(?:\n|\Z)", re.DOTALL)
_SETTING = re.compile(r"^[\"']?\w[\w-]*+[\"']?:", re.MULTILINE)
_RESERVED_KEYS = ("id", "path", "text")
"""Every page has these already, so in front matter they become `page.id` and so on."""
_BARE_TAG = re.compile(r"<(?!(?:br|hr|li|p|wbr)>)(\w+)>", re.IGNORECASE)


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
    page = parse_html(_rendered(text).encode(), titled_by_heading=not title)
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

    return AnyLinks("js-default", {"html": True, "maxNesting": MAX_BLOCK_DEPTH})


def _rendered(text: str) -> str:
    parser = _parser()
    tokens = parser.parse(text)
    for token in tokens:
        if token.nesting > 0 and token.level >= MAX_BLOCK_DEPTH - 1:
            raise ContentError(f"is nested over the limit of {MAX_BLOCK_DEPTH} deep")
        _keep_words(token.children or [], token.content)
    rendered: str = parser.renderer.render(tokens, parser.options, {})
    return rendered


def _keep_words(tokens: list["Token"], paragraph: str) -> None:
    """Make text of what an author means as words, and HTML would hide."""
    closed = set(re.findall(r"</(\w+)", paragraph))
    for token in tokens:
        bare_tag = _BARE_TAG.fullmatch(token.content) if token.type == "html_inline" else None
        if bare_tag and bare_tag[1] not in closed:  # As in "List<String>" or "the <title> tag".
            token.type = "text"
        elif token.type == "image":
            words = "".join(child.content for child in token.children or [])
            token.type = "html_inline"
            token.content = f" {html.escape(words)} "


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
