"""Building an index in shards. Workers write segment files; the client checks ids and commits.

A task that is run twice writes new files under new names. Only those that it returns are adopted,
and the transaction removes the rest, so a worker's death loses and duplicates nothing.
"""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ir_lm import progress
from ir_lm.analysis import Analyzer
from ir_lm.errors import InputError, notices
from ir_lm.formats.documents.keys import Findings, named_keys, require_named_keys
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.source import DocumentSource, read_documents
from ir_lm.formats.io.index_names import LOCK_NAME
from ir_lm.formats.io.sources import PathLike
from ir_lm.integrations.cluster import shares as dividing
from ir_lm.integrations.cluster.tasks import ClusterError, run_all, worker_threads
from ir_lm.integrations.datasets import DatasetDocuments
from ir_lm.parameters import checked
from ir_lm.records import DocumentBatch
from ir_lm.storage.files.folder import DiskFolder
from ir_lm.storage.files.manifest import Settings
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.writer.builder import NewSegment, WriteOptions, build_segments
from ir_lm.storage.writer.transaction import creating

MAX_SHARDS = 100_000


class Share(Protocol):
    """The documents of one shard, as a worker finds them."""

    @property
    def options(self) -> ReadOptions: ...

    def read(self, findings: Findings) -> Iterator[DocumentBatch]: ...


@dataclass(frozen=True)
class Plan:
    analyzer: Analyzer
    options: WriteOptions
    minimal: bool


class _Built(NamedTuple):
    segments: list[NewSegment]
    warnings: list[str]
    missing_keys: set[str]


def build(
    connect: Callable[[], Any],
    documents: Any,
    path: PathLike,
    plan: Plan,
    shards: int | None,
    overwrite: bool,
) -> Snapshot:
    if shards is not None:
        checked("shards", shards, 1, MAX_SHARDS, whole=True)
    folder, divide = DiskFolder(Path(path)), _divider(documents)
    with creating(folder, plan.options, overwrite=overwrite) as transaction:
        client = connect()
        shares = divide(shards or sum(worker_threads(client).values()), partial(run_all, client))
        with progress.task("Building shards", len(shares)) as advance:
            work = [partial(build_shard, folder.path, plan, share) for share in shares]
            built = run_all(client, work, advance=advance)
        for warning in dict.fromkeys(chain(*(each.warnings for each in built))):
            notices.warning("%s", warning)
        require_named_keys(Findings(missing=set.intersection(*(it.missing_keys for it in built))))
        added = transaction.adopt(chain(*(each.segments for each in built)))
        if added.replaced or added.skipped:
            notices.info("%d documents repeated an id", added.replaced + added.skipped)
        return transaction.commit(Settings(plan.analyzer.settings(), plan.minimal))


def _divider(documents: Any) -> Callable[[int, dividing.RunAll], Sequence[Share]]:
    if isinstance(documents, DatasetDocuments):
        return lambda count, run: run([partial(documents.shares, count)])[0]
    paths = documents if isinstance(documents, list | tuple) else [documents]
    if all(isinstance(each, str | os.PathLike) for each in paths):
        documents = read_documents(*paths)
    if not isinstance(documents, DocumentSource):
        raise InputError(
            "the workers read the documents, so give paths, read_documents(...) or a data set's"
            f" documents(), not a {type(documents).__name__}"
        )
    return partial(dividing.divide, documents, dividing.file_sizes(documents))


def build_shard(path: Path, plan: Plan, share: Share) -> _Built:
    if not (path / LOCK_NAME).exists():
        raise ClusterError(
            f"a worker cannot see {path}; the index and the documents must be on storage that"
            " every machine has at the same path"
        )
    findings = Findings(missing=named_keys(share.options))
    with _own_warnings() as warnings:
        batches = share.read(findings)
        written = build_segments(
            DiskFolder(path), batches, plan.analyzer, plan.options, minimal=plan.minimal
        )
        return _Built(list(written), warnings, findings.missing or set())


@contextmanager
def _own_warnings() -> Iterator[list[str]]:
    """Holds back this thread's warnings, which the user would not see in a worker's log."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def is_anothers(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return record.thread != thread

    notices.addFilter(is_anothers)
    try:
        yield warnings
    finally:
        notices.removeFilter(is_anothers)
