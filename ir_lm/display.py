"""Showing results in a terminal or a notebook, so that users' text stays text."""

import html
import re
from collections.abc import Iterable, Sequence

_BIDI_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_SURROGATES = range(0xD800, 0xE000)
_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *_BIDI_OVERRIDES, *_SURROGATES]
"""The characters that a terminal would obey, or that cannot be encoded for it."""

_SPELT_OUT = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}
_BLANKED = dict.fromkeys([*_CONTROLS, *map(ord, "\N{LINE SEPARATOR}\N{PARAGRAPH SEPARATOR}")], " ")
# JSON escapes the codes below the space itself, and is laid out with line feeds.
_RAW_IN_JSON = re.compile(f"[{''.join(chr(code) for code in _CONTROLS if code > 0x20)}]")


class Markup(str):
    """A cell that is HTML already."""


def printable(text: str, *, keep_lines: bool = False) -> str:
    """Spell out the control codes in a text, so that a terminal does not obey them."""
    lines = text.split("\n") if keep_lines else [text]
    return "\n".join(line.translate(_SPELT_OUT) for line in lines)


def printable_json(text: str) -> str:
    """Escape each control code in JSON, which then still holds the same values."""
    if text.isascii() and "\x7f" not in text:
        return text
    return _RAW_IN_JSON.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def one_line(text: str) -> str:
    """Put a space for each control code, for a table or plot that is published."""
    return text.translate(_BLANKED)


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lay out a table for a terminal. Floats get four decimal places."""
    return aligned([list(map(_cell_text, row)) for row in (header, *rows)])


def aligned(cells: Sequence[Sequence[str]]) -> str:
    """Pad rows of text into columns: the first to the left, and the rest to the right."""
    # Unlike `len`, this knows that a Chinese character takes two columns and an accent none.
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded = []
        for column, cell in enumerate(row):
            padding = " " * (widths[column] - cell_len(cell))
            padded.append(cell + padding if column == 0 else padding + cell)
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]], note: str = "") -> str:
    """Lay out a table for a notebook, with a note below. Every cell but `Markup` is escaped."""
    head = _html_cells("th", header)
    body = [_html_cells("td", row) for row in rows]
    return html_frame(head, body, note)


def _html_cells(tag: str, cells: Sequence[object]) -> str:
    elements = []
    for cell in cells:
        side = "left" if isinstance(cell, str) else "right"
        content = cell if isinstance(cell, Markup) else html.escape(_cell_text(cell))
        elements.append(f'<{tag} style="text-align:{side}">{content}</{tag}>')
    return "".join(elements)


def html_frame(head: str, rows: Iterable[str], note: str) -> str:
    """Put a table around rows of cells that are HTML already. The note is text."""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    below = f"<p><small>{html.escape(note)}</small></p>" if note else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{below}"


def _cell_text(cell: object) -> str:
    return f"{cell:.4f}" if isinstance(cell, float) else printable(str(cell))
