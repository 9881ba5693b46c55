"""Running several systems on one collection, and comparing them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_args

from ir_lm import progress
from ir_lm.errors import ParameterError, require
from ir_lm.evaluation.experiments import provenance
from ir_lm.evaluation.experiments.sweeps import Curve, smoothing_curves
from ir_lm.evaluation.experiments.systems import DEFAULT_SYSTEMS, OWN_SYSTEMS, named_systems
from ir_lm.evaluation.experiments.testbed import Testbed, each_notice_once
from ir_lm.evaluation.measures.evaluation import Evaluation, MeasureNames
from ir_lm.evaluation.measures.names import Measure, parse_measure, parse_measures
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.statistics import significance
from ir_lm.evaluation.statistics.comparisons import compare, p_values
from ir_lm.evaluation.statistics.significance import Interval, Test
from ir_lm.evaluation.tables import Cell, Marked, Table
from ir_lm.formats.io.sources import PathLike
from ir_lm.formats.judgements.runs import RankedIds
from ir_lm.index import Index
from ir_lm.parameters import checked
from ir_lm.ranking.catalogue import Ranking
from ir_lm.smoothing import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOTS = ("precision-recall", "depth", "differences", "sensitivity")
MOST_SENSITIVITY_TOPICS = 1000

_TEST_NAMES = {"t": "paired t-test", "randomization": "randomisation test"}


@dataclass(frozen=True, repr=False)
class Experiment:
    """The outcome of `experiment`. Where a method's measure is left out, it is the first."""

    testbed: Testbed
    measures: Sequence[Measure]
    runs: Mapping[str, Mapping[str, RankedIds]]
    results: Mapping[str, Evaluation]
    models: Mapping[str, Ranking]
    """The systems that are ours, with every parameter as it was resolved."""
    baseline: str
    test: Test
    alpha: float
    seed: int
    files: dict[str, list[PathLike]] = field(default_factory=dict)
    """The input files by role, whose checksums go into the record."""
    notes: dict[str, Any] = field(default_factory=dict)
    """Anything else for the record, such as the command."""

    @property
    def means(self) -> dict[str, dict[str, float]]:
        return {name: result.means for name, result in self.results.items()}

    def p_values(self, measure: object = None, test: Test | None = None) -> dict[str, float]:
        """Each system's p-value against the baseline, with Holm's correction over the systems."""
        chosen = _known_test(test or self.test)
        return p_values(self.results, self.baseline, self._measure(measure), chosen, self.seed)

    def table(self) -> Table:
        """Every measure of every system, with significant differences marked."""
        columns = [self._marked_figures(measure) for measure in self.measures]
        note = (
            f"+/-: better/worse than {self.baseline} at p < {self.alpha:g}"
            f" ({_TEST_NAMES[self.test]}, Holm's correction, {len(self.testbed.qrels):,} topics)"
        )
        return Table(
            ["system", *(measure.name for measure in self.measures)],
            list(zip(self.results, *columns, strict=True)),
            note if len(self.results) > 1 else "",
        )

    def _marked_figures(self, measure: Measure) -> list[Cell]:
        figures = {name: means[measure.name] for name, means in self.means.items()}
        if measure.average == "sum" or len(figures) == 1:
            return list(figures.values())
        significant = {name for name, p in self.p_values(measure).items() if p < self.alpha}
        return [
            Marked(
                figure,
                figure == max(figures.values()),
                ("+" if figure > figures[self.baseline] else "-") if name in significant else "",
            )
            for name, figure in figures.items()
        ]

    def statistics(self, measure: object = None) -> list[dict[str, Any]]:
        """For each system: its figure and interval, and how it compares with the baseline."""
        chosen = self._measure(measure)
        by_test = {test: self.p_values(chosen, test) for test in get_args(Test)}
        records = []
        for name, result in self.results.items():
            interval = significance.confidence_interval(result.values(chosen), 1 - self.alpha)
            record = {"system": name, "measure": chosen.name, "value": result.mean(chosen)}
            record |= _ends("", interval if chosen.average == "mean" else None)
            if name != self.baseline:
                versus = compare(result, self.results[self.baseline], chosen, self.alpha)
                record |= {"difference": versus.difference, **_ends("difference_", versus.interval)}
                record |= {"wins": versus.wins, "ties": versus.ties, "losses": versus.losses}
                record |= {f"p_{test}": by_name[name] for test, by_name in by_test.items()}
            records.append(record)
        return records

    def comparison_table(self, measure: object = None) -> Table:
        chosen = self._measure(measure)
        header = ["system", chosen.name, f"{100 * (1 - self.alpha):g}% interval"]
        header += ["difference", "wins", "ties", "losses", "p (t)", "p (rand.)"]
        rows = []
        for record in self.statistics(chosen):
            low, high = record["low"], record["high"]
            row = [
                record["system"],
                record["value"],
                None if low is None else f"{low:.3f} to {high:.3f}",
            ]
            row += [record.get(key) for key in ("difference", "wins", "ties", "losses")]
            rows.append(row + [_p_cell(record.get(f"p_{test}")) for test in get_args(Test)])
        width = len(header) if len(self.results) > 1 else 3
        return Table(header[:width], [row[:width] for row in rows])

    def query_table(self) -> Table:
        rows: list[list[Cell]] = [
            [name, query, *values.values()]
            for name, result in self.results.items()
            for query, values in result.per_query.items()
        ]
        return Table(["system", "query", *(measure.name for measure in self.measures)], rows)

    def to_pandas(self, *, per_query: bool = False) -> Any:
        """A row for each system, or for each system and query, and a column for each measure."""
        pandas = require("pandas", "tables")
        if per_query:
            table = self.query_table()
            return pandas.DataFrame(table.rows, columns=table.header).set_index(["system", "query"])
        return pandas.DataFrame.from_dict(self.means, orient="index").rename_axis("system")

    @cached_property
    def sensitivity(self) -> list[Curve]:
        """The first measure as μ and λ vary, for each model without stages. It searches again."""
        with each_notice_once():
            testbed = self.testbed.sampled(MOST_SENSITIVITY_TOPICS)
            plain = {name: each for name, each in self.models.items() if isinstance(each, Model)}
            return smoothing_curves(testbed, plain, self.measures[0])

    def plot(self, kind: str = "precision-recall", measure: object = None) -> "Figure":
        """One of `precision-recall`, `depth`, `differences` and `sensitivity`."""
        if kind not in PLOTS:
            raise ParameterError.unknown("plot", kind, PLOTS)
        if kind == "differences":
            return plots.query_differences(self.results, self.baseline, self._measure(measure).name)
        if kind == "sensitivity":
            return plots.sensitivity(self.sensitivity, list(self.results))
        return (plots.by_depth if kind == "depth" else plots.precision_recall)(self.results)

    @cached_property
    def record(self) -> dict[str, Any]:
        """The settings, versions and checksums needed to repeat the experiment."""
        testbed = self.testbed
        return self.notes | {
            "systems": {name: str(self.models.get(name, "outside run")) for name in self.results},
            "settings": {
                "measures": [measure.name for measure in self.measures],
                "k": testbed.k,
                "relevance_level": testbed.relevance_level,
                "exclude_own_id": testbed.exclude_own_id,
                "operators": bool(testbed.operators),
                **{name: getattr(self, name) for name in ("baseline", "test", "alpha", "seed")},
            },
            "collection": testbed.description(),
            "sha256": {
                **{
                    f"{role}: {name}": checksum
                    for role, paths in self.files.items()
                    for name, checksum in provenance.file_checksums(paths).items()
                },
                "topics as read": provenance.content_checksum(dict(testbed.topics)),
                "judgements as read": provenance.content_checksum(testbed.qrels),
            },
            "versions": provenance.versions(),
        }

    def write_report(self, path: PathLike, *, sensitivity: bool = True) -> None:
        """Write one HTML file that holds every table and plot, and needs nothing else."""
        from ir_lm.evaluation.reports.report import write_report

        write_report(self, path, sensitivity)

    def save(
        self, folder: PathLike, *, images: str | None = None, sensitivity: bool = True
    ) -> None:
        """Write the runs, the tables and the record, and plots as `png`, `svg` or `pdf`."""
        from ir_lm.evaluation.reports.report import save_folder

        save_folder(self, Path(folder), images, sensitivity)

    def _measure(self, name: object) -> Measure:
        return self.measures[0] if name is None else parse_measure(name)

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def _ends(prefix: str, interval: Interval | None) -> dict[str, Any]:
    return dict(zip((f"{prefix}low", f"{prefix}high"), interval or (None, None), strict=True))


