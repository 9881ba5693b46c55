"""Choosing parameters on some topics, and measuring the choice on the others.

Every setting is run once on all topics, and cross-validation needs no more searching. Each fold
keeps its own topics' results under the setting that is best so far on the other folds' topics.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ir_lm.errors import notices, require
from ir_lm.evaluation.experiments.fitted import fitted
from ir_lm.evaluation.experiments.folds import Folds, split_topics
from ir_lm.evaluation.experiments.grids import Grid, Setting, checked_grid, is_number, settings_of
from ir_lm.evaluation.experiments.notices import each_notice_once
from ir_lm.evaluation.experiments.sweeps import sweep
from ir_lm.evaluation.experiments.testbed import ExperimentOptions, Testbed
from ir_lm.evaluation.experiments.tunable import Tunable
from ir_lm.evaluation.measures.names import Measure, parse_measure
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.reports.plots import Curve
from ir_lm.evaluation.statistics import significance
from ir_lm.evaluation.tables import Cell, Table
from ir_lm.index import Index
from ir_lm.parameters import write_value
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.results.runs import Run
from ir_lm.ranking.spelling import Ranking, RankingLike, as_pipeline, as_ranking, with_parameters

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Fold:
    """One part of the topics, scored with a setting that was chosen without it."""

    queries: list[str]
    setting: Setting
    """The best setting on the queries of all the other folds."""
    held_out: float
    """That setting's figure on this fold's queries."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Tuning:
    """The outcome of `tune`. `held_out` is the figure to report, and `best` the ranking to use."""

    measure: Measure
    """The measure that was maximised."""
    grid: Grid
    """The values that were tried, by parameter."""
    fitted: list[float]
    """Each setting's figure on all topics. The highest flatters, as it is chosen on them too."""
    folds: list[Fold]
    """Each fold's `queries`, the `setting` chosen without them, and its `held_out` figure."""
    per_query: dict[str, float]
    """Each query's value under the setting that was chosen without it."""
    run: Run
    """The held-out run, in which each query has its results under that setting."""
    topics: Mapping[str, str]
    """The judged topics."""
    start: Ranking
    """The ranking before it was tuned."""
    start_values: list[float]
    """Each query's value under that ranking."""

    @property
    def name(self) -> str:
        """What an experiment calls the held-out run, when it is given this as a system."""
        return f"{self.start.name} (cross-validated)"

    @property
    def held_out(self) -> float:
        """The cross-validated figure, which estimates what tuning gives on new topics."""
        return self.measure.summarize(self.per_query.values())

    @property
    def untuned(self) -> float:
        """The figure of the ranking as it was given."""
        return self.measure.summarize(self.start_values)

    @property
    def best_setting(self) -> Setting:
        """The values that were best on all topics, by parameter."""
        return settings_of(self.grid)[int(np.argmax(self.fitted))]

    @property
    def best(self) -> Ranking:
        """The ranking with the best setting, for new queries. On these, tables mark it fitted."""
        return fitted(self.start, self.best_setting, self.topics.values())

    @property
    def p_value(self) -> float:
        """The p-value of the paired t-test between the held-out values and the untuned ones."""
        tuned = self.measure.additive(self.per_query.values())
        untuned = self.measure.additive(self.start_values)
        return significance.t_test(significance.differences(tuned, untuned))

    def summary(self) -> list[str]:
        """Sum up the outcome, as it prints.

        Returns
        -------
        list of str
            Three lines: the held-out figure, the untuned one, and the ranking to use.
        """
        name = self.measure.name
        return [
            f"Held-out {name}: {self.held_out:.4f}"
            f" ({len(self.folds)}-fold cross-validation over {len(self.per_query):,} topics)",
            f"Untuned {name}: {self.untuned:.4f} with {self.start}"
            f" (paired t-test, p = {self.p_value:.3g})",
            f"For new queries, use {self.best}",
        ]

    def sweep_table(self) -> Table:
        """Tabulate the sweep.

        Returns
        -------
        Table
            A row for each setting, with its fitted figure.
        """
        header = [*self.grid, f"fitted {self.measure.name}"]
        return Table(header, [[*_cells(setting), figure] for setting, figure in self._trials()])

    def fold_table(self) -> Table:
        """Tabulate the cross-validation.

        Returns
        -------
        Table
            A row for each fold, with the setting that was chosen without it and its figure.
        """
        rows: list[list[Cell]] = [
            [str(number), len(fold.queries), *_cells(fold.setting), fold.held_out]
            for number, fold in enumerate(self.folds, 1)
        ]
        no_setting = [None] * len(self.grid)
        rows.append(["all", len(self.per_query), *no_setting, self.held_out])
        return Table(["fold", "topics", *self.grid, f"held-out {self.measure.name}"], rows)

    def to_dict(self) -> dict[str, Any]:
        """Give the outcome as plain data, for JSON.

        Returns
        -------
        dict
            `model`, `measure`, `held_out`, `untuned`, `p_value`, `best`, `folds` and `sweep`.
        """
        return {
            "model": self.start.name,
            "measure": self.measure.name,
            "held_out": self.held_out,
            "untuned": self.untuned,
            "p_value": self.p_value,
            "best": self.best.parameters,
            "folds": [asdict(fold) for fold in self.folds],
            "sweep": self._sweep_records(),
        }

    def to_pandas(self) -> Any:
        """Give the sweep as a DataFrame. It needs the extra `tables`.

        Returns
        -------
        pandas.DataFrame
            A row for each setting, with a column for each parameter and the column `fitted`.
        """
        return require("pandas", "tables").DataFrame(self._sweep_records())

    def curves(self) -> list[Curve]:
        """Follow the fitted figure along each parameter, with the others at their best.

        Returns
        -------
        list of Curve
            For each `parameter`, its `figures` by value, and the value that was `chosen`.
        """
        best = self.best_setting
        label = f"{self.measure.name} (fitted)"
        curves = []
        for parameter in self.grid:
            others = [name for name in self.grid if name != parameter]
            figures = {
                _plotted(setting[parameter]): figure
                for setting, figure in self._trials()
                if all(setting[name] == best[name] for name in others)
            }
            chosen = _plotted(best[parameter])
            curves.append(Curve(self.start.name, parameter, label, figures, chosen))
        return curves

    def plot(self, *, ax: plots.GivenAxes = None) -> "Figure":
        """Draw the `curves`. It needs the extra `plot`.

        Parameters
        ----------
        ax
            Matplotlib's axes to draw on, with one for each panel. By default a figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            A panel for each parameter, in which a ring marks the best value.
        """
        return plots.sensitivity(self.curves(), ax=ax)

    def _trials(self) -> list[tuple[Setting, float]]:
        """Each setting with its fitted figure."""
        return list(zip(settings_of(self.grid), self.fitted, strict=True))

    def _sweep_records(self) -> list[dict[str, Any]]:
        return [setting | {"fitted": figure} for setting, figure in self._trials()]

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def _repr_html_(self) -> str:
        table = self.fold_table()
        return Table(table.header, table.rows, ". ".join(self.summary())).to_html()


