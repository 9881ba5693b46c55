"""A table of figures, written as text, Markdown, CSV, LaTeX or HTML.

Its cells hold users' own names for systems and queries, so each format escapes what it would
otherwise obey.
"""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ir_lm.display import aligned, html_frame, one_line

TableFormat = Literal["text", "markdown", "csv", "latex"]
Mark = Literal["", "+", "-"]
"""Whether a figure is significantly above the baseline's, below it, or neither."""

_LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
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
    """A figure that may be its column's best, or differ significantly from the baseline."""

    value: float
    is_best: bool = False
    mark: Mark = ""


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

    def to_text(self) -> str:
        """The table as aligned columns."""
        texts = self._written(str, best="{}", mark="{}")
        marked_columns = {
            column for row in self.rows for column, cell in enumerate(row) if _has_mark(cell)
        }
        # A space stands in for a missing mark, so that the digits line up.
        for row_texts, row in zip(texts, (self.header, *self.rows), strict=True):
            for column in marked_columns:
                if not _has_mark(row[column]):
                    row_texts[column] += " "
        lines = [aligned(texts)]
        if self.note:
            lines.append(_plain(self.note))
        return _joined(lines)

    def to_markdown(self) -> str:
        """The table in GitHub's Markdown, with each column's best in bold."""
        header, *rows = self._written(_escape_markdown, best="**{}**", mark="<sup>{}</sup>")
        alignments = [":--"] + ["--:"] * (len(header) - 1)
        lines = [f"| {' | '.join(row)} |" for row in (header, alignments, *rows)]
        if self.note:
            lines += ["", _escape_markdown(_plain(self.note))]
        return _joined(lines)

    def to_latex(self) -> str:
        """The table as a `tabular`, which needs the booktabs package."""
        texts = self._written(_escape_latex, best=r"\textbf{{{}}}", mark=r"\rlap{{$^{}$}}")
        header, *rows = (" & ".join(row) + r" \\" for row in texts)
        alignments = "l" + "r" * (len(self.header) - 1)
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
        """The table as CSV, with every digit, and without the marks and the note."""
        output = io.StringIO()
        writer = csv.writer(output, lineterminator="\n")
        for row in (self.header, *self.rows):
            writer.writerow(map(_csv_value, row))
        return output.getvalue()

    def to_html(self) -> str:
        """The table as an HTML element, with each column's best in bold."""
        header, *rows = self._written(html.escape, best="<b>{}</b>", mark="<sup>{}</sup>")
        head = "".join(f"<th>{text}</th>" for text in header)
        body = []
        for name, *figures in rows:
            body.append(f"<th>{name}</th>" + "".join(f"<td>{text}</td>" for text in figures))
        return html_frame(head, body, self.note)

    def _written(self, escape: Callable[[str], str], *, best: str, mark: str) -> list[list[str]]:
        """The header and the rows as text. `best` and `mark` are templates for `str.format`."""

        def written(cell: Cell) -> str:
            text = escape(_plain(cell))
            if isinstance(cell, Marked) and cell.is_best:
                text = best.format(text)
            if isinstance(cell, Marked) and cell.mark:
                text += mark.format(cell.mark)
            return text

        return [[written(cell) for cell in row] for row in (self.header, *self.rows)]

    def __repr__(self) -> str:
        return self.to_text().rstrip()

    def _repr_html_(self) -> str:
        return self.to_html()


def _plain(cell: Cell) -> str:
    """A cell as one line of text, without marks."""
    if isinstance(cell, Marked):
        cell = cell.value
    if cell is None:
        return ""
    if isinstance(cell, str):
        return one_line(cell)
    return f"{cell:.4f}" if isinstance(cell, float) else str(cell)


def _has_mark(cell: Cell) -> bool:
    return isinstance(cell, Marked) and cell.mark != ""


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
