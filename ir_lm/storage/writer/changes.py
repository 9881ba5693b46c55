"""The four ways to write an index, each one transaction."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ir_lm.analysis import Analyzer, Tokenizer
from ir_lm.errors import InputError, notices
from ir_lm.formats.documents.source import as_batches
from ir_lm.records import DocumentBatch
from ir_lm.storage.files.folder import DiskFolder, Folder, MemoryFolder
from ir_lm.storage.files.manifest import Settings
from ir_lm.storage.reader.analysis_check import analyzer_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.writer.builder import WriteOptions, build_segments
from ir_lm.storage.writer.transaction import Added, changing, creating
from ir_lm.strings.lookup import ABSENT


def build(documents: Any, path: Any, options: Any) -> Snapshot:
    chosen = (options.language, options.stopwords, options.stemmer, options.tokenizer)
    analyzer = Analyzer.create(*chosen) if any(it is not None for it in chosen) else None
    folder = MemoryFolder() if path is None else DiskFolder(Path(path))
    return create(folder, documents, analyzer, options, options.minimal, options.overwrite)


def create(
    folder: Folder,
    documents: Any,
    analyzer: Analyzer | None,
    options: WriteOptions,
    minimal: bool,
    overwrite: bool,
) -> Snapshot:
    with creating(folder, options, overwrite=overwrite) as transaction:
        batches = transaction.reading(as_batches(documents))
        if analyzer is None:
            analyzer, batches = _default_analyzer(batches)
        added = transaction.adopt(
            build_segments(folder, batches, analyzer, options, minimal=minimal)
        )
        if added.replaced or added.skipped:
            notices.info("%d documents repeated an id", added.replaced + added.skipped)
        transaction.merge_if_due()
        return transaction.commit(Settings(analyzer.settings(), minimal))


def add(
    known: Snapshot, documents: Any, tokenizer: Tokenizer | None, options: WriteOptions
) -> tuple[Snapshot, Added]:
    with changing(known, options) as (transaction, base):
        analyzer = analyzer_of(base, tokenizer, adding=True)
        batches = transaction.reading(as_batches(documents))
        added = transaction.adopt(
            build_segments(base.folder, batches, analyzer, options, minimal=base.minimal)
        )
        transaction.merge_if_due()
        return transaction.commit(Settings(analyzer.settings(), base.minimal)), added


def delete(known: Snapshot, ids: Sequence[str], ignore_missing: bool) -> tuple[Snapshot, int]:
    with changing(known, WriteOptions()) as (transaction, base):
        addresses = base.find(ids) if ignore_missing else base.locate(ids)
        addresses = np.unique(addresses[addresses != ABSENT])
        if not len(addresses):
            return base, 0
        transaction.delete(addresses)
        transaction.merge_if_due()
        return transaction.commit(base.manifest.settings), len(addresses)


def compact(known: Snapshot, options: WriteOptions) -> Snapshot:
    with changing(known, options) as (transaction, base):
        transaction.compact()
        unchanged = transaction.segments == base.segments
        return base if unchanged else transaction.commit(base.manifest.settings)


def _default_analyzer(batches: Iterator[DocumentBatch]) -> tuple[Analyzer, Iterator[DocumentBatch]]:
    """English, unless every text is ready-made tokens: a stemmed query would not find those."""
    first = next(batches, None)
    if first is None:
        raise InputError("there are no documents to index")
    texts = [text for column in first.fields.values() for text in column if text]
    ready_made = texts and not any(isinstance(text, str) for text in texts)
    return Analyzer.create(tokenizer=str.split if ready_made else None), chain([first], batches)
