"""One table, written for Markdown, CSV, LaTeX or HTML. In each, users' text stays text."""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ir_lm.display import aligned, html_frame, one_line

TableFormat = Literal["text", "markdown", "csv", "latex"]

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")


@dataclass(frozen=True)
class Marked:
    """A figure that may be its column's best, or differ significantly from the baseline."""

    value: float
    is_best: bool = False
    mark: Literal["", "+", "-"] = ""


Cell = str | float | Marked | None


def plain(cell: Cell) -> str:
    if isinstance(cell, Marked):
        return plain(cell.value)
    if isinstance(cell, str):
        return one_line(cell)
    return "" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else str(cell)


@dataclass(frozen=True, repr=False)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def _cells(
        self, escape: Callable[[str], str], best: str, better: str, worse: str
    ) -> list[list[str]]:
        def written(cell: Cell) -> str:
            text = escape(plain(cell))
            if isinstance(cell, Marked):
                text = best.format(text) if cell.is_best else text
                text += {"": "", "+": better, "-": worse}[cell.mark]
            return text

        return [[written(cell) for cell in row] for row in (self.header, *self.rows)]

    def to_text(self) -> str:
        """Aligned columns, in which marks do not shift the digits."""
        cells = self._cells(str, "{}", "+", "-")
        marked = {
            column
            for row in self.rows
            for column, cell in enumerate(row)
            if isinstance(cell, Marked) and cell.mark
        }
        for texts, row in zip(cells, (self.header, *self.rows), strict=True):
            for column in marked:
                texts[column] += "" if getattr(row[column], "mark", "") else " "
        return "\n".join([aligned(cells), *([plain(self.note)] if self.note else []), ""])

    def to_markdown(self) -> str:
        def escape(text: str) -> str:
            return _MARKDOWN.sub(r"\\\g<0>", text)

        header, *rows = self._cells(escape, "**{}**", "<sup>+</sup>", "<sup>-</sup>")
        rule = [":--", *["--:"] * (len(header) - 1)]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join([*lines, *(["", escape(plain(self.note))] if self.note else []), ""])

    def to_latex(self) -> str:
        """A `tabular` that needs the booktabs package."""
        cells = self._cells(
            lambda text: text.translate(_LATEX), r"\textbf{{{}}}", r"\rlap{$^+$}", r"\rlap{$^-$}"
        )
        header, *rows = (" & ".join(row) + r" \\" for row in cells)
        opening = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        lines = [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        return "\n".join([*lines, *([f"% {plain(self.note)}"] if self.note else []), ""])

    def to_csv(self) -> str:
        """With every digit. Text that a spreadsheet would run as a formula gets a leading '."""

        def written(cell: Cell) -> object:
            if not isinstance(cell, str):
                return cell.value if isinstance(cell, Marked) else cell
            text = plain(cell)
            return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

        output = io.StringIO()
        rows = (map(written, row) for row in (self.header, *self.rows))
        csv.writer(output, lineterminator="\n").writerows(rows)
        return output.getvalue()

    def to_html(self) -> str:
        header, *rows = self._cells(html.escape, "<b>{}</b>", "<sup>+</sup>", "<sup>-</sup>")
        head = "".join(f"<th>{cell}</th>" for cell in header)
        body = (
            f"<th>{first}</th>" + "".join(f"<td>{cell}</td>" for cell in rest)
            for first, *rest in rows
        )
        return html_frame(head, body, self.note)

    def __repr__(self) -> str:
        return self.to_text().rstrip()

    def _repr_html_(self) -> str:
        return self.to_html()
