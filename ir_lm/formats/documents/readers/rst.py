"""reStructuredText, where a file is one document.

Sphinx and its extensions add directives without end, and Docutils does not parse the text of those
that it does not know. Some that it does know read files or addresses. So before it sees them, each
directive is made a note, a block of code or a comment:

    .. py:function:: tides(port)     becomes     .. note:: tides(port)
       :noindex:
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from ir_lm.formats.documents.declaration import Page, TextFormat, page_reader, whole_text
from ir_lm.formats.documents.readers._page_text import LOWERED, RAISED, as_lines
from ir_lm.formats.io.parser_process import parse_within_limits
from ir_lm.formats.io.sources import MAX_RECORD_BYTES, TextSource

if TYPE_CHECKING:
    from docutils.nodes import Node, document

_SECONDS_PER_MEGABYTE = 120
_MAX_SUBSTITUTION_CHARACTERS = 1000
"""A longer one is read once, where it is defined. A few lines of them can stand for gigabytes."""

_DIRECTIVE = re.compile(
    r"""^(?P<indent>[ ]*+(?:[-*+][ ]++)?) \.\.[ ]++ (?:\w++:(?!:))? (?P<name>[\w.+-]++) [ ]?::
        (?:[ ]++(?P<argument>.*+))? \n
        (?P<options>(?:[ ]++:[\w-]++:(?:[ ].*+)?\n)*+)""",
    re.MULTILINE | re.VERBOSE,
)
_CAPTION = re.compile(r":(?:caption|synopsis|header):(.*)")
_WITHOUT_TEXT = """
    contents currentmodule default-domain default-role highlight image include index literalinclude
    meta raw role sectnum tabularcolumns toctree
"""
_VERBATIM = "code code-block csv-table doctest math productionlist sourcecode testcode testoutput"
_REFUSED = re.compile(r"\.\. ++(?:include|raw)::")
_TARGET = re.compile(r"(?<=\S)\s*+<[^<>]*+>\Z")
_UNSEEN_NODES = ("comment", "footnote_reference", "label", "raw")


def parse_rst(text: str) -> Page:
    """Take the first section's title and the text, with no limit on time."""
    from docutils import nodes, utils
    from docutils.parsers.rst import Parser

    document = utils.new_document("page", _settings())
    tamed = _DIRECTIVE.sub(_harmless_directive, f"{text.expandtabs()}\n")
    Parser().parse(tamed, document)
    _substitute(document)
    title = ""
    if heading := document.next_node(nodes.title):
        title = "".join(_texts(heading))
        heading.parent.remove(heading)
    return Page(as_lines("".join(_texts(document))), as_lines(title))


@cache
def _settings() -> Any:
    """Docutils's defaults, which no configuration file can change, made safe and silent."""
    from docutils.frontend import get_default_settings
    from docutils.parsers.rst import Parser

    settings = get_default_settings(Parser)
    # A directive inside a table's cell is not rewritten, so these matter.
    settings.file_insertion_enabled = False
    settings.raw_enabled = False
    settings.syntax_highlight = "none"
    settings.report_level = 5  # Above the gravest message.
    settings.halt_level = 5
    settings.line_length_limit = MAX_RECORD_BYTES  # Beyond it, the whole file is dropped.
    return settings


def _substitute(page: "document") -> None:
    """Put the text of each `.. |name| replace::` where `|name|` stands."""
    from docutils import nodes

    texts: dict[str, str] = {}

    def fill(node: nodes.Element) -> None:
        for reference in list(node.findall(nodes.substitution_reference)):
            if (text := texts.get(reference["refname"].lower())) is not None:
                reference[:] = [nodes.Text(text)]

    for name, definition in page.substitution_defs.items():
        fill(definition)
        text = "".join(_texts(definition)).removesuffix("\n")
        if len(text) <= _MAX_SUBSTITUTION_CHARACTERS:
            texts[name.lower()] = text
            definition.clear()
    if texts:
        fill(page)


def _harmless_directive(directive: re.Match[str]) -> str:
    """A comment, a block of code or a note, to stand for a directive and its options."""
    indent = directive["indent"]
    name = directive["name"].lower()
    argument = directive["argument"] or ""
    if name in _WITHOUT_TEXT.split():
        return f"{indent}.. {name}\n"
    captions = " ".join(_CAPTION.findall(directive["options"]))
    if name in _VERBATIM.split():
        if name.startswith(("code", "source")):
            argument = ""  # It names the language.
        opening = f"{indent}{argument} {captions.strip()}".rstrip()
        return f"{opening}\n\n{' ' * len(indent)}::\n\n"
    if name == "figure":
        argument = ""  # It is the picture's address.
    return f"{indent}.. note:: {argument} {captions}\n"


def _texts(node: "Node") -> Iterator[str]:
    """The pieces of a node's text, with line feeds between its blocks."""
    from docutils import nodes

    if not isinstance(node, nodes.Element):
        yield node.astext()
    elif isinstance(node, nodes.problematic):
        yield _role_text(node.astext())
    elif isinstance(node, nodes.superscript):
        yield f"{RAISED}{node.astext()}{LOWERED}"
    elif isinstance(node, nodes.system_message):
        # What could not be parsed, such as a crooked table, is quoted in an error's message.
        for quoted in node.findall(nodes.literal_block):
            if node["type"] != "WARNING" and not _REFUSED.match(quoted.astext()):
                yield f"{quoted.astext().removeprefix('.. note::')}\n"
    elif node.tagname not in _UNSEEN_NODES:
        for child in node.children:
            yield from _texts(child)
        if not isinstance(node, nodes.Inline):
            yield "\n"


def _role_text(markup: str) -> str:
    """What Sphinx shows for a role: `join` for :func:`~os.path.join`, `a` for :ref:`a <b>`."""
    text = markup.partition("`")[2].rpartition("`")[0]
    if not text:
        return markup
    if text.startswith("~"):
        return text[1:].rpartition(".")[2]
    return _TARGET.sub("", text).removeprefix("!")


def _page_of_file(source: TextSource) -> Page:
    text = whole_text(source)
    return parse_within_limits(parse_rst, text, seconds_per_megabyte=_SECONDS_PER_MEGABYTE)


FORMAT = TextFormat(
    name="rst",
    summary="reStructuredText; the file is one document",
    suffixes=("rst", "rest"),
    one_document=True,
    read=page_reader(_page_of_file),
)
