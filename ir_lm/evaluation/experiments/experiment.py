"""Running several systems on one collection, and comparing them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from ir_lm import progress
from ir_lm.errors import ParameterError
from ir_lm.evaluation.experiments import provenance
from ir_lm.evaluation.experiments.folds import Folds
from ir_lm.evaluation.experiments.notices import each_notice_once
from ir_lm.evaluation.experiments.query_words import query_words
from ir_lm.evaluation.experiments.running import Runner, is_cross_validated
from ir_lm.evaluation.experiments.sweeps import sensitivity_curves
from ir_lm.evaluation.experiments.systems import DEFAULT_SYSTEMS, OWN_SYSTEMS, named_systems
from ir_lm.evaluation.experiments.testbed import ExperimentOptions, Testbed
from ir_lm.evaluation.measures.names import Measure, MeasureNames, parse_measures
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.reports.contents import Contents
from ir_lm.evaluation.reports.folder import check_folder, write_folder
from ir_lm.evaluation.reports.plots import Curve
from ir_lm.evaluation.reports.report import check_report, write_report
from ir_lm.evaluation.statistics.comparison import TIME_COLUMN, Comparison, Pairs, check_tests
from ir_lm.evaluation.statistics.corrections import Correction
from ir_lm.evaluation.statistics.significance import Test, check_seed
from ir_lm.formats.io.sources import PathLike
from ir_lm.formats.judgements.ranked_lists import RankedIds
from ir_lm.index import Index
from ir_lm.parameters import checked
from ir_lm.ranking.spelling import Ranking

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SENSITIVITY_TOPICS = 1000
"""Every point of a curve is a run. More topics give smoother curves, and a slower report."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Experiment(Comparison):
    """The outcome of `experiment`: the systems' runs and figures, and the tests between them.

    It prints as its table. A method that takes a measure uses the first if it is given none.
    """

    testbed: Testbed
    """The index, topics and judgements, and the options that every system was run with."""
    runs: Mapping[str, Mapping[str, RankedIds]]
    """Each system's run, by its name."""
    models: Mapping[str, Ranking]
    """The systems that ran on the index, with every parameter as it was resolved."""
    descriptions: Mapping[str, str]
    """Each system in full. That of a cross-validated one has the values chosen for each fold."""
    folds: Sequence[list[str]]
    """The topics of each fold, if any system was cross-validated."""
    vary_stages: bool = False
    """Whether `sensitivity` covers the systems that have built-in stages too."""
    notices: Sequence[str] = ()
    """The notices that were given on the way."""
    files: dict[str, list[PathLike]] = field(default_factory=dict)
    """The input files by role, whose checksums go into the record."""
    notes: dict[str, object] = field(default_factory=dict)
    """Anything else for the record, such as the command."""

    @cached_property
    def sensitivity(self) -> list[Curve]:
        """The first measure as one parameter at a time varies. It searches again for each value.

        The parameters are those of every model without stages, and each one for which a model or
        stage of your own declares a grid. With `vary_stages`, they are those of every system.
        """
        with each_notice_once():
            testbed = self.testbed.sampled(_MOST_SENSITIVITY_TOPICS)
            return sensitivity_curves(testbed, self.models, self.measures[0], self.vary_stages)

    @cached_property
    def record(self) -> dict[str, Any]:
        """The settings, versions and checksums that it takes to repeat the experiment."""
        options = self.testbed.options
        return self.notes | {
            "systems": dict(self.descriptions),
            "settings": {
                "measures": [measure.name for measure in self.measures],
                "k": options["k"],
                "relevance_level": options["relevance_level"],
                "exclude_own_id": options["exclude_own_id"],
                "operators": bool(options["operators"]),
                "by_document": options["by_document"],
                "baseline": self.baseline,
                "test": self.test,
                "correction": self.correction,
                "pairs": self.pairs,
                "alpha": self.alpha,
                "seed": self.seed,
                "fitted": list(self.fitted),
            },
            "collection": self.testbed.description(),
            "sha256": self._checksums(),
            "versions": provenance.versions(),
        }

    def to_dict(self) -> dict[str, dict[str, float]]:
        """Give the figures as plain data, for JSON.

        Returns
        -------
        dict
            `{system: {measure: value}}`. A system that was timed also has `ms/query`.
        """
        figures = {name: dict(means) for name, means in self.means.items()}
        for name, milliseconds in self.milliseconds.items():
            figures[name][TIME_COLUMN] = milliseconds
        return figures

    def _checksums(self) -> dict[str, str | None]:
        checksums = {}
        for role, paths in self.files.items():
            for name, checksum in provenance.file_checksums(paths).items():
                checksums[f"{role}: {name}"] = checksum
        checksums["topics as read"] = provenance.content_checksum(dict(self.testbed.topics))
        checksums["judgements as read"] = provenance.content_checksum(self.testbed.qrels)
        if self.folds:
            checksums["folds as used"] = provenance.content_checksum(self.folds)
        return checksums

    def plot(
        self, kind: str = "precision-recall", measure: object = None, *, ax: plots.GivenAxes = None
    ) -> "Figure":
        """Draw the results. It needs the extra `plot`.

        Parameters
        ----------
        kind
            `"precision-recall"` for the interpolated curves, `"depth"` for precision and recall at
            each k, `"differences"` for each query's gain or loss against the baseline, or
            `"sensitivity"` for the curves of that attribute.
        measure
            The measure of the differences.
        ax
            Matplotlib's axes to draw on, with one for each panel. By default a figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it, and its `savefig` writes it.
        """
        drawings = {
            "precision-recall": lambda: plots.precision_recall(self.results, ax=ax),
            "depth": lambda: plots.by_depth(self.results, ax=ax),
            "differences": lambda: plots.query_differences(
                self.results, self.baseline, self._measure(measure).name, ax=ax
            ),
            "sensitivity": lambda: plots.sensitivity(self.sensitivity, list(self.results), ax=ax),
        }
        if kind not in drawings:
            raise ParameterError.unknown("plot", kind, drawings)
        return drawings[kind]()

    def write_report(self, path: PathLike, *, sensitivity: bool = True) -> None:
        """Write one HTML file with the tables, the plots and the worst queries.

        It needs the extra `plot`.

        Parameters
        ----------
        path
            The file to write. One that exists is replaced only if it is HTML.
        sensitivity
            Whether to include that plot, which takes a dozen more runs for each parameter.
        """
        check_report(path)
        write_report(self.contents(sensitivity=sensitivity), path)

    def save(
        self, folder: PathLike, *, images: str | None = None, sensitivity: bool = True
    ) -> None:
        """Write the runs, the tables and the record into a folder.

        Parameters
        ----------
        folder
            A new or empty folder, or an earlier experiment's, whose files are replaced.
        images
            `"png"`, `"svg"` or `"pdf"`, to write the plots too. That needs the extra `plot`.
        sensitivity
            Whether the plots include that one, which takes a dozen more runs for each parameter.
        """
        check_folder(Path(folder), images)
        contents = self.contents(sensitivity=sensitivity and images is not None)
        write_folder(contents, Path(folder), images, self.files.get("runs", []))

    def contents(self, *, sensitivity: bool = False) -> Contents:
        """What a report or a folder is made from."""
        return Contents(
            comparison=self,
            runs=self.runs,
            topics=self.testbed.topics,
            qrels=self.testbed.qrels,
            document_text=self.testbed.document_text,
            query_words=partial(query_words, self.testbed),
            record=self.record,
            notices=self.notices,
            curves=self.sensitivity if sensitivity else [],
            curve_topics=min(len(self.queries), _MOST_SENSITIVITY_TOPICS),
        )


