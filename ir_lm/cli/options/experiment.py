"""The flags of `ir-lm experiment` that name its collection, its tests and what it writes."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from cyclopts import Group, Parameter

from ir_lm.cli.options.arguments import Flag, JsonOption, Several, is_dataset
from ir_lm.cli.options.evaluation import TableOption
from ir_lm.cli.options.topics import TopicOptions
from ir_lm.cli.output import print_figures, print_json
from ir_lm.errors import ParameterError, notices
from ir_lm.formats.io.index_names import holds_index
from ir_lm.integrations import DATASET_PREFIX

if TYPE_CHECKING:
    from ir_lm.evaluation.experiments.experiment import Experiment

FilesByRole = dict[str, list[str | PathLike[str]]]
"""The files that an experiment reads, under headings such as "topics" and "runs"."""


@Parameter(name="*", group=Group("Collection", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class CollectionOptions:
    """Where the documents, topics and judgements are."""

    dataset: str | None = None
    """A data set of ir_datasets, such as beir/scifact/test. It gives the documents, topics and
    judgements that other flags do not."""

    docs: Several = ()
    """Files, folders or archives of documents. A collection's folder, such as BEIR's or MTEB's,
    brings its topics and judgements."""

    index: Path | None = None
    """An index to use instead of --docs; with --docs, the folder to keep the new index in."""

    topics: str | None = None
    """A file of queries, or irds:NAME."""

    qrels: Annotated[str, Parameter(show_default=False)] = ""
    """A file of judgements, or irds:NAME."""

    overwrite: Flag = False
    """With --docs and --index, replace the index that is there."""

    @property
    def has_documents(self) -> bool:
        """Whether there is anything to search, as there is not when only run files are compared."""
        return bool(self.docs or self.index)

    def completed(self, *, only_runs: bool) -> Self:
        """A copy with the parts that a data set or a folder brings. None may be missing."""
        from ir_lm.formats.judgements.folders import files_by_label

        whole = self
        if self.dataset:
            dataset = DATASET_PREFIX + self.dataset.removeprefix(DATASET_PREFIX)
            whole = whole._judged_by(dataset)
            if not self.docs and self._must_build_index(only_runs=only_runs):
                whole = replace(whole, docs=(dataset,))
        if len(whole.docs) == 1 and Path(whole.docs[0]).is_dir():
            folder = whole.docs[0]
            if whole.topics is None and files_by_label("topics", Path(folder)):
                whole = replace(whole, topics=folder)
            if not whole.qrels and files_by_label("judgements", Path(folder)):
                whole = replace(whole, qrels=folder)

        if not (whole.has_documents or only_runs):
            raise ParameterError(
                "name the documents with --docs or --dataset, or an index with --index"
            )
        if not whole.qrels:
            raise ParameterError("name the --qrels file")
        if whole.has_documents and whole.topics is None:
            raise ParameterError("name the --topics file")
        return whole

    def files(self, topic_options: TopicOptions, split: str | None) -> FilesByRole:
        """The files that are read beside the documents."""
        from ir_lm.formats.judgements.folders import files_of

        files: FilesByRole = {"index": [], "topics": [], "judgements": []}
        if self.index and not self.docs:
            files["index"].extend(sorted(self.index.glob("*")))
        if self.topics:
            files["topics"] = topic_options.files(self.topics)
        if not is_dataset(self.qrels):
            files["judgements"] = files_of("judgements", self.qrels, split)
        return files

    def _judged_by(self, source: str) -> Self:
        """A copy that takes from the source whichever of topics and judgements no flag names."""
        return replace(self, topics=self.topics or source, qrels=self.qrels or source)

    def _must_build_index(self, *, only_runs: bool) -> bool:
        if self.index is None:
            return not only_runs
        return self.overwrite or not holds_index(self.index)


@Parameter(name="*", group="Significance")
@dataclass(frozen=True, kw_only=True)
class SignificanceOptions:
    """How systems are tested against one another."""

    baseline: str | None = None
    """The system that the others are tested against. By default, the first."""

    test: Literal["t", "randomization", "wilcoxon"] = "t"
    """Which paired test marks the figures."""

    correction: Literal["holm", "bonferroni", "fdr", "none"] = "holm"
    """How p-values allow for there being several; fdr is Benjamini and Hochberg's method."""

    pairs: Literal["baseline", "all"] = "baseline"
    """Test each system against the baseline, or all against all. With all, each figure gets the
    letters of the systems that it is better than."""

    significance: float = 0.05
    """The level of the tests; intervals have one minus this confidence."""

    seed: int = 0
    """Of the randomisation test."""


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """What is printed, and which files are written."""

    as_json: JsonOption = False
    style: TableOption = "text"

    per_query: Flag = False
    """Print every query's values."""

    time: Flag = False
    """Add the milliseconds that a query took to the table."""

    report: Path | None = None
    """Write one self-contained HTML file with the tables, the plots and the worst queries."""

    output: Path | None = None
    """A folder for the run files, the tables in every format, and the record of settings,
    versions and checksums."""

    plots: Literal["png", "svg", "pdf"] | None = None
    """Add the plots to the --output folder, in this format."""

    no_sensitivity: Flag = False
    """Leave out the plot of sensitivity, which takes a dozen more runs for each parameter."""

    def check(self, inputs: FilesByRole) -> None:
        """Refuse, before any work is done, an output that cannot be written or that is an input."""
        from ir_lm.evaluation.reports.folder import check_folder
        from ir_lm.evaluation.reports.report import check_report

        if self.plots and not self.output:
            raise ParameterError("--plots needs --output, the folder to put them in")
        if self.output:
            check_folder(self.output, self.plots)
        if self.report:
            paths = [path for role_paths in inputs.values() for path in role_paths]
            check_report(self.report, paths, self.output)

    def write(self, result: "Experiment") -> None:
        """Print the figures, and write the files that were asked for."""
        self._print(result)
        if self.output:
            result.save(self.output, images=self.plots, sensitivity=not self.no_sensitivity)
            notices.info("wrote %s", self.output)
        if self.report:
            result.write_report(self.report, sensitivity=not self.no_sensitivity)
            notices.info("wrote %s", self.report)

    def _print(self, result: "Experiment") -> None:
        if self.as_json and self.per_query:
            print_json({name: figures.per_query for name, figures in result.results.items()})
        elif self.as_json:
            print_json(result.means)
        elif self.per_query:
            print_figures(result.query_table(), self.style)
        else:
            print_figures(result.table(), self.style)
            # A CSV file can hold only one table.
            if self.style != "csv":
                print()
                details = result.pair_table() if result.letters else result.comparison_table()
                print_figures(details, self.style)
