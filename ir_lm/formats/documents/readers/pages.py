"""Plain text, Markdown and HTML, where a file (or, for `lines`, a line) is one document."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.io.sources import TextSource
from ir_lm.records import DocumentBatch, Origin

# No pattern looks past the next "<", so each takes linear time and a bare "<" stays text.
_TAG_REST = r"""(?:[^<>"']++|"[^"<]*+"|'[^'<]*+'|["'])*+>"""
_TAG = re.compile(rf"<(?:/?[A-Za-z][\w:-]*+(?=[\s/>]){_TAG_REST}|[!?][^<>]*+>)")
_INLINE_TAG = re.compile(
    rf"</?(?i:a|abbr|b|code|em|font|i|mark|small|span|strong|tt|u|wbr)(?=[\s/>]){_TAG_REST}"
)
_UNSEEN = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(script|style|template)(?=[\s>])(?![^<>]*/>).*?(?:</\1\s*>|\Z))",
    re.IGNORECASE | re.DOTALL,
)
_TITLE = re.compile(r"<title(?:\s[^<>]*+)?>((?:[^<]++|<(?![/A-Za-z]))*+)</title\s*>", re.IGNORECASE)
_LONG_NUMERIC_ENTITY = re.compile(r"&#(?=[0-9]{16})")

_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_SETTING = re.compile(r"^(\w[\w-]*):(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_HEADING_OR_CODE = re.compile(
    r"^(?:(```|~~~)(?s:.*?)(?:^\1|\Z)| {0,3}#{1,6}[ \t]+(.+)|(\S.*+)\n(?:={3,}+|-{3,}+)[ \t]*+$)",
    re.MULTILINE,
)
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\([^()\[\s]*+\)")


def read_page(source: TextSource, rules: KeyRules, format: str, identifier: str) -> DocumentBatch:
    text = source.text("if it holds many documents, give its --format, such as tsv or lines")
    if format == "html":
        record: dict[str, Any] = html_sections(text)
    else:
        record = markdown_sections(text) if format == "markdown" else {"text": text.strip()}
    record |= {"id": identifier, "path": rules.label}
    # A page's id is its name, whatever ids the records beside it have.
    options = rules.options
    if options.id_field or options.numbered:
        options = replace(options, id_field=None, numbered=False)
    columns = {key: [value] for key, value in record.items()}
    return replace(rules.for_sections(), options=options).from_columns(columns, Origin(source.name))


def read_line_documents(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    for block in source.blocks():
        texts = block.text().split("\n")
        found = {line: text for line, text in zip(block.lines, texts, strict=False) if text.strip()}
        if found:
            columns = {"id": [f"{rules.label}:{line}" for line in found], "text": [*found.values()]}
            yield rules.from_columns(columns, Origin(source.name, list(found)))


def html_sections(page: str) -> dict[str, str]:
    """The title and the text that a browser shows."""
    page, sections = _UNSEEN.sub(" ", page), {}
    if title := _TITLE.search(page):
        sections["title"] = " ".join(_unescaped(title[1]).split())
        page = f"{page[: title.start()]} {page[title.end() :]}"
    lines = _unescaped(_TAG.sub("\n", _INLINE_TAG.sub("", page))).split("\n")
    return sections | {"text": "\n".join(filter(None, map(str.strip, lines)))}


def _unescaped(text: str) -> str:
    # html.unescape fails on a number of thousands of digits.
    return html.unescape(_LONG_NUMERIC_ENTITY.sub("&amp;#", text)) if "&" in text else text


def markdown_sections(text: str) -> dict[str, Any]:
    """The front matter's settings, the title, and the text without the addresses of links."""
    sections: dict[str, Any] = {}
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        for key, value in _SETTING.findall(front[1]):
            key = key.lower()
            sections[f"page.{key}" if key in ("id", "path", "text") else key] = _setting(value)
    if not sections.get("title"):
        heading = next((found for found in _HEADING_OR_CODE.finditer(text) if not found[1]), None)
        if heading:
            title = re.sub(r" #++$", "", (heading[2] or heading[3]).strip())
            sections["title"] = _LINK.sub(r"\1", title).strip()
            text = text[: heading.start()] + text[heading.end() :]
    return sections | {"text": _LINK.sub(r"\1", text).strip()}


def _setting(value: str) -> str | int | list[str]:
    """A word, number or list of front matter. Anything more elaborate is kept as text."""
    value = value.strip()
    if value.startswith("[") and value.endswith("]"):
        return [item.strip().strip("\"'") for item in value[1:-1].split(",") if item.strip()]
    if value.startswith("- "):
        return [item.strip().removeprefix("- ").strip("\"'") for item in value.split("\n")]
    return int(value) if re.fullmatch(r"[1-9][0-9]{0,14}", value) else value.strip("\"'")