def experiment(
    index: Index | None,
    topics: object,
    qrels: object,
    systems: object = DEFAULT_SYSTEMS,
    measures: MeasureNames = None,
    *,
    baseline: str | None = None,
    test: Test = "t",
    correction: Correction = "holm",
    pairs: Pairs = "baseline",
    alpha: float = 0.05,
    seed: int = 0,
    folds: Folds = 5,
    timed: bool = False,
    vary_stages: bool = False,
    **options: Unpack[ExperimentOptions],
) -> Experiment:
    """Run several systems on the judged topics, and test their differences.

    Parameters
    ----------
    index
        The documents. It may be None if every system is a finished run or another engine.
    topics
        A path, a dict from ids to queries, or a DataFrame with the columns `qid` and `query`.
        It may be None if every system is a finished run.
    qrels
        The judgements, in any form that `evaluate` takes.
    systems
        A list of systems, or a dict of them by name. A system is a ranking, as an object or spelt
        as in `"jm:lambda=0.2+rm3"`; a run or its path; or any object with a method
        `search_many(queries, *, k)` that returns a run. A spelling such as `"dirichlet:mu=tune"`
        is cross-validated for the first measure, and what `tune` returns gives its held-out run.
    measures
        As for `evaluate`. The default is AP, nDCG@10, RR, P@10, R@100 and R@k.
    baseline
        The name of the system that the others are tested against. The default is the first.
    test
        The paired test that marks the table: `"t"`, `"randomization"` or `"wilcoxon"`.
    correction
        How p-values allow for there being several: `"holm"`, `"bonferroni"`, `"fdr"` or `"none"`.
    pairs
        `"baseline"` marks the table with + and -. `"all"` tests every pair, and marks each figure
        with the letters of the systems that it is better than.
    alpha
        The significance level.
    seed
        The seed of the randomisation test, and of the folds.
    folds
        The folds of cross-validated systems, as for `tune`.
    timed
        Whether to measure how long each system takes for a query, which searches again.
    vary_stages
        Whether the plot of sensitivity also varies the built-in stages, which is far slower.
    **options
        `k`, `relevance_level`, `exclude_own_id`, `threads`, `topic_ids`, `operators` and
        `by_document`, which `ExperimentOptions` describes.

    Returns
    -------
    Experiment
        The runs, their figures and the tests. It prints as a table.

    Examples
    --------
    >>> from ir_lm import Index, experiment
    >>> index = Index.build({"a": "spring tide", "b": "tide table", "c": "salt marsh"})
    >>> topics = {"1": "spring tide", "2": "salt"}
    >>> qrels = {"1": ["b"], "2": ["c"]}
    >>> experiment(index, topics, qrels, ["dirichlet:mu=10", "bm25"], "RR").means
    {'dirichlet:mu=10': {'RR': 0.75}, 'bm25': {'RR': 0.75}}
    """
    by_name = named_systems(systems)
    tests = SignificanceSettings(baseline, test, correction, pairs, alpha, seed)
    tests.check(list(by_name))
    with each_notice_once() as heard:
        testbed = Testbed.checked(index, topics, qrels, **options)
        chosen = measures_for(measures, testbed.options["k"])
        runner = Runner(testbed, chosen[0], folds, seed)
        result = compare(runner, by_name, chosen, tests, timed=timed)
    files = {
        "topics": _paths_among([topics]),
        "judgements": _paths_among([qrels]),
        "folds": _paths_among([folds]),
        "runs": _paths_among(by_name.values()),
    }
    return replace(result, files=files, vary_stages=vary_stages, notices=list(heard))


