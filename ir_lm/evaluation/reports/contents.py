"""What an experiment hands over to be written down."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.reports.plots import Curve
from ir_lm.evaluation.statistics.comparison import Comparison
from ir_lm.formats.judgements.qrels import Qrels
from ir_lm.formats.judgements.ranked_lists import RankedIds

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Contents:
    """The results of an experiment, and what it takes to explain and to repeat them."""

    comparison: Comparison
    runs: Mapping[str, Mapping[str, RankedIds]]
    """Each system's run."""
    topics: Mapping[str, str]
    qrels: Qrels
    document_text: Callable[[str], str]
    """Gives the text of the document with an id."""
    record: Mapping[str, object]
    """The settings, versions and checksums, by section."""
    curves: Sequence[Curve]
    """The sensitivity to parameters. Without any curve, that plot is left out."""
    curve_topics: int
    """How many of the topics the curves were measured on."""
    query_words: Callable[[str, str], Mapping[str, float]]
    """Given the ids of a topic and a document, gives its count of each of the topic's words."""
    notices: Sequence[str] = ()
    """What the user was told while the files were read and the systems ran."""

    @property
    def parameters(self) -> list[str]:
        """The parameters that the curves vary."""
        return list(dict.fromkeys(curve.parameter for curve in self.curves))

    def figures(self) -> Iterator[tuple[str, "Figure"]]:
        """Each plot that has something to show, with its name."""
        for kind, _, draw in self._plots():
            yield kind, draw()

    def separate_figures(self) -> Iterator[tuple[str, list["Figure"]]]:
        """The same plots, with a figure for each panel."""
        for kind, count, draw in self._plots():
            yield kind, plots.separately(count, draw)

    def _plots(self) -> Iterator[tuple[str, int, Callable[..., "Figure"]]]:
        """Each plot's name, its number of panels, and the function that draws it."""
        results = self.comparison.results
        yield "precision-recall", 1, partial(plots.precision_recall, results)
        yield "depth", 2, partial(plots.by_depth, results)
        if len(results) > 1:
            measure = self.comparison.measures[0].name
            draw = partial(plots.query_differences, results, self.comparison.baseline, measure)
            yield "differences", len(results) - 1, draw
        if self.curves:
            draw = partial(plots.sensitivity, self.curves, list(results))
            yield "sensitivity", len(self.parameters), draw
