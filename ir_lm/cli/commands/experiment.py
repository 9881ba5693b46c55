"""`ir-lm experiment`: from a collection's files to a comparison of systems."""

from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from ir_lm.cli.command_line import command_line, was_typed
from ir_lm.cli.options.arguments import DEPTH, Flag, Repeated, Several, VectorsOption, expanded
from ir_lm.cli.options.build import AddOptions, AnalysisOptions
from ir_lm.cli.options.documents import ReadingOptions
from ir_lm.cli.options.evaluation import (
    ByDocumentOption,
    FoldsOption,
    JudgementOptions,
    MeasuresOption,
    RunOptions,
)
from ir_lm.cli.options.experiment import (
    CollectionOptions,
    OutputOptions,
    SignificanceOptions,
    StudyOptions,
)
from ir_lm.cli.options.ranking import OperatorsOption, ParameterOptions, find_classes_here
from ir_lm.cli.options.topics import TopicOptions
from ir_lm.errors import ParameterError
from ir_lm.inputs.collection import FilesByRole, without_own_files
from ir_lm.options import option
from ir_lm.storage.build_options import BuildKeywords

if TYPE_CHECKING:
    from ir_lm.evaluation.experiments.experiment import Experiment
    from ir_lm.evaluation.experiments.testbed import ExperimentOptions
    from ir_lm.formats.documents.source import DocumentSource
    from ir_lm.index import Index

_WHOOSH = "whoosh"


