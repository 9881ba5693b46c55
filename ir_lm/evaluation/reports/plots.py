"""Plots of experiments and sweeps, as Matplotlib figures that need no display.

Matplotlib is an optional extra, so it is imported only when a plot is made. Each plot takes `ax`,
the axes to draw on, with one for each of its panels. Without it, a plot makes its own figure.
"""

import io
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.display import one_line
from ir_lm.errors import ParameterError, require
from ir_lm.evaluation.measures.evaluation import Evaluation
from ir_lm.evaluation.measures.formulas import RECALL_LEVELS
from ir_lm.evaluation.statistics.significance import differences
from ir_lm.formats.io.output import check_output, replacing
from ir_lm.formats.io.sources import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GivenAxes: TypeAlias = "Axes | Sequence[Axes] | None"

IMAGE_FORMATS = ("png", "svg", "pdf")

# Okabe and Ito's colours, with markers that also tell the lines apart in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_MARKERS = "os^DvPX<"
# A system's name is text, even if it holds $ or \.
_LITERAL_TEXT = {"text.parse_math": False, "text.usetex": False}
_STYLE = {
    **_LITERAL_TEXT,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "lines.markersize": 4,
    # Publishers ask for TrueType fonts.
    "pdf.fonttype": 42,
    # Without a fixed salt, the ids in an SVG file are random.
    "svg.hashsalt": "ir-lm",
}
_WITHOUT_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_PANEL_INCHES = (4.8, 3.6)
_LONE_PANEL_INCHES = (6.4, 4.2)
_SMALL_PANEL_INCHES = (4.0, 2.9)
"""At the width of a phone, a panel of this size keeps its text readable."""
_LEGEND_ROW_INCHES = 0.18
_LONGEST_PAIRED_LABEL = 18
_MOST_COLUMNS = 3
_DEPTHS = tuple(step * 10**power for power in range(7) for step in (1, 2, 5))
_GREEK = {"mu": "μ", "lambda": "λ", "delta": "δ", "alpha": "α"}
_LONGEST_LABEL = 44
_LONGEST_TITLE = 30
_LONGEST_QUERY_LABEL = 12
_MOST_LABELLED_QUERIES = 20
_EXTREMES_NAMED = 3


@dataclass(frozen=True)
class Curve:
    """A measure along one parameter of a system, with its other parameters held still."""

    system: str
    parameter: str
    measure: str
    figures: Mapping[Any, float]
    """The measure's figure at each value of the parameter."""
    chosen: Any
    """The value that is in use, or None if the parameter is not set."""


class Extremes(NamedTuple):
    """The queries that change the most, each with its change, the greatest first."""

    gains: dict[str, float]
    losses: dict[str, float]

    @classmethod
    def of(cls, changes: Float64Array, queries: Sequence[str]) -> "Extremes":
        """Pick a few of each kind."""

        def greatest(sizes: Float64Array) -> dict[str, float]:
            places = np.argsort(-sizes, kind="stable")[:_EXTREMES_NAMED]
            return {queries[place]: float(changes[place]) for place in places if sizes[place] > 0}

        return cls(greatest(changes), greatest(-changes))


def precision_recall(results: Mapping[str, Evaluation], *, ax: GivenAxes = None) -> "Figure":
    """The 11-point interpolated precision-recall curve of each system."""
    with panels(1, ax, inches=_LONE_PANEL_INCHES) as (figure, (axes,)):
        for number, result in enumerate(results.values()):
            precision = [result.mean(f"IPrec@{level}") for level in RECALL_LEVELS]
            axes.plot(RECALL_LEVELS, precision, clip_on=False, **line_style(number))
        axes.set(xlabel="Recall", ylabel="Interpolated precision", xlim=(0, 1), ylim=(0, None))
        _add_legend(axes, list(results))
    return figure


def by_depth(results: Mapping[str, Evaluation], *, ax: GivenAxes = None) -> "Figure":
    """Precision and recall in the first k results, as k grows."""
    deepest = max(
        judged.length for result in results.values() for judged in result.judged_lists.values()
    )
    depths = [depth for depth in _DEPTHS if depth < deepest]
    depths.append(max(deepest, 1))
    with panels(2, ax) as (figure, (left, right)):
        for axes, family, title in [(left, "P", "Precision"), (right, "R", "Recall")]:
            for number, result in enumerate(results.values()):
                values = [result.mean(f"{family}@{depth}") for depth in depths]
                axes.plot(depths, values, **line_style(number))
            if deepest >= 10:
                _use_log_scale(axes)
            axes.set(xlabel="Depth k", ylabel=f"{title} at k", ylim=(0, None))
            _add_legend(axes, list(results))
    return figure


def changes_by_system(
    results: Mapping[str, Evaluation], baseline: str, measure: str
) -> dict[str, Float64Array]:
    """For each other system, each query's value minus the baseline's."""
    reference = results[baseline].values(measure)
    return {
        name: differences(result.values(measure), reference)
        for name, result in results.items()
        if name != baseline
    }