def _plotted(value: object) -> object:
    """A number as it is, and anything else as the text that labels its place on an axis."""
    return value if is_number(value) else write_value(value)


def _cells(setting: Setting) -> list[str]:
    """A setting as text, since a table would give every float four places."""
    return [write_value(value) for value in setting.values()]


def tune(
    index: Index,
    topics: object,
    qrels: object,
    model: RankingLike = "dirichlet",
    grid: Mapping[str, object] | None = None,
    *,
    measure: object = "AP",
    folds: Folds = 5,
    seed: int = 0,
    **options: Unpack[ExperimentOptions],
) -> Tuning:
    """Try many settings of a ranking's parameters, and cross-validate the choice over the topics.

    Parameters
    ----------
    index
        The documents.
    topics, qrels
        As for `experiment`.
    model
        The ranking, as an object or by its spelling. A parameter that the spelling sets, as in
        `"two-stage:lambda=0.5"`, is left out of the usual grid. One that it sets to `tune` is
        added to the grid.
    grid
        For each parameter, a list of values, text such as `"10..5000:20"`, or None for its usual
        values. Every combination is tried, and a single value is held still. If no parameter has
        several values, the others are swept over their usual ones. A stage's name, with None,
        stands for all its parameters.
    measure
        The measure to maximise.
    folds
        Into how many parts the topics are split at random. Or the topics of each part: lists of
        their ids, or the path of a file of published folds.
    seed
        The seed of a random split.
    **options
        `k`, `relevance_level`, `exclude_own_id`, `threads`, `topic_ids`, `operators` and
        `by_document`, which `ExperimentOptions` describes.

    Returns
    -------
    Tuning
        The held-out figure to report, the run that gives it, and the best ranking to use.

    Examples
    --------
    >>> from ir_lm import Index, tune
    >>> index = Index.build({"short": "tide", "long": "tide tide tide salt", "c": "sand " * 99})
    >>> topics = {"1": "tide", "2": "tides"}
    >>> qrels = {"1": ["long"], "2": ["long"]}
    >>> tuning = tune(index, topics, qrels, "dirichlet", {"mu": [0.1, 1000]}, folds=2)
    >>> tuning.best_setting, tuning.held_out
    ({'mu': 1000.0}, 1.0)
    """
    target = parse_measure(measure)
    significance.check_seed(seed)
    if isinstance(model, str):
        asked = Tunable.parse(model, trusted=True)
    else:
        asked = Tunable(as_ranking(model))
    asked = replace(asked, grid={**asked.grid, **(grid or {})})
    with each_notice_once():
        testbed = Testbed.checked(index, topics, qrels, **options)
        return cross_validate(testbed, asked, target, split_topics(testbed.qrels, folds, seed))


