"""`ir-lm experiment`: from a collection's files to a comparison of systems."""

import shlex
import sys
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from ir_lm.cli.analysis_options import AnalysisOptions, WritingOptions
from ir_lm.cli.datasets import is_dataset
from ir_lm.cli.output import print_json
from ir_lm.cli.ranking_options import Flag, ParameterOptions, Repeated
from ir_lm.cli.reading_options import ReadingOptions
from ir_lm.cli.tables import FormatOption, JsonOption, MeasuresOption, show
from ir_lm.cli.topic_options import JudgementOptions, TopicChoices
from ir_lm.errors import ParameterError, notices
from ir_lm.integrations import DATASET_PREFIX

if TYPE_CHECKING:
    from ir_lm.evaluation.experiments import Experiment

_WHOOSH = "whoosh"

Several = Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)]


@Parameter(name="*", group="Significance")
@dataclass(frozen=True, kw_only=True)
class TestOptions:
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
        from ir_lm.evaluation.report import check_folder, check_report

        if self.plots and not self.output:
            raise ParameterError("--plots needs --output, the folder to put them in")
        if self.output:
            check_folder(self.output, self.plots)
        if self.report:
            check_report(self.report, inputs, self.output)

    def give(self, result: "Experiment") -> None:
        if self.as_json and self.per_query:
            print_json({name: each.per_query for name, each in result.results.items()})
        elif self.as_json:
            print_json(result.means)
        else:
            show(result.query_table() if self.per_query else result.table(), self.style)
            if self.style != "csv" and not self.per_query:
                print()
                show(result.comparison_table(), self.style)
        if self.output:
            result.save(self.output, images=self.plots, sensitivity=not self.no_sensitivity)
            notices.info(f"wrote {self.output}")
        if self.report:
            result.write_report(self.report, sensitivity=not self.no_sensitivity)
            notices.info(f"wrote {self.report}")


