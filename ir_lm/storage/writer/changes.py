"""Building, adding, deleting and compacting. Each is one transaction, and returns its snapshot."""

from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ir_lm.analysis import Analyzer, Tokenizer
from ir_lm.arrays import Int64Array
from ir_lm.errors import notices
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.receipts import Receipts
from ir_lm.formats.documents.source import (
    DocumentSource,
    as_batches,
    options_of_reading,
    with_files_found,
)
from ir_lm.formats.io.sources import PathLike
from ir_lm.records import DocumentBatch
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.files.folder import folder_at
from ir_lm.storage.reader.analysis_check import analyzer_of
from ir_lm.storage.reader.index_encoder import IndexEncoder
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.writer.bookkeeping import record_files
from ir_lm.storage.writer.homes import as_in_their_folders
from ir_lm.storage.writer.transaction import Added, Transaction, changing, creating


def build(
    documents: object,
    path: PathLike | None,
    options: BuildOptions,
    encoder: IndexEncoder | None = None,
) -> Snapshot:
    """Make a new index in a folder, or in memory if there is no path.

    Only an empty collection, such as `[]`, makes an empty index. Files or an iterator that turn out
    to hold no documents are more likely a mistake, and must not replace an index.
    """
    analyzer = chosen_analyzer(options)
    options = with_vector_field_of(documents, options)
    with creating(folder_at(path), options, encoder) as transaction:
        if is_empty_collection(documents):
            return transaction.commit((analyzer or Analyzer.create()).settings())
        receipts = Receipts()
        documents = transaction.vectors.reading(with_files_found(documents))
        batches = transaction.reading(_batches(documents, receipts))
        if analyzer is None:
            first = list(islice(batches, 1))
            analyzer = _default_analyzer(first)
            batches = chain(_emptying(first), batches)
        report_repeated_ids(_add_batches(transaction, batches, analyzer, receipts))
        return transaction.commit(analyzer.settings())


def add(
    known: Snapshot,
    documents: object,
    tokenizer: Tokenizer | None,
    encoder: IndexEncoder,
    options: BuildOptions,
) -> tuple[Snapshot, Added]:
    """Add documents. An empty collection or iterator changes nothing; empty files are an error."""
    with changing(known, options, encoder) as (transaction, base):
        if isinstance(documents, Iterator) and not hasattr(documents, "schema"):
            first = list(islice(transaction.reading(documents), 1))
            documents = chain(first, documents) if first else []
        if is_empty_collection(documents):
            return base, Added(new=0, replaced=0, skipped=0)
        analyzer = analyzer_of(base, tokenizer, adding=True)
        documents = with_files_found(documents)
        edited: list[str] = []
        receipts = Receipts()
        if isinstance(documents, DocumentSource):
            parts, edited = as_in_their_folders(transaction, documents)
            parts = list(map(transaction.vectors.reading, parts))
            batches = _batches_of_parts(parts, documents.options, receipts)
        else:
            batches = as_batches(transaction.vectors.reading(documents))
        batches = transaction.reading(batches)
        added = _add_batches(transaction, batches, analyzer, receipts, edited)
        return transaction.commit(analyzer.settings()), added


def delete(known: Snapshot, ids: Sequence[str], ignore_missing: bool) -> tuple[Snapshot, int]:
    """Delete documents by their ids, and say how many there were."""
    find = Snapshot.find_documents if ignore_missing else Snapshot.locate_documents
    return delete_chosen(known, lambda base: find(base, ids))


def delete_chosen(
    known: Snapshot, choose: Callable[[Snapshot], Int64Array]
) -> tuple[Snapshot, int]:
    """Delete the documents whose addresses are chosen in the latest commit, and count them."""
    with changing(known, BuildOptions()) as (transaction, base):
        addresses = choose(base)
        addresses = np.unique(base.first_passages(addresses[addresses != NO_ADDRESS]))
        if not len(addresses):
            return base, 0
        transaction.delete(addresses)
        transaction.merge_if_due()
        return transaction.commit(base.manifest.analyzer), len(addresses)


def compact(known: Snapshot, options: BuildOptions) -> Snapshot:
    """Merge the segments and erase the dead documents. With nothing to do, it commits nothing."""
    with changing(known, options) as (transaction, base):
        transaction.compact()
        if transaction.segments == base.segments:
            return base
        return transaction.commit(base.manifest.analyzer)


def chosen_analyzer(options: BuildOptions) -> Analyzer | None:
    """The analyser that the options ask for, or None if they say nothing of analysis."""
    choices = (
        options.language,
        options.stopwords,
        options.stemmer,
        options.tokenizer,
        options.splitting,
    )
    if all(choice is None for choice in choices):
        return None
    return Analyzer.create(*choices)


def with_vector_field_of(documents: object, options: BuildOptions) -> BuildOptions:
    """The options of a new index, with any vector field that was given to `read_documents`."""
    name = options.vector_field or options_of_reading(documents).vector_field
    return replace(options, vector_field=name)


def is_empty_collection(documents: object) -> bool:
    """Whether this is a list, a mapping or a table with nothing in it. An empty path is not."""
    if isinstance(documents, str | bytes):
        return False
    return isinstance(documents, Sized) and len(documents) == 0


def report_repeated_ids(added: Added) -> None:
    """Tell the user if a new index has fewer documents than were read."""
    repeated = added.replaced + added.skipped
    if repeated:
        notices.info("%d documents repeated an id", repeated)


def _batches(documents: object, receipts: Receipts) -> Iterator[DocumentBatch]:
    if isinstance(documents, DocumentSource):
        return documents.recorded_batches(receipts)
    return as_batches(documents)


def _batches_of_parts(
    parts: Sequence[DocumentSource], given: ReadOptions, receipts: Receipts
) -> Iterator[DocumentBatch]:
    """Read the parts of one source, each with its own options."""
    for part in parts:
        yield from part.recorded_batches(receipts, is_whole=len(parts) == 1)
    receipts.options = given  # These are recorded for any folder that is new.


def _add_batches(
    transaction: Transaction,
    batches: Iterator[DocumentBatch],
    analyzer: Analyzer,
    receipts: Receipts,
    edited: Sequence[str] = (),
) -> Added:
    """Index the batches. `edited` are the ids of pages whose own files are being read again."""
    options = transaction.options
    segments = transaction.write(batches, analyzer)
    replaced = 0
    if transaction.base and edited and options.duplicates == "error":
        # A file that has become unreadable is left out, and must not lose its document.
        read = {receipt.file.page_id for receipt in receipts.files if receipt.documents}
        addresses = transaction.base.locate_documents(sorted(read.intersection(edited)))
        transaction.delete(addresses)
        replaced = len(addresses)
    added = transaction.adopt(segments)
    record_files(transaction, receipts)
    transaction.merge_if_due()
    return added._replace(new=added.new - replaced, replaced=added.replaced + replaced)


def _default_analyzer(sample: Sequence[DocumentBatch]) -> Analyzer:
    """English, unless every text is ready-made tokens: a stemmed query would not find those."""
    columns = [column for batch in sample for column in batch.fields.values()]
    texts = [text for column in columns for text in column if text]
    is_ready_made = bool(texts) and not any(isinstance(text, str) for text in texts)
    return Analyzer.create(tokenizer=str.split if is_ready_made else None)


def _emptying(batches: list[DocumentBatch]) -> Iterator[DocumentBatch]:
    """The batches of a list, which lets go of each so that its memory can be freed."""
    while batches:
        yield batches.pop(0)
