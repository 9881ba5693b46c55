"""Choosing parameters on some topics, and measuring the choice on the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from ir_lm.errors import ParameterError, notices, require
from ir_lm.evaluation.experiments.sweeps import Curve, Grid, checked_grid, settings_of, sweep
from ir_lm.evaluation.experiments.systems import parse_model, written_parameters
from ir_lm.evaluation.experiments.testbed import Testbed, each_notice_once
from ir_lm.evaluation.measures.names import Measure, parse_measure
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.statistics import significance
from ir_lm.evaluation.tables import Cell, Table
from ir_lm.index import Index
from ir_lm.parameters import checked
from ir_lm.ranking.catalogue import Ranking, RankingLike, with_parameters

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Fold:
    queries: list[str]
    setting: dict[str, Any]
    """The best setting on the queries of all the other folds."""
    held_out: float


@dataclass(frozen=True, repr=False)
class Tuning:
    """The outcome of `tune`. `held_out` is the figure to report, and `best` the model to use."""

    measure: Measure
    grid: Grid
    fitted: list[float]
    """Each setting's figure on all topics. The highest flatters, as it is chosen on them too."""
    folds: list[Fold]
    per_query: dict[str, float]
    """Each query's value under the setting that was chosen without it."""
    start: Ranking
    start_values: list[float]

    @property
    def held_out(self) -> float:
        return self.measure.summarize(self.per_query.values())

    @property
    def untuned(self) -> float:
        return self.measure.summarize(self.start_values)

    @property
    def best_setting(self) -> dict[str, Any]:
        return settings_of(self.grid)[int(np.argmax(self.fitted))]

    @property
    def best(self) -> Ranking:
        return with_parameters(self.start, self.best_setting)

    @property
    def p_value(self) -> float:
        """Of the paired t-test between the held-out values and the untuned ones."""
        values = (list(self.per_query.values()), self.start_values)
        return significance.t_test(significance.differences(*map(self.measure.additive, values)))

    def summary(self) -> list[str]:
        name = self.measure.name
        return [
            f"Held-out {name}: {self.held_out:.4f}"
            f" ({len(self.folds)}-fold cross-validation over {len(self.per_query):,} topics)",
            f"Untuned {name}: {self.untuned:.4f} with {self.start}"
            f" (paired t-test, p = {self.p_value:.3g})",
            f"For new queries, use {self.best}",
        ]

    def sweep_table(self) -> Table:
        rows = zip(settings_of(self.grid), self.fitted, strict=True)
        return Table(
            [*self.grid, f"fitted {self.measure.name}"],
            [[*_cells(setting), figure] for setting, figure in rows],
        )

    def fold_table(self) -> Table:
        rows: list[list[Cell]] = [
            [str(number), len(fold.queries), *_cells(fold.setting), fold.held_out]
            for number, fold in enumerate(self.folds, 1)
        ]
        rows.append(["all", len(self.per_query), *[None] * len(self.grid), self.held_out])
        return Table(["fold", "topics", *self.grid, f"held-out {self.measure.name}"], rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.start.name,
            "measure": self.measure.name,
            "held_out": self.held_out,
            "untuned": self.untuned,
            "p_value": self.p_value,
            "best": self.best.parameters,
            "folds": [vars(fold) for fold in self.folds],
            "sweep": self._sweep_records(),
        }

    def to_pandas(self) -> Any:
        """A row for each setting, with its fitted figure."""
        return require("pandas", "tables").DataFrame(self._sweep_records())

    def _sweep_records(self) -> list[dict[str, Any]]:
        rows = zip(settings_of(self.grid), self.fitted, strict=True)
        return [setting | {"fitted": figure} for setting, figure in rows]

    def curves(self) -> list[Curve]:
        """The fitted figure along each parameter, with the others at their best."""
        best, records = self.best_setting, self._sweep_records()
        curves = []
        for parameter in self.grid:
            others = [name for name in best if name != parameter]
            figures = {
                record[parameter]: record["fitted"]
                for record in records
                if all(record[name] == best[name] for name in others)
            }
            label = f"{self.measure.name} (fitted)"
            curves.append(Curve(self.start.name, parameter, label, figures, best[parameter]))
        return curves

    def plot(self) -> "Figure":
        return plots.sensitivity(self.curves())

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def _repr_html_(self) -> str:
        table = self.fold_table()
        return Table(table.header, table.rows, ". ".join(self.summary())).to_html()


