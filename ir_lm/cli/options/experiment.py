"""The flags of `ir-lm experiment` that name its collection, its tests and what it writes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from cyclopts import Group, Parameter

from ir_lm.cli.options.arguments import Flag, JsonOption, Repeated
from ir_lm.cli.options.datasets import is_dataset
from ir_lm.cli.options.figures import FormatOption, print_figures
from ir_lm.cli.output import print_json
from ir_lm.errors import ParameterError, notices
from ir_lm.formats.io.index_names import holds_index
from ir_lm.integrations import DATASET_PREFIX

if TYPE_CHECKING:
    from ir_lm.evaluation.experiments.experiment import Experiment

Several = Annotated[Repeated, Parameter(consume_multiple=True)]


@Parameter(name="*", group=Group("Collection", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class CollectionOptions:
    dataset: str | None = None
    """A data set of ir_datasets, such as beir/scifact/test. It gives the documents, topics and
    judgements that other flags do not."""
    docs: Several = ()
    """Files, folders or archives of documents. A BEIR folder brings its topics and judgements."""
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
        return bool(self.docs or self.index)

    def completed(self, *, only_runs: bool) -> Self:
        """With the parts that a data set or a BEIR folder brings. Refuses if any is missing."""
        docs, topics, qrels = self.docs, self.topics, self.qrels
        if self.dataset:
            named = DATASET_PREFIX + self.dataset.removeprefix(DATASET_PREFIX)
            topics, qrels = topics or named, qrels or named
            is_indexed = self.index and holds_index(self.index) and not self.overwrite
            docs = docs or (() if is_indexed or (only_runs and not self.index) else (named,))
        if len(docs) == 1 and (Path(docs[0]) / "queries.jsonl").is_file():
            topics, qrels = topics or docs[0], qrels or docs[0]
        whole = replace(self, docs=docs, topics=topics, qrels=qrels)
        if not (whole.has_documents or only_runs):
            raise ParameterError(
                "name the documents with --docs or --dataset, or an index with --index"
            )
        if not qrels or (whole.has_documents and topics is None):
            raise ParameterError(f"name the {'--topics' if qrels else '--qrels'} file")
        return whole

    def files(self, split: str | None) -> dict[str, list[Any]]:
        """What is read beside the documents, by role."""
        from ir_lm.formats.judgements.qrels import qrels_file
        from ir_lm.formats.judgements.topics import topics_file

        topics, qrels = self.topics, self.qrels
        return {
            "index": sorted(self.index.glob("*")) if self.index and not self.docs else [],
            "topics": [topics_file(topics)] if topics and not is_dataset(topics) else [],
            "judgements": [] if is_dataset(qrels) else [qrels_file(qrels, split)],
        }


@Parameter(name="*", group="Significance")
@dataclass(frozen=True, kw_only=True)
class SignificanceOptions:
    baseline: str | None = None
    """The system that the others are tested against. By default, the first."""

    test: Literal["t", "randomization"] = "t"
    """Which paired test marks the figures. Both p-values are shown for the first measure."""

    significance: float = 0.05
    """The level of the tests; intervals have one minus this confidence."""

    seed: int = 0
    """Of the randomisation test."""


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    as_json: JsonOption = False
    style: FormatOption = "text"

    per_query: Flag = False
    """Print every query's values."""

    report: Path | None = None
    """Write one self-contained HTML file with the tables, the plots and the worst queries."""

    output: Path | None = None
    """A folder for the run files, the tables in every format, and the record of settings,
    versions and checksums."""

    plots: Literal["png", "svg", "pdf"] | None = None
    """Add the plots to the --output folder, in this format."""

    no_sensitivity: Flag = False
    """Leave out the plot of sensitivity to smoothing, which takes a dozen more runs a parameter."""

    def check(self, inputs: list[Any]) -> None:
        from ir_lm.evaluation.reports.report import check_folder, check_report

        if self.plots and not self.output:
            raise ParameterError("--plots needs --output, the folder to put them in")
        if self.output:
            check_folder(self.output, self.plots)
        if self.report:
            check_report(self.report, inputs, self.output)

    def write(self, result: "Experiment") -> None:
        if self.as_json and self.per_query:
            print_json({name: each.per_query for name, each in result.results.items()})
        elif self.as_json:
            print_json(result.means)
        else:
            print_figures(result.query_table() if self.per_query else result.table(), self.style)
            if self.style != "csv" and not self.per_query:
                print()
                print_figures(result.comparison_table(), self.style)
        if self.output:
            result.save(self.output, images=self.plots, sensitivity=not self.no_sensitivity)
            notices.info(f"wrote {self.output}")
        if self.report:
            result.write_report(self.report, sensitivity=not self.no_sensitivity)
            notices.info(f"wrote {self.report}")
