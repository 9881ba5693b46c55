"""Building an index in shards. Workers write segment files; the client checks ids and commits.

A task that is run twice writes new files under new names. Only those that it returns are adopted,
and the transaction removes the rest, so a worker's death loses and duplicates nothing.
"""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from distributed import Client

from ir_lm import progress
from ir_lm.analysis import Analyzer
from ir_lm.errors import ClusterError, InputError, notices
from ir_lm.formats.documents.findings import Findings
from ir_lm.formats.documents.keys import named_keys
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.receipts import Receipts
from ir_lm.formats.documents.source import DocumentSource, read_documents
from ir_lm.formats.io.index_names import LOCK_NAME
from ir_lm.formats.io.sources import PathLike
from ir_lm.integrations.cluster.shares import FileShare, RunAll, divide, file_sizes
from ir_lm.integrations.cluster.tasks import run_all, worker_threads
from ir_lm.integrations.datasets import DatasetDocuments
from ir_lm.parameters import checked
from ir_lm.records import DocumentBatch
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.files.folder import DiskFolder
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.registry import components_chosen_by
from ir_lm.storage.writer import changes
from ir_lm.storage.writer.bookkeeping import record_files
from ir_lm.storage.writer.builder import NewSegment, build_segments
from ir_lm.storage.writer.transaction import creating
from ir_lm.storage.writer.vectors import VectorSource

MAX_SHARDS = 100_000
"""More is surely a mistake, since every reader keeps a file open for each segment."""


class Share(Protocol):
    """The documents of one shard, as a worker finds them."""

    @property
    def options(self) -> ReadOptions:
        """How the documents are read."""

    def read(self, findings: Findings) -> Iterator[DocumentBatch]:
        """The documents. What is noticed about them on the way goes into `findings`."""


class BuiltShard(NamedTuple):
    """What a worker sends back for one shard."""

    segments: list[NewSegment]
    warnings: list[str]
    findings: Findings
    receipts: Receipts


def build_in_shards(
    connect: Callable[[], Client],
    documents: object,
    path: PathLike,
    shards: int | None,
    options: BuildOptions,
) -> Snapshot:
    """Have workers write the segments, and commit them. `connect` is called after the checks."""
    if shards is not None:
        checked("shards", shards, 1, MAX_SHARDS, whole=True)
    if changes.is_empty_collection(documents):
        return changes.build(documents, path, options)
    analyzer = changes.chosen_analyzer(options) or Analyzer.create()
    folder = DiskFolder(Path(path))
    documents = _as_source(documents)
    options = changes.with_vector_field_of(documents, options)
    # The analyser holds the stop words, which may have been given in a form that cannot be sent.
    task_options = replace(options, stopwords=None)
    if options.threads is None:
        task_options = replace(task_options, threads=1)
    with creating(folder, options) as transaction:
        divide_into = _divider(transaction.vectors.reading(documents))
        client = connect()
        count = shards or sum(worker_threads(client).values())
        shares = divide_into(count, partial(run_all, client))
        build_share = partial(build_shard, folder.path, analyzer, task_options, transaction.vectors)
        with progress.task("Building shards", len(shares)) as advance:
            tasks = [partial(build_share, share) for share in shares]
            built = run_all(client, tasks, advance=advance)
        _report_findings(built)
        added = transaction.adopt(segment for shard in built for segment in shard.segments)
        record_files(transaction, Receipts.joined([shard.receipts for shard in built]))
        changes.report_repeated_ids(added)
        return transaction.commit(analyzer.settings())


def build_shard(
    path: Path, analyzer: Analyzer, options: BuildOptions, vectors: VectorSource, share: Share
) -> BuiltShard:
    """On a worker: write the segments of one share into the index's folder."""
    # The client holds the lock, so its file is there for every machine that shares the folder.
    if not (path / LOCK_NAME).exists():
        raise ClusterError(
            f"a worker cannot see {path}; the index and the documents must be on storage that"
            " every machine has at the same path"
        )
    findings = Findings(missing=named_keys(share.options))
    components = components_chosen_by(options)
    receipts = Receipts(share.options)
    with _own_warnings() as warnings:
        if isinstance(share, FileShare):
            batches = share.read(findings, receipts)
        else:
            batches = share.read(findings)
        folder = DiskFolder(path)
        maker = vectors.maker()
        segments = list(build_segments(folder, batches, analyzer, components, options, maker))
    return BuiltShard(segments, warnings, findings, receipts)


def _as_source(documents: object) -> DocumentSource:
    paths = documents if isinstance(documents, list | tuple) else [documents]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        documents = read_documents(*paths)
    if not isinstance(documents, DocumentSource):
        raise InputError(
            "the workers read the documents, so give paths, read_documents(...) or a data set's"
            f" documents(), not a {type(documents).__name__}"
        )
    return documents


def _divider(documents: DocumentSource) -> Callable[[int, RunAll], Sequence[Share]]:
    """A function that divides the documents into so many shares, with the workers' help."""
    if isinstance(documents, DatasetDocuments):
        dataset = documents
        return lambda count, run: run([partial(dataset.shares, count)])[0]
    return partial(divide, documents, file_sizes(documents))


def _report_findings(built: Sequence[BuiltShard]) -> None:
    """Give each of the workers' warnings once, and sum up what all of them have read."""
    warnings = dict.fromkeys(warning for shard in built for warning in shard.warnings)
    for warning in warnings:
        notices.warning("%s", warning)
    findings = built[0].findings
    for shard in built[1:]:
        findings.include(shard.findings)
    findings.finish()


@contextmanager
def _own_warnings() -> Iterator[list[str]]:
    """Hold back this thread's warnings, which the user would not see in a worker's log."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def is_from_another_thread(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return record.thread != thread

    notices.addFilter(is_from_another_thread)
    try:
        yield warnings
    finally:
        notices.removeFilter(is_from_another_thread)
