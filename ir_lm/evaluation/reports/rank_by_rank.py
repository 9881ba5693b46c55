"""One query's precision and recall at each rank, as a textbook works them out."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from ir_lm.errors import InputError
from ir_lm.evaluation.measures import formulas
from ir_lm.evaluation.measures.judging import check_relevance_level
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.tables import Cell, Table
from ir_lm.formats.judgements.qrels import as_qrels
from ir_lm.formats.judgements.runs import as_run
from ir_lm.parameters import checked

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_QUERY = "q"
_MOST_FRACTIONS = 12
"""A longer sum is written with its middle left out."""


class RankRow(NamedTuple):
    """Where a reader stands after the result at one rank."""

    rank: int
    document: str
    grade: float | None
    """None if the document is not judged."""
    is_relevant: bool
    found: int
    """How many relevant documents there have been so far."""
    precision: float
    recall: float
    interpolated: float
    """The best precision at this recall or beyond."""


@dataclass(frozen=True, repr=False)
class RankByRank:
    """The outcome of `rank_by_rank`. It prints as its table."""

    rows: Sequence[RankRow]
    """For each result, its `rank`, `document`, `grade`, `is_relevant`, the number `found` so far,
    `precision`, `recall` and `interpolated` precision."""
    relevant: int
    """How many documents are relevant, retrieved or not."""
    average_precision: float
    """The query's AP."""

    def table(self, k: int = 20) -> Table:
        """Tabulate the ranks, with the working of AP below.

        Parameters
        ----------
        k
            Up to this rank every result has a row, and after it only the relevant ones.

        Returns
        -------
        Table
            The precision, recall and interpolated precision at each of those ranks.
        """
        checked("k", k, 0, 2**63, whole=True)
        header = ["rank", "document", "grade", "found", "precision", "recall", "interpolated"]
        rows: list[list[Cell]] = [
            [
                row.rank,
                row.document,
                row.grade,
                row.found,
                row.precision,
                row.recall,
                row.interpolated,
            ]
            for row in self.rows
            if row.rank <= k or row.is_relevant
        ]
        note = self._working()
        if len(rows) < len(self.rows):
            note += f". After rank {k:,}, only relevant documents are listed"
        return Table(header, rows, note)

    def _working(self) -> str:
        fractions = [f"{row.found}/{row.rank}" for row in self.rows if row.is_relevant]
        found = f"{len(fractions):,} of {self.relevant:,} relevant documents found"
        if not fractions:
            return f"{found}, so AP = 0"
        if len(fractions) > _MOST_FRACTIONS:
            fractions[_MOST_FRACTIONS - 1 : -1] = ["…"]
        total = " + ".join(fractions)
        return f"{found}. AP = ({total}) / {self.relevant} = {self.average_precision:.4f}"

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """Draw precision against recall. It needs the extra `plot`.

        Parameters
        ----------
        ax
            Matplotlib's axes to draw on. By default a new figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            The sawtooth curve, with a dot at each relevant document, under the steps of the
            interpolated precision.
        """
        recall = [row.recall for row in self.rows]
        with plots.panels(1, ax) as (figure, (axes,)):
            axes.plot(
                recall,
                [row.precision for row in self.rows],
                label="After each rank",
                markevery=[row.rank - 1 for row in self.rows if row.is_relevant],
                clip_on=False,
                **plots.line_style(0),
            )
            # The first step reaches back to a recall of 0.
            heights = [row.interpolated for row in (*self.rows[:1], *self.rows)]
            edges = [0, *recall] if recall else []
            colour = plots.line_style(1)["color"]
            axes.step(edges, heights, "--", where="pre", color=colour, label="Interpolated")
            axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.03))
            axes.legend(fontsize="small")
        return figure

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def _is_of_many_queries(given: object) -> bool:
    """Whether this is a whole run or all the judgements, or the path of such a file."""
    if isinstance(given, Mapping):
        return isinstance(next(iter(given.values()), None), Collection)
    return isinstance(given, str | os.PathLike)


def rank_by_rank(results: object, judgements: object, *, relevance_level: float = 1) -> RankByRank:
    """Work out one query's precision and recall after each of its results.

    Parameters
    ----------
    results
        What `Index.search` returns, a list of ids with the best first, or `{document: score}`.
    judgements
        That query's judgements: `{document: grade}`, or a list of its relevant documents.
    relevance_level
        The lowest grade that counts as relevant.

    Returns
    -------
    RankByRank
        It prints as a table, and its `plot` draws the sawtooth curve.

    Examples
    --------
    >>> from ir_lm import rank_by_rank
    >>> rank_by_rank(["a", "b", "c"], {"a": 1, "b": 0, "c": 2, "z": 1})
    rank  document  grade  found  precision  recall  interpolated
    1            a      1      1     1.0000  0.3333        1.0000
    2            b      0      1     0.5000  0.3333        1.0000
    3            c      2      2     0.6667  0.6667        0.6667
    2 of 3 relevant documents found. AP = (1/1 + 2/3) / 3 = 0.5556
    """
    if _is_of_many_queries(results) or _is_of_many_queries(judgements):
        raise InputError("give one query's results and judgements, as in run['7'] and qrels['7']")
    qrels = as_qrels({_QUERY: judgements})
    check_relevance_level(relevance_level, qrels)
    grades = qrels[_QUERY]
    ids = as_run({_QUERY: results})[_QUERY].ids
    outcome = formulas.Outcome(formulas.JudgedList.of(ids, grades), relevance_level)

    # Precision peaks only at relevant documents. Item i is the best from the (i + 1)-th of them on.
    peaks = [formulas.precision(outcome, rank) for rank in outcome.relevant_ranks]
    best_from = list(accumulate(reversed(peaks), max))[::-1] or [0.0]
    rows = [
        RankRow(
            rank=rank,
            document=document,
            grade=grades.get(document),
            is_relevant=grades.get(document, 0) >= relevance_level,
            found=outcome.found(rank),
            precision=formulas.precision(outcome, rank),
            recall=formulas.recall(outcome, rank),
            interpolated=best_from[max(outcome.found(rank) - 1, 0)],
        )
        for rank, document in enumerate(ids, 1)
    ]
    return RankByRank(rows, outcome.relevant_count, formulas.average_precision(outcome))