@dataclass(frozen=True)
class SignificanceSettings:
    """How an experiment tests its systems. `experiment` describes each setting."""

    baseline: str | None = None
    test: Test = "t"
    correction: Correction = "holm"
    pairs: Pairs = "baseline"
    alpha: float = 0.05
    seed: int = 0

    def check(self, systems: Sequence[str]) -> None:
        """Refuse a setting that is wrong, or a baseline that is none of the systems."""
        check_tests(self.test, self.correction, self.pairs)
        checked("the significance level", self.alpha, 1e-12, 0.5)
        check_seed(self.seed)
        if self.baseline is not None and self.baseline not in systems:
            raise ParameterError.unknown("baseline", self.baseline, systems)


def compare(
    runner: Runner,
    systems: Mapping[str, object],
    measures: Sequence[Measure],
    tests: SignificanceSettings,
    *,
    timed: bool,
) -> Experiment:
    """Run and evaluate the systems, with settings that have been checked."""
    runs = {}
    results = {}
    is_tuning = any(map(is_cross_validated, systems.values()))
    # Bad folds are found before any system has been run.
    folds = runner.fold_topics if is_tuning else []
    with progress.task("Running the systems", len(systems)) as advance:
        for name, system in systems.items():
            runs[name] = runner.result(system, name).run
            results[name] = runner.testbed.evaluate(runs[name], measures, name)
            advance(1)
    own = {name: system for name, system in systems.items() if isinstance(system, OWN_SYSTEMS)}
    return Experiment(
        results=results,
        measures=measures,
        **asdict(replace(tests, baseline=tests.baseline or next(iter(systems)))),
        milliseconds=runner.times(systems) if timed else {},
        fitted=[name for name, system in systems.items() if runner.is_fitted(system)],
        testbed=runner.testbed,
        runs=runs,
        models={name: runner.model(system, name) for name, system in own.items()},
        descriptions={name: runner.description(system, name) for name, system in systems.items()},
        folds=folds,
    )


def measures_for(names: MeasureNames, k: int) -> list[Measure]:
    """The named measures, or else the default ones, with no cutoff deeper than the runs."""
    top = min(k, 10)
    usual = ["AP", f"nDCG@{top}", "RR", f"P@{top}", f"R@{min(k, 100)}", f"R@{k}"]
    return parse_measures(usual if names is None else names)


def _paths_among(inputs: Iterable[object]) -> list[PathLike]:
    return [given for given in inputs if isinstance(given, str | os.PathLike)]