def query_differences(
    results: Mapping[str, Evaluation], baseline: str, measure: str, *, ax: GivenAxes = None
) -> "Figure":
    """How much each system gains or loses against the baseline, query by query."""
    others = changes_by_system(results, baseline, measure)
    if not others:
        raise ParameterError("differences need two systems or more")
    queries = list(results[baseline].judged_lists)
    with panels(len(others), ax, share_y=True) as (figure, grid):
        for axes, name in zip(grid, others, strict=True):
            _draw_changes(axes, others[name], queries)
            title = f"{label(name, _LONGEST_TITLE)}\nagainst {label(baseline, _LONGEST_TITLE)}"
            axes.set_title(title)
            axes.set_ylabel(f"Difference in {measure}")
    return figure


def _draw_changes(axes: "Axes", changes: Float64Array, queries: Sequence[str]) -> None:
    """A bar for each query, from the greatest gain to the greatest loss."""
    order = np.argsort(-changes, kind="stable")
    edges = np.arange(len(order) + 1) + 0.5
    # Two outlines draw much faster than thousands of bars.
    axes.stairs(np.maximum(changes[order], 0), edges, fill=True, color=_COLOURS[0])
    axes.stairs(np.minimum(changes[order], 0), edges, fill=True, color=_COLOURS[1])
    axes.axhline(0, color="black", linewidth=0.6)
    if len(order) <= _MOST_LABELLED_QUERIES:
        labels = [label(queries[number], _LONGEST_QUERY_LABEL) for number in order]
        axes.set_xticks(edges[1:] - 0.5, labels, rotation=90, fontsize="small")
    else:
        # The bars fall from the upper left to the lower right, which leaves these corners free.
        extremes = Extremes.of(changes, queries)
        _name_queries(axes, "Greatest gains", extremes.gains, (0.98, 0.97), ha="right", va="top")
        _name_queries(axes, "Greatest losses", extremes.losses, (0.02, 0.03), ha="left")
    axes.set_xlabel(f"Queries: {(changes > 0).sum():,} better, {(changes < 0).sum():,} worse")
    axes.set_xlim(edges[0], edges[-1])


def _name_queries(
    axes: "Axes", title: str, queries: Iterable[str], corner: tuple[float, float], **alignment: Any
) -> None:
    names = ", ".join(label(query, _LONGEST_QUERY_LABEL) for query in queries)
    if names:
        text = f"{title}:\n{names}"
        axes.text(*corner, text, transform=axes.transAxes, fontsize="small", **alignment)


def sensitivity(
    curves: Sequence[Curve], order: Sequence[str] = (), *, ax: GivenAxes = None
) -> "Figure":
    """A measure against each parameter, in a panel for each. A ring marks the value in use.

    `order` lists the systems of other plots, so that each keeps its colour.
    """
    parameters = list(dict.fromkeys(curve.parameter for curve in curves))
    if not parameters:
        raise ParameterError("none of the systems has a parameter to vary")
    systems = list(dict.fromkeys([*order, *(curve.system for curve in curves)]))
    with panels(len(parameters), ax, share_y=True) as (figure, grid):
        for axes, parameter in zip(grid, parameters, strict=True):
            shown = [curve for curve in curves if curve.parameter == parameter]
            for curve in shown:
                _draw_curve(axes, curve, systems.index(curve.system))
            _add_legend(axes, [curve.system for curve in shown])
            if _rise_by_ratios([value for curve in shown for value in curve.figures]):
                _use_log_scale(axes)
            axes.set(xlabel=_GREEK.get(parameter, parameter), ylabel=shown[0].measure)
    return figure


def _draw_curve(axes: "Axes", curve: Curve, system_number: int) -> None:
    style = line_style(system_number)
    axes.plot(list(curve.figures), list(curve.figures.values()), **style)
    if curve.chosen is not None:
        height = curve.figures[curve.chosen]
        axes.scatter([curve.chosen], [height], s=110, facecolors="none", edgecolors=style["color"])


def _rise_by_ratios(values: list[Any]) -> bool:
    """Whether these are positive numbers that would crowd at the left of a linear axis."""
    if isinstance(values[0], str):
        return False
    return bool(min(values) > 0 and 3 * np.median(values) < max(values))


def check_image_path(path: PathLike) -> str:
    """The format that a file's name asks for, once it is known that the plot can be made."""
    image_format = Path(path).suffix.lower().lstrip(".")
    if image_format not in IMAGE_FORMATS:
        raise ParameterError(f"a plot's name must end in .png, .svg or .pdf, but it is {path}")
    require("matplotlib", "plot")
    check_output(path)
    return image_format


def save(figure: "Figure", path: PathLike) -> None:
    """Write the figure in the format that the file's name asks for."""
    image = render(figure, check_image_path(path))
    with replacing(path) as file:
        file.write(image)


