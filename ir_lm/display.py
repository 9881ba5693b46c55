"""Showing results in a terminal or a notebook, so that users' text stays text."""

import html
import re
from collections.abc import Iterable, Sequence

_BIDI_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *_BIDI_OVERRIDES, *range(0xD800, 0xE000)]
_SPELT_OUT = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}
_BLANKED = dict.fromkeys([*_CONTROLS, *map(ord, "\N{LINE SEPARATOR}\N{PARAGRAPH SEPARATOR}")], " ")
# JSON escapes the codes below the space itself, and is laid out with line feeds.
_RAW_IN_JSON = re.compile(f"[{''.join(chr(code) for code in _CONTROLS if code > 0x20)}]")


class Markup(str):
    """A cell that is HTML already."""


def printable(text: str, *, keep_lines: bool = False) -> str:
    """The text with its control codes spelt out, so that a terminal does not obey them."""
    lines = text.split("\n") if keep_lines else [text]
    return "\n".join(line.translate(_SPELT_OUT) for line in lines)


def printable_json(text: str) -> str:
    """JSON that holds the same values, with an escape for each control code."""
    if text.isascii() and "\x7f" not in text:
        return text
    return _RAW_IN_JSON.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def one_line(text: str) -> str:
    """The text with a space for each control code, for a table or plot that is published."""
    return text.translate(_BLANKED)


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Floats get 4 places."""
    return aligned([[_spelt(cell) for cell in row] for row in (header, *rows)])


def aligned(cells: Sequence[Sequence[str]]) -> str:
    """Columns of text: the first to the left, the rest to the right."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for first, *rest in cells:
        padded = [first + " " * (widths[0] - cell_len(first))]
        padded += [" " * (w - cell_len(c)) + c for c, w in zip(rest, widths[1:], strict=True)]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]], note: str = "") -> str:
    def element(tag: str, cell: object) -> str:
        side = "left" if isinstance(cell, str) else "right"
        content = cell if isinstance(cell, Markup) else html.escape(_spelt(cell))
        return f'<{tag} style="text-align:{side}">{content}</{tag}>'

    head = "".join(element("th", cell) for cell in header)
    return html_frame(head, ("".join(element("td", cell) for cell in row) for row in rows), note)


def html_frame(head: str, rows: Iterable[str], note: str) -> str:
    """A table around rows of cells that are HTML already. The note is text."""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    below = f"<p><small>{html.escape(note)}</small></p>" if note else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{below}"


def _spelt(cell: object) -> str:
    return f"{cell:.4f}" if isinstance(cell, float) else printable(str(cell))
