"""`ir-lm experiment`: from a collection's files to a comparison of systems."""

import shlex
import sys
from collections.abc import Container
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from cyclopts import Parameter

from ir_lm.cli.options.arguments import DEPTH, Flag, Repeated
from ir_lm.cli.options.build import AnalysisOptions, WritingOptions
from ir_lm.cli.options.documents import ReadingOptions
from ir_lm.cli.options.experiment import (
    CollectionOptions,
    OutputOptions,
    Several,
    SignificanceOptions,
)
from ir_lm.cli.options.figures import MeasuresOption
from ir_lm.cli.options.ranking import OperatorsOption, ParameterOptions
from ir_lm.cli.options.topics import JudgementOptions, TopicChoices
from ir_lm.errors import ParameterError, notices

_WHOOSH = "whoosh"


def experiment(
    *,
    collection: CollectionOptions = CollectionOptions(),
    model: Several = (),
    preset: Repeated = (),
    run: Several = (),
    measures: Annotated[MeasuresOption, Parameter(consume_multiple=True)] = None,
    k: Annotated[int, DEPTH] = 1000,
    exclude_own_id: Flag = False,
    operators: OperatorsOption = None,
    parameters: ParameterOptions = ParameterOptions(),
    tests: SignificanceOptions = SignificanceOptions(),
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
    """
    from ir_lm.evaluation.experiments import experiment
    from ir_lm.evaluation.experiments.systems import DEFAULT_SYSTEMS
    from ir_lm.evaluation.experiments.testbed import Testbed, each_notice_once
    from ir_lm.evaluation.measures.names import parse_measures
    from ir_lm.formats.judgements.runs import read_run
    from ir_lm.index import Index
    from ir_lm.ranking.operators.detection import check_plain

    collection = collection.completed(only_runs=bool(run) and not (model or preset))
    docs, index, topics = collection.docs, collection.index, collection.topics
    if not docs and analysis != AnalysisOptions():
        raise ParameterError("an index keeps the analysis that it was built with; give --docs")

    usual = DEFAULT_SYSTEMS if collection.has_documents else ()
    systems = _models([*(model or usual), *preset], parameters)
    if _WHOOSH in systems and operators:
        raise ParameterError("whoosh reads topics as plain words, so it cannot have --operators")
    if _WHOOSH in systems:
        from ir_lm.integrations.whoosh import WhooshBaseline
    run_files = _run_files(run, taken=systems)
    tested = (tests.baseline, tests.test, tests.significance, tests.seed)
    experiment.check_comparison([*systems, *run_files], *tested)
    chosen = parse_measures(measures) if measures else None
    documents = reading.documents(docs) if docs else None
    files: dict[str, list[Any]] = {
        "documents": documents.files if documents else [],
        **collection.files(judgements.split),
        "runs": list(run),
    }
    outputs.check([path for paths in files.values() for path in paths])
    queries = topic_choices.read(topics, reading.encoding) if topics else None
    judged = judgements.read(collection.qrels, reading.encoding)
    systems |= {name: read_run(path) for name, path in run_files.items()}
    settings: dict[str, Any] = {
        "k": k,
        "relevance_level": judgements.relevance_level,
        "exclude_own_id": exclude_own_id,
        "operators": operators,
        "threads": writing.threads,
        "topic_ids": topic_choices.topic_ids,
    }

    with each_notice_once(), ExitStack() as stack:
        # Whatever is wrong with the small files is found before the long work of indexing.
        testbed = Testbed.checked(None, queries, judged, **settings)
        if operators is None and collection.has_documents:
            check_plain(testbed.topics.items())
        opened = Index.open(index) if index and not documents else None
        if documents:
            folder = index or stack.enter_context(
                TemporaryDirectory(prefix="ir-lm-", ignore_cleanup_errors=True)
            )
            keywords = analysis.as_keywords(documents) | writing.as_keywords()
            opened = Index.build(documents, folder, overwrite=collection.overwrite, **keywords)
        if opened is not None and _WHOOSH in systems:
            baseline = WhooshBaseline(opened.documents(), opened.info()["language"])
            systems[_WHOOSH] = stack.enter_context(closing(baseline))
        result = experiment.experiment(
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
        outputs.write(result)


def _models(names: list[str], parameters: ParameterOptions) -> dict[str, Any]:
    """Whoosh keeps its place in the order, but can be made only once there is an index."""
    from ir_lm.evaluation.experiments.systems import parse_models

    ours = parse_models([name for name in names if name != _WHOOSH], parameters.parameters())
    return {name: ours.get(name) for name in names}


def _run_files(paths: tuple[str, ...], taken: Container[str]) -> dict[str, Path]:
    from ir_lm.evaluation.experiments.systems import named_systems

    named = named_systems([Path(path) for path in paths]) if paths else {}
    return {f"{name} (run)" if name in taken else name: path for name, path in named.items()}