def experiment(
    *,
    collection: CollectionOptions = CollectionOptions(),
    study: StudyOptions = StudyOptions(),
    model: Several = (),
    preset: Repeated = (),
    run: Several = (),
    measures: Annotated[MeasuresOption, Parameter(consume_multiple=True)] = None,
    folds: FoldsOption = 5,
    k: Annotated[int, DEPTH] = 1000,
    exclude_own_id: Flag = False,
    vectors: VectorsOption = None,
    operators: OperatorsOption = None,
    by_document: ByDocumentOption = True,
    parameters: ParameterOptions = ParameterOptions(),
    tests: SignificanceOptions = SignificanceOptions(),
    outputs: OutputOptions = OutputOptions(),
    topic_options: TopicOptions = TopicOptions(),
    judgements: JudgementOptions = JudgementOptions(),
    run_options: RunOptions = RunOptions(),
    analysis: AnalysisOptions = AnalysisOptions(),
    writing: AddOptions = AddOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Index a test collection or several, run several models, and compare them.

    Parameters
    ----------
    model
        A system to run, such as jm, dirichlet:mu=500 or auto+rm3; `ir-lm models` lists the models
        and stages. Repeat it for more. By default, dirichlet, jm, auto and bm25. A flag such as
        --mu goes to every model that has it. With mu=tune, or tune for any other value, the system
        is cross-validated. whoosh is that library's own BM25F, as a baseline.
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
    from ir_lm.evaluation.experiments.notices import announce, each_notice_once
    from ir_lm.evaluation.experiments.systems import DEFAULT_SYSTEMS
    from ir_lm.evaluation.experiments.testbed import Testbed
    from ir_lm.evaluation.measures.names import parse_measures
    from ir_lm.ranking.operators.detection import check_plain

    if study.study:
        groups = (parameters, topic_options, judgements, run_options, analysis, reading)
        flags = {"model": model, "preset": preset, "run": run, "exclude_own_id": exclude_own_id}
        flags |= {"k": k != 1000, "folds": folds != 5, "vectors": vectors}
        flags |= {"operators": operators is not None, "by_document": not by_document}
        if outputs.vary_stages:
            raise ParameterError("a study has no plot of sensitivity, so drop --vary-stages")
        _refuse_with_study(flags, [collection, *groups])
        settings = tests.given() | {"measures": measures, "cache": study.cache}
        settings |= _given(writing.as_keywords(), AddOptions().as_keywords())
        _run_study(study.study, settings, outputs, overwrite=collection.overwrite)
        return
    if study.cache:
        raise ParameterError("--cache is for --study; --index keeps one collection's index")

    run = expanded(run)
    collection = replace(collection, docs=expanded(collection.docs))
    # Whatever is wrong with the flags is found first, before any file is read.
    collection = collection.completed(only_runs=bool(run) and not (model or preset))
    if not collection.docs and analysis != AnalysisOptions():
        raise ParameterError("an index keeps the analysis that it was built with; give --docs")
    default_models = DEFAULT_SYSTEMS if collection.has_documents else ()
    systems = _named_rankings([*(model or default_models), *preset], parameters)
    if _WHOOSH in systems:
        if operators:
            raise ParameterError(
                "whoosh reads topics as plain words, so it cannot have --operators"
            )
        from ir_lm.integrations.whoosh import WhooshBaseline
    run_files = _named_run_files(run, taken=systems)
    experiment.SignificanceSettings(**tests.given()).check([*systems, *run_files])
    chosen_measures = parse_measures(measures) if measures else None
    topic_options = topic_options.for_split(collection.topics or "", judgements.split)
    files: FilesByRole = {**collection.files(topic_options, judgements.split), "runs": list(run)}
    files["folds"] = [folds] if isinstance(folds, str) else []
    files["vectors"] = [vectors] if vectors else []
    documents = None
    if collection.docs:
        documents = without_own_files(reading.documents(collection.docs), files, outputs.report)
    files = {"documents": list(documents.files) if documents else [], **files}
    outputs.check(files)

    options: ExperimentOptions = {
        "k": k,
        "relevance_level": judgements.relevance_level,
        "exclude_own_id": exclude_own_id,
        "vectors": vectors,
        "operators": operators,
        "by_document": by_document,
        "threads": writing.threads,
        "topic_ids": topic_options.topic_ids,
    }
    with each_notice_once() as heard, ExitStack() as stack:
        # Whatever is wrong with the small files is found before the long work of indexing.
        topics = collection.topics
        queries = topic_options.read(topics, reading.text_encoding) if topics else None
        judged = judgements.read(collection.qrels, reading.text_encoding)
        systems.update(zip(run_files, run_options.read(list(run_files.values())), strict=True))
        testbed = Testbed.checked(None, queries, judged, **options)
        if operators is None and collection.has_documents:
            check_plain(testbed.topics.items())

        keywords: BuildKeywords = {**analysis.as_keywords(documents), **writing.as_keywords()}
        index = _build_or_open(collection, documents, keywords, stack)
        if index is not None and _WHOOSH in systems:
            whoosh = WhooshBaseline(
                index.documents(by_document=by_document), index.info()["language"]
            )
            systems[_WHOOSH] = stack.enter_context(closing(whoosh))
        result = experiment.experiment(
            index,
            queries,
            judged,
            systems,
            chosen_measures,
            folds=folds,
            timed=outputs.time,
            vary_stages=outputs.vary_stages,
            **tests.given(),
            **options,
        )
        for name, description in result.descriptions.items():
            if name not in (*run_files, _WHOOSH):
                announce(f"{name}: {description}")
        read_by = asdict(topic_options) | asdict(judgements) | asdict(run_options)
        read_by |= asdict(reading) | asdict(analysis)
        _record_inputs(result, files, read_by)
        # The plots run more searches, so a temporary index must still be there.
        outputs.write(replace(result, notices=list(heard)))


def _refuse_with_study(flags: Mapping[str, object], groups: Iterable[Any]) -> None:
    """Refuse any flag that describes a collection or a system, since the study file does that."""
    given = [name for name, is_changed in flags.items() if is_changed or was_typed(name)]
    for group in groups:
        given += _given(asdict(group), asdict(type(group)()))
    if refused := [name for name in given if name != "overwrite"]:
        raise ParameterError(
            f"{option(refused[0])} does not go with --study, whose file describes the collections"
            " and the systems"
        )


def _given(values: Mapping[str, object], defaults: Mapping[str, object]) -> dict[str, object]:
    """The values of the flags that the user gave."""
    return {
        name: value for name, value in values.items() if value != defaults[name] or was_typed(name)
    }


def _run_study(
    path: Path, settings: Mapping[str, object], outputs: OutputOptions, *, overwrite: bool
) -> None:
    from ir_lm.studies.conduct import check_collections, conduct
    from ir_lm.studies.plan import read_plan

    given = {name: value for name, value in settings.items() if value is not None}
    plan = read_plan(path, given | {"timed": True} if outputs.time else given)
    collections = check_collections(plan, outputs.report)
    for collection in collections:
        outputs.check(collection.files)
    result = conduct(plan, collections, overwrite=overwrite)
    result.notes["command"] = command_line()
    outputs.write_study(result)


def _named_rankings(names: Sequence[str], parameters: ParameterOptions) -> dict[str, object]:
    """The ranking that each name spells.

    Whoosh holds its place in the order with None, since it can be made only once there is an index.
    """
    from ir_lm.evaluation.experiments.systems import parse_models

    find_classes_here()
    rankings = parse_models([name for name in names if name != _WHOOSH], parameters.parameters())
    return {name: rankings.get(name) for name in names}


def _named_run_files(paths: Sequence[str], taken: Container[str]) -> dict[str, Path]:
    """The run files under the names that tables give them, which differ from those `taken`."""
    from ir_lm.evaluation.experiments.systems import named_systems

    if not paths:
        return {}
    named = named_systems([Path(path) for path in paths])
    return {f"{name} (run)" if name in taken else name: path for name, path in named.items()}


def _build_or_open(
    collection: CollectionOptions,
    documents: "DocumentSource | None",
    keywords: BuildKeywords,
    stack: ExitStack,
) -> "Index | None":
    """The index to search, if any. One that is not to be kept lasts until the stack is closed."""
    from ir_lm.index import Index

    if documents is None:
        return Index.open(collection.index) if collection.index else None
    folder = collection.index
    if folder is None:
        temporary = TemporaryDirectory(prefix="ir-lm-", ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(temporary))
    keywords = keywords | {"overwrite": collection.overwrite}
    return Index.build(documents, folder, **keywords)


def _record_inputs(result: "Experiment", files: FilesByRole, flags: dict[str, object]) -> None:
    """Note what someone would need in order to repeat the experiment."""
    result.files.update(files)
    result.notes["command"] = command_line()
    result.notes["reading"] = {name: value for name, value in flags.items() if value}
