"""Running several systems on one collection, and comparing them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from ir_lm import progress
from ir_lm.errors import ParameterError
from ir_lm.evaluation.experiments import provenance
from ir_lm.evaluation.experiments.query_words import query_words
from ir_lm.evaluation.experiments.sweeps import sensitivity_curves
from ir_lm.evaluation.experiments.systems import DEFAULT_SYSTEMS, OWN_SYSTEMS, named_systems
from ir_lm.evaluation.experiments.testbed import ExperimentOptions, Testbed, each_notice_once
from ir_lm.evaluation.measures.names import MeasureNames, parse_measures
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.reports.contents import Contents
from ir_lm.evaluation.reports.folder import check_folder, write_folder
from ir_lm.evaluation.reports.plots import Curve
from ir_lm.evaluation.reports.report import check_report, write_report
from ir_lm.evaluation.statistics.comparison import Comparison, Pairs, check_tests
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
    files: dict[str, list[PathLike]] = field(default_factory=dict)
    """The input files by role, whose checksums go into the record."""
    notes: dict[str, object] = field(default_factory=dict)
    """Anything else for the record, such as the command."""

    @cached_property
    def sensitivity(self) -> list[Curve]:
        """The first measure as one parameter at a time varies. It searches again for each value.

        The parameters are μ and λ of the models without stages, and each one for which a model or
        stage of your own declares a grid.
        """
        with each_notice_once():
            testbed = self.testbed.sampled(_MOST_SENSITIVITY_TOPICS)
            return sensitivity_curves(testbed, self.models, self.measures[0])

    @cached_property
    def record(self) -> dict[str, Any]:
        """The settings, versions and checksums that it takes to repeat the experiment."""
        options = self.testbed.options
        return self.notes | {
            "systems": {name: str(self.models.get(name, "outside run")) for name in self.results},
            "settings": {
                "measures": [measure.name for measure in self.measures],
                "k": options["k"],
                "relevance_level": options["relevance_level"],
                "exclude_own_id": options["exclude_own_id"],
                "operators": bool(options["operators"]),
                "baseline": self.baseline,
                "test": self.test,
                "correction": self.correction,
                "pairs": self.pairs,
                "alpha": self.alpha,
                "seed": self.seed,
            },
            "collection": self.testbed.description(),
            "sha256": self._checksums(),
            "versions": provenance.versions(),
        }

    def _checksums(self) -> dict[str, str | None]:
        checksums = {}
        for role, paths in self.files.items():
            for name, checksum in provenance.file_checksums(paths).items():
                checksums[f"{role}: {name}"] = checksum
        checksums["topics as read"] = provenance.content_checksum(dict(self.testbed.topics))
        checksums["judgements as read"] = provenance.content_checksum(self.testbed.qrels)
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
        write_report(self._contents(sensitivity), path)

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
        contents = self._contents(sensitivity and images is not None)
        write_folder(contents, Path(folder), images, self.files.get("runs", []))

    def _contents(self, with_sensitivity: bool) -> Contents:
        return Contents(
            comparison=self,
            runs=self.runs,
            topics=self.testbed.topics,
            qrels=self.testbed.qrels,
            document_text=self.testbed.document_text,
            query_words=partial(query_words, self.testbed),
            record=self.record,
            curves=self.sensitivity if with_sensitivity else [],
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
        `search_many(queries, *, k)` that returns a run.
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
        The seed of the randomisation test.
    **options
        `k`, `relevance_level`, `exclude_own_id`, `threads`, `topic_ids` and `operators`, which
        `ExperimentOptions` describes.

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
    baseline = check_comparison(list(by_name), baseline, test, alpha, seed, correction, pairs)
    runs: dict[str, Mapping[str, RankedIds]] = {}
    models = {}
    results = {}
    with each_notice_once(), progress.task("Running the systems", len(by_name)) as advance:
        testbed = Testbed.checked(index, topics, qrels, **options)
        if measures is None:
            measures = _usual_measures(testbed.options["k"])
        parsed_measures = parse_measures(measures)
        for name, system in by_name.items():
            if isinstance(system, OWN_SYSTEMS):
                run = testbed.search(system)
                runs[name] = run
                models[name] = cast(Ranking, run.model)
            else:
                runs[name] = testbed.outside_run(system, name)
            results[name] = testbed.evaluate(runs[name], parsed_measures, name)
            advance(1)
    return Experiment(
        results=results,
        measures=parsed_measures,
        baseline=baseline,
        test=test,
        correction=correction,
        pairs=pairs,
        alpha=alpha,
        seed=seed,
        testbed=testbed,
        runs=runs,
        models=models,
        files={
            "topics": _paths_among([topics]),
            "judgements": _paths_among([qrels]),
            "runs": _paths_among(by_name.values()),
        },
    )


def check_comparison(
    names: Sequence[str],
    baseline: str | None,
    test: Test,
    alpha: float,
    seed: int,
    correction: Correction,
    pairs: Pairs,
) -> str:
    """The baseline's name, once the settings of the tests are known to be good."""
    check_tests(test, correction, pairs)
    checked("the significance level", alpha, 1e-12, 0.5)
    check_seed(seed)
    if baseline is None:
        return names[0]
    if baseline not in names:
        raise ParameterError.unknown("baseline", baseline, names)
    return baseline


def _usual_measures(k: int) -> list[str]:
    """The default measures, with no cutoff deeper than the runs."""
    top = min(k, 10)
    return ["AP", f"nDCG@{top}", "RR", f"P@{top}", f"R@{min(k, 100)}", f"R@{k}"]


def _paths_among(inputs: Iterable[object]) -> list[PathLike]:
    return [given for given in inputs if isinstance(given, str | os.PathLike)]