class _Contest:
    """One fold's search for the setting that is best on the topics of all the others."""

    def __init__(self, queries: list[str], measure: Measure) -> None:
        self.queries = queries
        self.measure = measure
        self.setting: Setting = {}
        self.values: dict[str, float] = {}
        self.results: dict[str, Hits] = {}
        self._best_figure = -inf

    def enter(self, setting: Setting, run: Run, values: Mapping[str, float]) -> None:
        """Keep the setting if it beats all before it, with what it gives the fold's own queries."""
        own = {query: values[query] for query in self.queries}
        figure = self.measure.summarize(values[query] for query in values if query not in own)
        if figure > self._best_figure:
            self._best_figure = figure
            self.setting = setting
            self.values = own
            self.results = {query: run[query] for query in own if query in run}

    def fold(self) -> Fold:
        """The outcome."""
        return Fold(self.queries, self.setting, self.measure.summarize(self.values.values()))


def cross_validate(
    testbed: Testbed, asked: Tunable, measure: Measure, folds: Sequence[list[str]]
) -> Tuning:
    """Do the work of `tune`, on folds that hold each judged query once."""
    start, grid = _start_and_grid(testbed, asked)
    settings = settings_of(grid)
    contests = [_Contest(queries, measure) for queries in folds]
    figures = []
    trials = sweep(testbed, start, settings, measure)
    for setting, (run, values) in zip(settings, trials, strict=True):
        figures.append(measure.summarize(values))
        by_query = dict(zip(testbed.qrels, values, strict=True))
        for contest in contests:
            contest.enter(setting, run, by_query)

    contest_of = {query: contest for contest in contests for query in contest.queries}
    tuning = Tuning(
        measure=measure,
        grid=grid,
        fitted=figures,
        folds=[contest.fold() for contest in contests],
        per_query={query: contest_of[query].values[query] for query in testbed.qrels},
        run=Run({query: contest_of[query].results[query] for query in testbed.topics}),
        topics=testbed.topics,
        start=start,
        start_values=testbed.evaluate(testbed.search(start), [measure], start.name).values(measure),
    )
    _mention_poor_grid(tuning)
    return tuning


def _start_and_grid(testbed: Testbed, asked: Tunable) -> tuple[Ranking, Grid]:
    """The ranking with the values that are held still, and the grid of those that vary."""
    start = tuned_start(testbed, asked.ranking)
    grid = checked_grid(start, asked.grid, asked.fixed)
    held = {name: values[0] for name, values in grid.items() if len(values) == 1}
    swept = {name: values for name, values in grid.items() if name not in held}
    return with_parameters(start, held), swept


def tuned_start(testbed: Testbed, ranking: Ranking) -> Ranking:
    """The ranking as it is resolved on the index, which turns `auto` into a μ and a λ to tune.

    A user's model may resolve to another that lacks its parameters, and then stays as it is.
    """
    resolved = testbed.index_for(ranking).resolve(ranking)
    names = as_pipeline(ranking).model.parameters.keys()
    return resolved if names <= resolved.parameters.keys() else ranking


def _mention_poor_grid(tuning: Tuning) -> None:
    """Say so if the grid makes no difference, or if a better value may lie beyond it."""
    if min(tuning.fitted) == max(tuning.fitted):
        notices.warning(f"every setting gives the same {tuning.measure.name}")
        return
    for name, best in tuning.best_setting.items():
        values = tuning.grid[name]
        if len(values) > 2 and is_number(best) and best in (values[0], values[-1]):
            notices.info(f"the best {name}, {best:g}, is at an end of the values tried")