def _cells(setting: Mapping[str, Any]) -> list[str]:
    return [
        f"{value:.12g}" if isinstance(value, float) else str(value) for value in setting.values()
    ]


def tune(
    index: Index,
    topics: Any,
    qrels: Any,
    model: RankingLike = "dirichlet",
    grid: Mapping[str, Any] | None = None,
    *,
    measure: object = "AP",
    folds: int = 5,
    seed: int = 0,
    **settings: Any,
) -> Tuning:
    """Try every combination in `grid`, and cross-validate the choice over the topics.

    `grid` gives each parameter a list, text such as `"10..5000:20"`, or None for its usual
    values. Without it, every parameter is swept that the model's name does not fix.
    The other settings are those of `experiment`: `k`, `operators`, `threads` and so on.
    """
    target = parse_measure(measure)
    seed = checked("the seed", seed, 0, 2**63, whole=True)
    fixed = written_parameters(model) if isinstance(model, str) else {}
    start = index.resolve(parse_model(model) if isinstance(model, str) else model)
    grid = checked_grid(start, grid, fixed)
    held = {name: values[0] for name, values in grid.items() if len(values) == 1}
    start, grid = with_parameters(start, held), {n: v for n, v in grid.items() if n not in held}
    with each_notice_once():
        testbed = Testbed.checked(index, topics, qrels, **settings)
        queries = list(testbed.qrels)
        parts = _split(queries, folds, seed)
        candidates = settings_of(grid)
        *rows, start_values = sweep(testbed, start, [*candidates, {}], target)
    values = np.array(rows)
    additive = np.array([target.additive(row) for row in rows])
    held_out, outcomes = np.empty(len(queries)), []
    for part in parts:
        winner = int(np.argmax(np.delete(additive, part, axis=1).sum(axis=1)))
        held_out[part] = values[winner, part]
        names = [queries[place] for place in part]
        outcomes.append(Fold(names, candidates[winner], target.summarize(held_out[part].tolist())))
    fitted = [target.summarize(row) for row in rows]
    per_query = dict(zip(queries, held_out.tolist(), strict=True))
    tuning = Tuning(target, grid, fitted, outcomes, per_query, start, start_values)
    _mention_edges(tuning)
    return tuning


def _split(queries: Sequence[str], folds: int, seed: int) -> list[list[int]]:
    """The places of each fold's queries. The order of the files makes no difference."""
    if len(queries) < 2:
        raise ParameterError("cross-validation needs at least two judged topics")
    if not isinstance(folds, Integral) or folds < 2:
        raise ParameterError(f"the number of folds must be a whole number from 2, not {folds!r}")
    if folds > len(queries):
        notices.warning(f"{len(queries)} judged topics make only {len(queries)} folds")
        folds = len(queries)
    places = sorted(range(len(queries)), key=queries.__getitem__)
    shuffled = np.random.default_rng(seed).permutation(places).tolist()
    return [sorted(shuffled[first::folds]) for first in range(folds)]


def _mention_edges(tuning: Tuning) -> None:
    if min(tuning.fitted) == max(tuning.fitted):
        notices.warning(f"every setting gives the same {tuning.measure.name}")
        return
    for name, value in tuning.best_setting.items():
        values = tuning.grid[name]
        if len(values) > 2 and not isinstance(value, str) and value in (values[0], values[-1]):
            notices.info(f"the best {name}, {value:g}, is at an end of the values tried")
