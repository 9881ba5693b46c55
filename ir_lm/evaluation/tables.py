"""A table of figures, written as text, Markdown, CSV, LaTeX or HTML.

Its cells hold users' own names for systems and queries, so each format escapes what it would
otherwise obey.
"""

import csv
import html
import io
import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, islice, product
from typing import Literal

from ir_lm.display import aligned, html_frame, one_line

TableFormat = Literal["text", "markdown", "csv", "latex"]

_SMALL_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho
    sigma tau upsilon phi chi psi omega"""
_CAPITAL_GREEK = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_LATEX_SYMBOLS = {
    **dict(zip("αβγδεζηθικλμνξπρστυφχψω", _SMALL_GREEK.split(), strict=True)),
    **dict(zip("ΓΔΘΛΞΠΣΦΨΩ", _CAPITAL_GREEK.split(), strict=True)),
    "≤": "leq",
    "≥": "geq",
    "≈": "approx",
    "∞": "infty",
}
"""Signs of systems' names that pdfLaTeX stops at, with their commands."""
_LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"$\\{command}$" for sign, command in _LATEX_SYMBOLS.items()}
    # At the start of a row, these would be read as arguments of the \\ before them.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~$]")
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Marked:
    """A figure that may be its column's best, or differ significantly from others."""

    value: float
    is_best: bool = False
    mark: str = ""
    """`+` or `-` against a baseline, or the letters of the rows that the figure is better than."""


Cell = str | float | Marked | None


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of figures under a header. It prints as aligned text, and as HTML in a notebook.

    Figures have four decimal places in every format but CSV.
    """

    header: Sequence[str]
    """The names of the columns."""
    rows: Sequence[Sequence[Cell]]
    """The cells of each row. The first names the row, and None is an empty cell."""
    note: str = ""
    """A line that goes under the table."""
    letters: Sequence[str] = ()
    """A letter for each row, if the marks refer to the rows by them."""

    def to_text(self) -> str:
        """The table as aligned columns."""
        texts = self._written(str, best="{}", mark="{}")
        marks = [[_mark(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*marks, strict=True)]
        # Spaces fill up the shorter marks, so that the digits line up.
        for row_texts, row_marks in zip(texts, marks, strict=True):
            for column, mark in enumerate(row_marks):
                row_texts[column] += " " * (widths[column] - len(mark))
        lines = [aligned(texts)]
        if self.note:
            lines.append(_plain(self.note))
        return _joined(lines)

    def to_markdown(self) -> str:
        """The table in GitHub's Markdown, with each column's best in bold."""
        header, *rows = self._written(_escape_markdown, best="**{}**", mark="<sup>{}</sup>")
        alignments = [":--" if is_left else "--:" for is_left in self._flush_left()]
        lines = [f"| {' | '.join(row)} |" for row in (header, alignments, *rows)]
        if self.note:
            lines += ["", _escape_markdown(_plain(self.note))]
        return _joined(lines)

    def to_latex(self) -> str:
        """The table as a `tabular`, which needs the booktabs package."""
        # A sign hangs into the gap after its column. Letters need room, so they are set flush left.
        mark = r"\textsuperscript{{{}}}" if self.letters else r"\rlap{{$^{}$}}"
        texts = self._written(_escape_latex, best=r"\textbf{{{}}}", mark=mark)
        header, *rows = (" & ".join(row) + r" \\" for row in texts)
        alignments = "".join("l" if is_left else "r" for is_left in self._flush_left())
        lines = [
            rf"\begin{{tabular}}{{{alignments}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
        ]
        if self.note:
            lines.append(f"% {_plain(self.note)}")
        return _joined(lines)

    def to_csv(self) -> str:
        """The table as CSV, with every digit, and without the signs and the note.

        Letters go into further columns at the right, so that the figures stay numbers.
        """
        rows = [list(row) for row in (self.header, *self.rows)]
        if self.letters:
            columns = self._lettered_columns()
            rows[0] += ["letter", *(f"{self.header[column]} better than" for column in columns)]
            for row, letter in zip(rows[1:], self.letters, strict=True):
                row += [letter, *(_mark(row[column]) for column in columns)]
        output = io.StringIO()
        writer = csv.writer(output, lineterminator="\n")
        for row in rows:
            writer.writerow(map(_csv_value, row))
        return output.getvalue()

    def to_html(self) -> str:
        """The table as an HTML element, with each column's best in bold."""
        header, *rows = self.html_cells()
        left = ' style="text-align:left"'
        styles = [
            left if column in self._lettered_columns() else "" for column in range(len(header))
        ]
        head = "".join(
            f"<th{style}>{text}</th>" for style, text in zip(styles, header, strict=True)
        )
        body = []
        for name, *figures in rows:
            cells = (
                f"<td{style}>{text}</td>" for style, text in zip(styles[1:], figures, strict=True)
            )
            body.append(f"<th>{name}</th>{''.join(cells)}")
        return html_frame(head, body, self.note)

    def html_cells(self) -> list[list[str]]:
        """The header and the rows, with each cell as HTML, for a page that lays them out itself."""
        return self._written(html.escape, best="<b>{}</b>", mark="<sup>{}</sup>")

    def _lettered_columns(self) -> list[int]:
        """The columns whose figures may be followed by letters."""
        if not self.letters:
            return []
        columns = enumerate(zip(*self.rows, strict=True))
        return [number for number, cells in columns if any(isinstance(c, Marked) for c in cells)]

    def _flush_left(self) -> list[bool]:
        """For each column, whether it lines up at the left, as names and lettered figures do."""
        columns = {0, *self._lettered_columns()}
        return [column in columns for column in range(len(self.header))]

    def _written(self, escape: Callable[[str], str], *, best: str, mark: str) -> list[list[str]]:
        """The header and the rows as text. `best` and `mark` are templates for `str.format`."""

        def written(cell: Cell) -> str:
            text = escape(_plain(cell))
            if isinstance(cell, Marked) and cell.is_best:
                text = best.format(text)
            if isinstance(cell, Marked) and cell.mark:
                text += mark.format(cell.mark)
            return text

        texts = [[written(cell) for cell in row] for row in (self.header, *self.rows)]
        for row, letter in zip(texts[1:], self.letters, strict=False):
            row[0] = f"({letter}) {row[0]}"
        return texts

    def __repr__(self) -> str:
        return self.to_text().rstrip()

    def _repr_html_(self) -> str:
        return self.to_html()


def row_letters(rows: int) -> list[str]:
    """A letter for each of so many rows: a to z, and then aa, ab and so on."""
    spellings = (
        "".join(letters)
        for length in count(1)
        for letters in product(string.ascii_lowercase, repeat=length)
    )
    return list(islice(spellings, rows))


def _plain(cell: Cell) -> str:
    """A cell as one line of text, without marks."""
    if isinstance(cell, Marked):
        cell = cell.value
    if cell is None:
        return ""
    if isinstance(cell, str):
        return one_line(cell)
    return f"{cell:z.4f}" if isinstance(cell, float) else str(cell)


def _mark(cell: Cell) -> str:
    return cell.mark if isinstance(cell, Marked) else ""


def _csv_value(cell: Cell) -> str | float | None:
    if isinstance(cell, Marked):
        return cell.value
    if not isinstance(cell, str):
        return cell
    text = _plain(cell)
    # A leading apostrophe keeps a spreadsheet from running the text as a formula.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", text)


def _escape_latex(text: str) -> str:
    return text.translate(_LATEX_ESCAPES)


def _joined(lines: Sequence[str]) -> str:
    return "\n".join(lines) + "\n"
