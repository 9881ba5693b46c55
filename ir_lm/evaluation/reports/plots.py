"""Plots of experiments and sweeps, as Matplotlib figures that need no display."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ir_lm.display import one_line
from ir_lm.errors import ParameterError, require
from ir_lm.evaluation.experiments.sweeps import Curve
from ir_lm.evaluation.measures.evaluation import Evaluation
from ir_lm.evaluation.measures.formulas import RECALL_LEVELS
from ir_lm.evaluation.statistics.significance import differences
from ir_lm.formats.io.output import check_output, replacing
from ir_lm.formats.io.sources import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

IMAGE_FORMATS = ("png", "svg", "pdf")

# Okabe and Ito's colours, with markers that also tell the lines apart in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_MARKERS = "os^DvPX<"
_STYLE = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "svg.hashsalt": "ir-lm",
    "text.parse_math": False,
    "text.usetex": False,
}
_PANEL_INCHES = (4.8, 3.6)
_DEPTHS = tuple(step * 10**power for power in range(7) for step in (1, 2, 5))
_GREEK = {"mu": "μ", "lambda": "λ", "delta": "δ", "alpha": "α"}
_LONGEST_LABEL = 44
_MOST_NAMED_QUERIES = 30


def precision_recall(results: Mapping[str, Evaluation]) -> "Figure":
    """The 11-point interpolated precision-recall curve of each system."""
    with _figure(1, (6.4, 4.2)) as (figure, (axes,)):
        for number, result in enumerate(results.values()):
            precision = [result.mean(f"IPrec@{level}") for level in RECALL_LEVELS]
            axes.plot(RECALL_LEVELS, precision, clip_on=False, **_line_style(number))
        axes.set(xlabel="Recall", ylabel="Interpolated precision", xlim=(0, 1), ylim=(0, None))
        _legend(axes, list(results))
    return figure


def by_depth(results: Mapping[str, Evaluation]) -> "Figure":
    """Precision and recall in the first k results, as k grows."""
    deepest = max(r.length for result in results.values() for r in result.rankings.values())
    depths = [*(depth for depth in _DEPTHS if depth < deepest), max(deepest, 1)]
    with _figure(2) as (figure, panels):
        for axes, family, label in zip(panels, "PR", ("Precision", "Recall"), strict=True):
            for number, result in enumerate(results.values()):
                values = [result.mean(f"{family}@{depth}") for depth in depths]
                axes.plot(depths, values, **_line_style(number))
            if deepest >= 10:
                _logarithmic(axes)
            axes.set(xlabel="Depth k", ylabel=f"{label} at k", ylim=(0, None))
        _legend(panels[0], list(results))
    return figure


def query_differences(results: Mapping[str, Evaluation], baseline: str, measure: str) -> "Figure":
    """How much each system gains or loses against the baseline, query by query."""
    others = [name for name in results if name != baseline]
    if not others:
        raise ParameterError("differences need two systems or more")
    queries, reference = list(results[baseline].rankings), results[baseline].values(measure)
    with _figure(len(others), sharey=True) as (figure, panels):
        for axes, name in zip(panels, others, strict=True):
            changes = differences(results[name].values(measure), reference)
            order = np.argsort(-changes, kind="stable")
            edges = np.arange(len(order) + 1) + 0.5
            for part, colour in ((np.maximum, _COLOURS[0]), (np.minimum, _COLOURS[1])):
                axes.stairs(part(changes[order], 0), edges, fill=True, color=colour)
            axes.axhline(0, color="black", linewidth=0.6)
            if len(order) <= _MOST_NAMED_QUERIES:
                labels = [_label(queries[place], 12) for place in order]
                axes.set_xticks(edges[1:] - 0.5, labels, rotation=90, fontsize="x-small")
            axes.set(
                title=f"{_label(name)}\nagainst {_label(baseline)}",
                xlabel=f"Queries: {(changes > 0).sum():,} better, {(changes < 0).sum():,} worse",
                ylabel=f"Difference in {measure}",
                xlim=(edges[0], edges[-1]),
            )
    return figure


def sensitivity(curves: Sequence[Curve], order: Sequence[str] = ()) -> "Figure":
    """A measure against each parameter, a panel for each. A ring marks the value in use.

    `order` lists the systems of other plots, so that each keeps its colour.
    """
    parameters = list(dict.fromkeys(curve.parameter for curve in curves))
    if not parameters:
        raise ParameterError("none of the systems has a parameter to vary")
    systems = list(dict.fromkeys([*order, *(curve.system for curve in curves)]))
    with _figure(len(parameters), sharey=True) as (figure, panels):
        for axes, parameter in zip(panels, parameters, strict=True):
            shown = [curve for curve in curves if curve.parameter == parameter]
            for curve in shown:
                style = _line_style(systems.index(curve.system))
                axes.plot(list(curve.figures), list(curve.figures.values()), **style)
            _legend(axes, [curve.system for curve in shown])
            for curve in shown:
                colour = _line_style(systems.index(curve.system))["color"]
                height = curve.figures[curve.chosen]
                axes.scatter([curve.chosen], [height], 110, facecolors="none", edgecolors=colour)
            values = [value for curve in shown for value in curve.figures]
            if not isinstance(values[0], str) and _rise_by_ratios(values):
                _logarithmic(axes)
            axes.set(xlabel=_GREEK.get(parameter, parameter), ylabel=shown[0].measure)
    return figure


def check_image_path(path: PathLike) -> str:
    """The format that a file's name asks for, once it is known that the plot can be made."""
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in IMAGE_FORMATS:
        raise ParameterError(f"a plot's name must end in .png, .svg or .pdf, but it is {path}")
    require("matplotlib", "plot")
    check_output(path)
    return kind


def save(figure: "Figure", path: PathLike) -> None:
    image = render(figure, check_image_path(path))
    with replacing(path) as file:
        file.write(image)


def render(figure: "Figure", kind: str) -> bytes:
    """The same figure always gives the same bytes."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    image = io.BytesIO()
    with _styled():
        figure.savefig(image, format=kind, dpi=150, metadata=undated)
    return image.getvalue()


@contextmanager
def _styled() -> Iterator[None]:
    with require("matplotlib", "plot").rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@contextmanager
def _figure(
    panels: int, inches: tuple[float, float] = _PANEL_INCHES, **options: Any
) -> Iterator[tuple["Figure", list["Axes"]]]:
    with _styled():
        from matplotlib.figure import Figure

        columns = panels if panels <= 3 else 2 if panels == 4 else 3
        rows = -(-panels // columns)
        width = inches[0] * (0.8 if columns == 3 else 1)
        figure = Figure((width * columns, inches[1] * rows), layout="constrained")
        # Jupyter shows figures by itself only once pyplot is in use.
        figure._repr_png_ = lambda: render(figure, "png")  # type: ignore[attr-defined]
        grid = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
        for spare in grid[panels:]:
            spare.remove()
        yield figure, grid[:panels]


def _line_style(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}


def _legend(axes: "Axes", names: list[str]) -> None:
    axes.legend(axes.lines, [_label(name) for name in names], fontsize="small")


def _label(name: str, longest: int = _LONGEST_LABEL) -> str:
    text, half = one_line(name), longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[-half:]}"


def _rise_by_ratios(values: list[float]) -> bool:
    return min(values) > 0 and 3 * float(np.median(values)) < max(values)


def _logarithmic(axes: "Axes") -> None:
    from matplotlib.ticker import NullFormatter

    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
