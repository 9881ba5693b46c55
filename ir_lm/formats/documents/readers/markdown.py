"""Markdown, where a file is one document, and its front matter is metadata."""

import re

from ir_lm.formats.documents.declaration import TextFormat, page_reader

_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
# A key, and a value that goes on over any lines that are indented or are items of a list.
_SETTING = re.compile(r"^(\w[\w-]*):(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_INTEGER = re.compile(r"[1-9][0-9]{0,14}")
_RESERVED_KEYS = ("id", "path", "text")
"""Every page has these already, so in front matter they become `page.id` and so on."""

# Fenced code is matched only so that a comment inside it is not taken for a heading.
_HEADING_OR_CODE = re.compile(
    r"^(?:(?P<fence>```|~~~)(?s:.*?)(?:^(?P=fence)|\Z)"
    r"| {0,3}#{1,6}[ \t]+(?P<after_hashes>.+)"
    r"|(?P<underlined>\S.*+)\n(?:={3,}+|-{3,}+)[ \t]*+$)",
    re.MULTILINE,
)
_CLOSING_HASHES = re.compile(r" #++$")
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\([^()\[\s]*+\)")


def markdown_sections(text: str) -> dict[str, object]:
    """Take the front matter's settings, the title, and the text without the addresses of links."""
    sections: dict[str, object] = {}
    if front_matter := _FRONT_MATTER.match(text):
        sections = _settings(front_matter[1])
        text = text[front_matter.end() :]
    heading = None if sections.get("title") else _first_heading(text)
    if heading:
        title = (heading["after_hashes"] or heading["underlined"]).strip()
        sections["title"] = _without_addresses(_CLOSING_HASHES.sub("", title))
        text = text[: heading.start()] + text[heading.end() :]
    sections["text"] = _without_addresses(text)
    return sections


def _first_heading(text: str) -> re.Match[str] | None:
    return next((found for found in _HEADING_OR_CODE.finditer(text) if not found["fence"]), None)


def _without_addresses(text: str) -> str:
    """The text with only the words of each link or image."""
    return _LINK.sub(r"\1", text).strip()


def _settings(front_matter: str) -> dict[str, object]:
    settings: dict[str, object] = {}
    for key, value in _SETTING.findall(front_matter):
        key = key.lower()
        name = f"page.{key}" if key in _RESERVED_KEYS else key
        settings[name] = _setting_value(value.strip())
    return settings


def _setting_value(value: str) -> str | int | list[str]:
    """A word, number or list of front matter. Anything more elaborate is kept as text."""
    if value.startswith("[") and value.endswith("]"):
        return [_unquoted(item.strip()) for item in value[1:-1].split(",") if item.strip()]
    if value.startswith("- "):
        return [_unquoted(line.strip().removeprefix("- ")) for line in value.split("\n")]
    return int(value) if _INTEGER.fullmatch(value) else _unquoted(value)


def _unquoted(value: str) -> str:
    return value.strip("\"'")


FORMAT = TextFormat(
    name="markdown",
    summary="Markdown; the file is one document",
    suffixes=("md", "markdown"),
    one_document=True,
    read=page_reader(markdown_sections),
)
