"""What an experiment hands over to be written down."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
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

    def figures(self) -> Iterator[tuple[str, "Figure"]]:
        """Each plot that has something to show, with its name."""
        results = self.comparison.results
        yield "precision-recall", plots.precision_recall(results)
        yield "depth", plots.by_depth(results)
        if len(results) > 1:
            measure = self.comparison.measures[0].name
            yield "differences", plots.query_differences(results, self.comparison.baseline, measure)
        if self.curves:
            yield "sensitivity", plots.sensitivity(self.curves, list(results))