def render(figure: "Figure", image_format: str) -> bytes:
    """The figure as an image. The same figure always gives the same bytes."""
    image = io.BytesIO()
    with _styled():
        metadata = _WITHOUT_DATE.get(image_format)
        figure.savefig(image, format=image_format, dpi=150, metadata=metadata)
    return image.getvalue()


@contextmanager
def _styled(style: Mapping[str, object] = _STYLE) -> Iterator[None]:
    """Use our style inside the block, and leave the user's own as it is."""
    with require("matplotlib", "plot").rc_context(style), warnings.catch_warnings():
        # Names may be in a script that the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@contextmanager
def panels(
    count: int,
    ax: GivenAxes = None,
    *,
    inches: tuple[float, float] = _PANEL_INCHES,
    share_y: bool = False,
) -> Iterator[tuple["Figure", list["Axes"]]]:
    """A figure and its panels, to be drawn on inside the block. They are new unless `ax` is given.

    `inches` is the size of a new panel. With `share_y`, all the panels end with one scale.
    """
    with _styled(_STYLE if ax is None else _LITERAL_TEXT):
        grid = _new_panels(count, inches) if ax is None else _given_panels(count, ax)
        yield grid[0].figure.figure, grid
        if share_y:
            lows, highs = zip(*(axes.get_ylim() for axes in grid), strict=True)
            for axes in grid:
                axes.set_ylim(min(lows), max(highs))


def separately(
    count: int, draw: Callable[..., object], inches: tuple[float, float] = _SMALL_PANEL_INCHES
) -> list["Figure"]:
    """Draw a plot with each panel in a small figure of its own, which a page lays out to its width.

    `draw` is called with `ax`.
    """
    with _styled():
        from matplotlib.figure import Figure
        from matplotlib.layout_engine import TightLayoutEngine

        figures = [Figure(inches, layout="none") for _ in range(count)]  # type: ignore[arg-type]
        draw(ax=[figure.add_subplot() for figure in figures])
        for figure in figures:
            legend_share = _move_legend_below(figure)
            # A figure that kept a layout engine would be drawn three more times when it is saved.
            TightLayoutEngine(pad=0.4, rect=(0, legend_share, 1, 1)).execute(figure)
    return figures


def _move_legend_below(figure: "Figure") -> float:
    """Grow a small figure to hold the legend that would hide its lines; give the legend's share."""
    legend = figure.axes[0].get_legend()
    if legend is None:
        return 0
    names = [text.get_text() for text in legend.get_texts()]
    columns = 2 if max(map(len, names)) <= _LONGEST_PAIRED_LABEL else 1
    handles = [handle for handle in legend.legend_handles if handle]
    figure.legend(handles, names, loc="lower center", ncols=columns, fontsize="small", borderpad=0)
    legend.remove()
    inches = math.ceil(len(names) / columns) * _LEGEND_ROW_INCHES
    figure.set_figheight(figure.get_figheight() + inches)
    return inches / figure.get_figheight()


def _given_panels(count: int, ax: GivenAxes) -> list["Axes"]:
    from matplotlib.axes import Axes

    grid = list(np.ravel(np.array(ax, dtype=object)))
    if len(grid) != count or not all(isinstance(axes, Axes) for axes in grid):
        wanted = "one Axes" if count == 1 else f"{count} Axes, one for each panel of this plot"
        raise ParameterError(f"ax must be {wanted}, as plt.subplots({count}) gives")
    return grid


def _new_panels(count: int, inches: tuple[float, float]) -> list["Axes"]:
    from matplotlib.figure import Figure

    # Four panels look better as a square than as a row and one more.
    columns = 2 if count == 4 else min(count, _MOST_COLUMNS)
    rows = math.ceil(count / columns)
    width, height = inches
    if columns == _MOST_COLUMNS:
        width *= 0.8
    figure = Figure((width * columns, height * rows), layout="constrained")
    # Jupyter shows figures by itself only once pyplot is in use.
    figure._repr_png_ = lambda: render(figure, "png")  # type: ignore[attr-defined]
    return [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def line_style(system_number: int) -> dict[str, Any]:
    """The colour and the marker of a system's line."""
    return {
        "color": _COLOURS[system_number % len(_COLOURS)],
        "marker": _MARKERS[system_number % len(_MARKERS)],
    }


def _add_legend(axes: "Axes", names: list[str]) -> None:
    """Name the lines that were drawn last, and keep the entries of any that the axes had."""
    ours = list(axes.lines)[-len(names) :]
    handles, texts = axes.get_legend_handles_labels()
    for line, name in zip(ours, names, strict=True):
        line.set_label(label(name))
    # Left to find the lines itself, Matplotlib would skip a name that starts with _.
    axes.legend([*handles, *ours], [*texts, *map(label, names)], fontsize="small")


def label(name: str, longest: int = _LONGEST_LABEL) -> str:
    """A name on one line. A long one loses its middle, as names often differ only at the end."""
    text = one_line(name)
    if len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}…{text[-half:]}"


def _use_log_scale(axes: "Axes") -> None:
    from matplotlib.ticker import NullFormatter

    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
