"""A study's figure: a panel for each collection, with each system's gain over the baseline."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ir_lm.evaluation.measures.names import Measure
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.statistics.comparison import Comparison
from ir_lm.evaluation.statistics.significance import confidence_interval, differences

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANEL_WIDTH = 4.2
_INCHES_FOR_SYSTEM = 0.22
_INCHES_FOR_TITLE_AND_AXIS = 1.1
_LONGEST_LABEL = 26


def panel_inches(systems: int) -> tuple[float, float]:
    """The size of a panel that has a row for each system."""
    return _PANEL_WIDTH, _INCHES_FOR_TITLE_AND_AXIS + _INCHES_FOR_SYSTEM * systems


def gains(
    comparisons: Mapping[str, Comparison], measure: Measure, ax: plots.GivenAxes = None
) -> "Figure":
    """Each system's difference from the baseline, with its confidence interval, on one scale."""
    systems = len(next(iter(comparisons.values())).results)
    with plots.panels(len(comparisons), ax, inches=panel_inches(systems)) as (figure, grid):
        for axes, (name, comparison) in zip(grid, comparisons.items(), strict=True):
            _draw(axes, comparison, measure)
            axes.set_title(plots.label(name))
        lows, highs = zip(*(axes.get_xlim() for axes in grid), strict=True)
        for axes in grid:
            axes.set_xlim(min(lows), max(highs))
    return figure


def _draw(axes: "Axes", comparison: Comparison, measure: Measure) -> None:
    baseline = comparison.results[comparison.baseline]
    # A lone system has nothing to differ from, so its own figure is drawn.
    is_alone = len(comparison.results) == 1
    origin = 0 if is_alone else baseline.mean(measure)
    for row, result in enumerate(comparison.results.values()):
        values = result.values(measure)
        changes = values if is_alone else differences(values, baseline.values(measure))
        style = plots.line_style(row)
        interval = confidence_interval(changes, 1 - comparison.alpha)
        if interval and measure.average == "mean":
            axes.plot(interval, [row, row], color=style["color"], linewidth=1.5)
        axes.plot([result.mean(measure) - origin], [row], markersize=5, **style)
    axes.axvline(0, color="black", linewidth=0.6)
    labels = [plots.label(label, _LONGEST_LABEL) for label in comparison.labels]
    axes.set_yticks(range(len(labels)), labels, fontsize="small")
    place = axes.get_subplotspec()
    axes.tick_params(labelleft=place is None or place.is_first_col())
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=4)
    gain = f"Gain in {measure.name} over {origin:.4f}"
    axes.set_xlabel(measure.name if is_alone else gain)