def _p_cell(p: float | None) -> Cell:
    return "<0.0001" if p is not None and p < 0.0001 else p


def _known_test(test: Test) -> Test:
    if test not in _TEST_NAMES:
        raise ParameterError.unknown("test", test, _TEST_NAMES)
    return test


def experiment(
    index: Index | None,
    topics: Any,
    qrels: Any,
    systems: Any = DEFAULT_SYSTEMS,
    measures: MeasureNames = None,
    *,
    baseline: str | None = None,
    test: Test = "t",
    alpha: float = 0.05,
    seed: int = 0,
    **settings: Any,
) -> Experiment:
    """Run each system on the judged topics, and compare it with the baseline (the first).

    `systems` is a list, or a dict by name, of models, presets, names such as `"jm:lambda=0.2"`,
    run files, runs, and objects with `search_many(queries, k=)`. With finished runs alone,
    the index and the topics may be None.

    The other settings are `k=1000`, `relevance_level=1`, `exclude_own_id=False`,
    `threads=None`, `topic_ids="auto"` and `operators=None`, as in `Index.search_many`.
    """
    systems = named_systems(systems)
    baseline = check_comparison(list(systems), baseline, test, alpha, seed)
    runs: dict[str, Mapping[str, RankedIds]] = {}
    results, models = {}, {}
    with each_notice_once(), progress.task("Running the systems", len(systems)) as advance:
        testbed = Testbed.checked(index, topics, qrels, **settings)
        parsed = parse_measures(_usual_measures(testbed.k) if measures is None else measures)
        for name, system in systems.items():
            if isinstance(system, OWN_SYSTEMS):
                run = testbed.search(system)
                runs[name], models[name] = run, cast(Ranking, run.model)
            else:
                runs[name] = testbed.outside_run(system, name)
            rankings = testbed.judge(runs[name], name)
            results[name] = Evaluation(rankings, parsed, testbed.relevance_level)
            advance(1)
    given = {"topics": [topics], "judgements": [qrels], "runs": list(systems.values())}
    files = {
        role: [each for each in inputs if isinstance(each, str | os.PathLike)]
        for role, inputs in given.items()
    }
    return Experiment(testbed, parsed, runs, results, models, baseline, test, alpha, seed, files)


def _usual_measures(k: int) -> list[str]:
    """No cutoff is deeper than the runs."""
    top = min(k, 10)
    return ["AP", f"nDCG@{top}", "RR", f"P@{top}", f"R@{min(k, 100)}", f"R@{k}"]


def check_comparison(
    names: Sequence[str], baseline: str | None, test: Test, alpha: float, seed: int
) -> str:
    """The baseline's name, once the settings of the tests are known to be good."""
    _known_test(test)
    checked("the significance level", alpha, 1e-12, 0.5)
    checked("the seed", seed, 0, 2**63, whole=True)
    if baseline is not None and baseline not in names:
        raise ParameterError.unknown("baseline", baseline, names)
    return names[0] if baseline is None else baseline
