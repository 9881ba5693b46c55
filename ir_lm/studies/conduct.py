"""Carrying out a study: first a check of every collection, and then an experiment on each."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import msgspec

from ir_lm import progress
from ir_lm.errors import ParameterError, notices
from ir_lm.evaluation.experiments import provenance
from ir_lm.evaluation.experiments.experiment import Experiment, compare
from ir_lm.evaluation.experiments.folds import split_topics
from ir_lm.evaluation.experiments.notices import each_notice_once, filtering_notices
from ir_lm.evaluation.experiments.testbed import ExperimentOptions, Testbed, with_defaults
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.source import DocumentSource
from ir_lm.formats.io.sources import PathLike
from ir_lm.index import Index
from ir_lm.inputs.collection import CollectionInput, FilesByRole, without_own_files
from ir_lm.inputs.judgements import JudgementInput, RunInput
from ir_lm.inputs.sources import documents_of
from ir_lm.inputs.topics import TopicInput
from ir_lm.ranking.operators.detection import check_plain
from ir_lm.ranking.spelling import also_import_from
from ir_lm.storage.build_options import BuildKeywords, BuildOptions
from ir_lm.studies.cache import CachingRunner, StudyCache
from ir_lm.studies.keys import blaming, picked
from ir_lm.studies.plan import Plan, read_plan
from ir_lm.studies.results import Study
from ir_lm.studies.system_entries import SystemMaker, WhooshSystem

_USUAL_FOLDS = 5
_NOT_OF_THE_INDEX = ("threads", "memory", "encoding")
"""The options of reading and building that an index which is given does not contradict."""


def study(
    source: PathLike | Mapping[str, Any], *, overwrite: bool = False, **settings: Any
) -> Study:
    """Run the same systems on several collections, and reuse whatever was done before.

    Parameters
    ----------
    source
        The path of a study file, or a dict of the same shape. In a dict, a system may be anything
        that `experiment` takes. A study can name a class to import, so run only those you trust.
    overwrite
        Whether to make every index and run afresh.
    **settings
        Keys that take the place of those at the top of the file, such as `measures` or `test`.
        `cache` is the folder for indexes and runs. That of `NAME.toml` is `NAME.cache`, and a dict
        has none unless it names one.

    Returns
    -------
    Study
        An experiment for each collection. It prints as one table.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ir_lm import study
    >>> _ = Path("docs.tsv").write_text("a\\tspring tide\\nb\\ttide table\\n")
    >>> _ = Path("topics.tsv").write_text("1\\tspring tide\\n")
    >>> _ = Path("qrels.txt").write_text("1 0 b 1\\n")
    >>> sea = {"docs": "docs.tsv", "topics": "topics.tsv", "qrels": "qrels.txt"}
    >>> study({"systems": ["bm25"], "measures": ["RR"], "collections": {"sea": sea}}).means
    {'sea': {'bm25': {'RR': 0.5}}}
    """
    plan = read_plan(source, settings)
    return conduct(plan, check_collections(plan), overwrite=overwrite)


@dataclass(frozen=True, kw_only=True)
class ReadyCollection:
    """A collection whose small files have been read and checked, with its systems."""

    name: str
    values: Mapping[str, Any]
    testbed: Testbed
    """It has no index yet unless one was given, and no judgements if it is only timed."""
    documents: DocumentSource | None
    files: FilesByRole
    systems: Mapping[str, object]
    whoosh: WhooshSystem | None
    notices: dict[str, int]


def check_collections(plan: Plan, report: Path | None = None) -> list[ReadyCollection]:
    """Find whatever can be found wrong with any collection before the long work begins.

    `report` is a file that the study will write, and that must never become a document.
    """
    if plan.file:
        also_import_from(plan.folder.resolve())
    collections = []
    for name, values in plan.collections.items():
        maker = SystemMaker(plan.folder, name, list(plan.collections))
        systems = maker.systems(plan.systems)
        with _within(name) as heard:
            inputs = _inputs(values, needs_index=maker.needs_index)
            testbed, files = _testbed(inputs, values)
            if maker.whoosh and values.get("operators"):
                raise ParameterError("whoosh reads topics as plain words, and not with operators")
            files["runs"] = list(maker.run_files)
            files["study"] = [plan.file] if plan.file else []
            documents = None
            if inputs.docs:
                BuildOptions(**picked(values, BuildKeywords))
                documents = documents_of(inputs.docs, **picked(values, ReadOptions))
                documents = without_own_files(documents, files, report)
        collections.append(
            ReadyCollection(
                name=name,
                values=values,
                testbed=testbed,
                documents=documents,
                files={"documents": list(documents.files) if documents else [], **files},
                systems=systems,
                whoosh=maker.whoosh,
                notices=heard,
            )
        )
    if not any(collection.testbed.qrels for collection in collections):
        raise ParameterError("a study needs at least one collection with `qrels`")
    return collections


@contextmanager
def _within(collection: str) -> Iterator[dict[str, int]]:
    """Say in each notice and error of the block which collection it is about."""

    def with_name(record: logging.LogRecord) -> bool:
        record.msg = f"{collection}: {record.getMessage()}"
        record.args = ()
        return True

    with (
        blaming(f"collection {collection}"),
        filtering_notices(with_name),
        each_notice_once() as heard,
    ):
        yield heard


def _inputs(values: Mapping[str, Any], *, needs_index: bool) -> CollectionInput:
    inputs = CollectionInput(**picked(values, CollectionInput))
    if inputs.index:
        of_documents = picked(values, BuildKeywords) | picked(values, ReadOptions)
        for key in ("docs", *of_documents):
            if key in values and key not in _NOT_OF_THE_INDEX:
                raise ParameterError(f"an index is used as it is, so drop `index` or `{key}`")
    return inputs.completed(only_runs=not needs_index, needs_qrels=not values.get("timed"))


def _testbed(inputs: CollectionInput, values: Mapping[str, Any]) -> tuple[Testbed, FilesByRole]:
    """The topics and judgements, with any index that is given, and the files that they are in."""
    judgement_input = JudgementInput(**picked(values, JudgementInput))
    topic_input = TopicInput(**picked(values, TopicInput))
    topic_input = topic_input.for_split(inputs.topics or "", judgement_input.split)
    files = inputs.files(topic_input, judgement_input.split)
    encoding = values.get("encoding", ReadOptions.encoding)
    topics = topic_input.read(inputs.topics, encoding) if inputs.topics else None
    index = Index.open(inputs.index) if inputs.index and not inputs.docs else None
    options = cast(ExperimentOptions, picked(values, ExperimentOptions))
    if inputs.qrels:
        qrels = judgement_input.read(inputs.qrels, encoding)
        testbed = Testbed.checked(index, topics, qrels, **options)
    else:
        notices.info("it has no `qrels`, so it is only timed")
        testbed = Testbed(index, topics or {}, {}, with_defaults(options))
    if testbed.options["operators"] is None and inputs.has_documents:
        check_plain(testbed.topics.items())
    if "vectors" in values:
        files["vectors"] = [values["vectors"]]
    if "folds" in values and testbed.qrels:
        split_topics(testbed.qrels, values["folds"], seed=0)
        files["folds"] = [values["folds"]] if isinstance(values["folds"], str) else []
    return testbed, files


def conduct(plan: Plan, collections: list[ReadyCollection], *, overwrite: bool) -> Study:
    """Index and search each collection, but for what the cache already has."""
    cache = StudyCache(plan.cache, overwrite=overwrite)
    experiments = {}
    times = {}
    with progress.task("Collections", len(collections)) as advance:
        for collection in collections:
            with _within(collection.name) as heard, ExitStack() as stack:
                runner = _runner(plan, collection, cache)
                if collection.whoosh:
                    collection.whoosh.testbed = runner.testbed
                    stack.enter_context(closing(collection.whoosh))
                if runner.testbed.qrels:
                    result = _experiment(plan, collection, runner)
                    all_heard = list(collection.notices | heard)
                    experiments[collection.name] = replace(result, notices=all_heard)
                else:
                    times[collection.name] = runner.times(collection.systems)
            advance(1)
    if plan.cache:
        reused = f"indexes {cache.reused['index']:,}, runs {cache.reused['run']:,}"
        notices.info("the work is kept in %s; reused this time: %s", plan.cache, reused)
    checksums = provenance.file_checksums([plan.file] if plan.file else [])
    return Study(
        experiments,
        only_timed=times,
        outside_mean=[each.name for each in collections if not each.values.get("mean", True)],
        notes={"sha256": checksums} if checksums else {},
    )


def _runner(plan: Plan, collection: ReadyCollection, cache: StudyCache) -> CachingRunner:
    testbed = collection.testbed
    if collection.documents is not None:
        building = picked(collection.values, BuildKeywords)
        # It is an option of reading too, and the documents have been given it.
        building.pop("vector_field", None)
        building.setdefault("language", getattr(collection.documents, "language", None))
        testbed = testbed.on(cache.index(collection.documents, building))
    folds = collection.values.get("folds", _USUAL_FOLDS)
    run_input = RunInput(**picked(collection.values, RunInput))
    return CachingRunner(testbed, plan.tune_measure, folds, plan.tests.seed, cache, run_input)


def _experiment(plan: Plan, collection: ReadyCollection, runner: CachingRunner) -> Experiment:
    is_timed = collection.values.get("timed", False)
    result = compare(runner, collection.systems, plan.measures, plan.tests, timed=is_timed)
    fitted = [name for name, entry in plan.systems.items() if entry.fitted or name in result.fitted]
    keys = msgspec.to_builtins(dict(collection.values), enc_hook=str)
    return replace(result, fitted=fitted, files=collection.files, notes={"reading": keys})