def experiment(
    *,
    dataset: str | None = None,
    docs: Several = (),
    index: Path | None = None,
    topics: str | None = None,
    qrels: str | None = None,
    model: Several = (),
    preset: Repeated = (),
    run: Several = (),
    measures: Annotated[MeasuresOption, Parameter(consume_multiple=True)] = None,
    k: Annotated[int, Parameter(name="-k")] = 1000,
    exclude_own_id: Flag = False,
    overwrite: Flag = False,
    parameters: ParameterOptions = ParameterOptions(),
    tests: TestOptions = TestOptions(),
    outputs: OutputOptions = OutputOptions(),
    topic_choices: TopicChoices = TopicChoices(),
    judgements: JudgementOptions = JudgementOptions(),
    analysis: AnalysisOptions = AnalysisOptions(),
    writing: WritingOptions = WritingOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Index a test collection, run several models, and compare them.

    Parameters
    ----------
    dataset
        A data set of ir_datasets, such as beir/scifact/test. It gives the documents, topics and
        judgements that other flags do not.
    docs
        Files, folders or archives of documents. A BEIR folder brings its topics and judgements.
    index
        An index to use instead of --docs; with --docs, the folder to keep the new index in.
    topics
        A file of queries, or irds:NAME.
    qrels
        A file of judgements, or irds:NAME.
    model
        A system to run, such as jm, dirichlet:mu=500 or auto+rm3. Repeat it for more. By default,
        dirichlet, jm, auto and bm25. A flag such as --mu goes to every model that has it.
        whoosh is that library's own BM25F, as a baseline.
    preset
        A preset to run as one more system.
    run
        A finished run file to compare as one more system.
    k
        How many results for each query.
    exclude_own_id
        Leave the document with a query's own id out of its results.
    overwrite
        With --docs and --index, replace the index that is there.
    """
    from ir_lm.evaluation import experiments
    from ir_lm.evaluation.measures import parse_measures
    from ir_lm.evaluation.systems import DEFAULT_SYSTEMS, named_systems, parse_models
    from ir_lm.evaluation.testbed import Testbed, each_notice_once
    from ir_lm.formats.index_names import holds_index
    from ir_lm.formats.qrels import qrels_file
    from ir_lm.formats.runs import read_run
    from ir_lm.formats.topics import topics_file
    from ir_lm.index import Index

    if dataset:
        named = DATASET_PREFIX + dataset.removeprefix(DATASET_PREFIX)
        topics, qrels = topics or named, qrels or named
        is_indexed = index and holds_index(index) and not overwrite
        only_runs = run and not (model or preset or index)
        docs = docs or (() if is_indexed or only_runs else (named,))
    has_index = bool(docs or index)
    if len(docs) == 1 and (Path(docs[0]) / "queries.jsonl").is_file():
        topics, qrels = topics or docs[0], qrels or docs[0]
    if not has_index and (model or preset or not run):
        raise ParameterError(
            "name the documents with --docs or --dataset, or an index with --index"
        )
    if qrels is None or (has_index and topics is None):
        raise ParameterError(f"name the {'--qrels' if qrels is None else '--topics'} file")
    if not docs and analysis != AnalysisOptions():
        raise ParameterError("an index keeps the analysis that it was built with; give --docs")

    names = [*(model or (DEFAULT_SYSTEMS if has_index else ())), *preset]
    ours = parse_models([name for name in names if name != _WHOOSH], parameters.parameters())
    systems: dict[str, Any] = {name: ours.get(name) for name in names}
    if _WHOOSH in systems:
        from ir_lm.integrations.whoosh import WhooshBaseline
    run_files = named_systems([Path(path) for path in run]) if run else {}
    run_files = {f"{name} (run)" if name in systems else name: it for name, it in run_files.items()}
    tested = (tests.baseline, tests.test, tests.significance, tests.seed)
    experiments.check_comparison([*systems, *run_files], *tested)
    chosen = parse_measures(measures) if measures else None
    documents = reading.documents(docs) if docs else None
    files: dict[str, list[Any]] = {
        "documents": documents.files if documents else [],
        "index": sorted(index.glob("*")) if index and not docs else [],
        "topics": [topics_file(topics)] if topics and not is_dataset(topics) else [],
        "judgements": [] if is_dataset(qrels) else [qrels_file(qrels, judgements.split)],
        "runs": list(run),
    }
    outputs.check([path for paths in files.values() for path in paths])
    queries = topic_choices.read(topics, reading.encoding) if topics else None
    judged = judgements.read(qrels, reading.encoding)
    systems |= {name: read_run(path) for name, path in run_files.items()}
    settings: dict[str, Any] = {
        "k": k,
        "relevance_level": judgements.relevance_level,
        "exclude_own_id": exclude_own_id,
        "threads": writing.threads,
        "topic_ids": topic_choices.topic_ids,
    }

    with each_notice_once(), ExitStack() as stack:
        # Whatever is wrong with the small files is found before the long work of indexing.
        Testbed.checked(None, queries, judged, **settings)
        opened = Index.open(index) if index and not documents else None
        if documents:
            folder = index or stack.enter_context(
                TemporaryDirectory(prefix="ir-lm-", ignore_cleanup_errors=True)
            )
            keywords = analysis.as_keywords(documents) | writing.as_keywords()
            opened = Index.build(documents, folder, overwrite=overwrite, **keywords)
        if opened is not None and _WHOOSH in systems:
            baseline = WhooshBaseline(opened.documents(), opened.info()["language"])
            systems[_WHOOSH] = stack.enter_context(closing(baseline))
        result = experiments.experiment(
            opened,
            queries,
            judged,
            systems,
            chosen,
            baseline=tests.baseline,
            test=tests.test,
            alpha=tests.significance,
            seed=tests.seed,
            **settings,
        )
        for name, resolved in result.models.items():
            notices.info(f"{name}: {resolved}")
        result.files.update(files)
        if sys.argv[1:2] == ["experiment"]:
            result.notes["command"] = shlex.join(["ir-lm", *sys.argv[1:]])
        options = asdict(topic_choices) | asdict(judgements) | asdict(reading) | asdict(analysis)
        result.notes["reading"] = {name: value for name, value in options.items() if value}
        outputs.give(result)
