"""Making a minimal index from another engine's postings.

The postings are spelt out as tokens, each term as often as it occurs, so that an import makes the
same kind of draft as a build does and shares its way of writing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ir_lm import progress
from ir_lm.analysis import GAP, Analyzer
from ir_lm.arrays import Int64Array, Matrix, UInt32Array, frozen
from ir_lm.errors import InputError
from ir_lm.formats.io.sources import PathLike
from ir_lm.index import Index
from ir_lm.jit import kernel
from ir_lm.jit.workers import Workers
from ir_lm.records import Origin
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.files.folder import folder_at
from ir_lm.storage.segment.draft import Draft
from ir_lm.storage.segment.fields import align_fields
from ir_lm.storage.segment.positions import TOKEN_BYTES
from ir_lm.storage.segment.postings.layout import MAX_DOCUMENTS, first_at_least
from ir_lm.storage.writer.assembly import MAX_POSITIONS, SegmentWriter, working_memory
from ir_lm.storage.writer.builder import NewSegment, Provenance, write_new_segment
from ir_lm.storage.writer.transaction import Transaction, creating
from ir_lm.strings import Interner, Strings

EMPTY_TERM = " "
"""Stands for another engine's empty term, which counts in lengths and would be a gap here."""

# Counts are spelt out as tokens, so without these a few bytes could ask for any amount of work.
MAX_LENGTH = 2**25
MAX_MEAN_COUNT = 1000


@dataclass(frozen=True)
class Counts:
    """Postings lists end to end. A term may have several, whose counts add up."""

    name: str
    """What messages call the source."""
    ids: Strings
    terms: Strings
    """The term of each list."""
    sizes: Int64Array
    """The number of postings in each list."""
    postings: UInt32Array
    """Rows of (document, count). Within a list the documents rise."""

    def lengths(self) -> Int64Array:
        """The sum of each document's counts."""
        lengths = np.zeros(len(self.ids), np.int64)
        _add_lengths(self.postings, lengths)
        return lengths


class Spool:
    """Keeps postings on disk while they arrive by term, to be read back by document."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, postings: NDArray[np.integer]) -> None:
        """Append rows of (document, count)."""
        self._file.write(np.ascontiguousarray(postings, np.uint32).data)

    def postings(self) -> UInt32Array:
        """All the rows so far, mapped from the file."""
        self._file.flush()
        if self._file.tell() == 0:  # An empty file cannot be mapped.
            return frozen(np.empty((0, 2), np.uint32))
        return frozen(np.asarray(np.memmap(self._file, np.uint32, "r")).reshape(-1, 2))


def import_counts(
    read: Callable[[Spool], tuple[Counts, Analyzer]], path: PathLike | None, options: BuildOptions
) -> Index:
    """Make an index of what `read` returns. It is called once the folder is known to be free."""
    folder = folder_at(path)
    with (
        creating(folder, replace(options, minimal=True)) as transaction,
        # Beside the index, since the system's temporary folder is often small or held in memory.
        TemporaryFile(dir=folder.path) as file,
    ):
        counts, analyzer = read(Spool(file))
        transaction.adopt(_write_segments(transaction, counts))
        snapshot = transaction.commit(analyzer.settings())
    return Index(snapshot, analyzer.tokenizer)


def _write_segments(transaction: Transaction, counts: Counts) -> Iterator[NewSegment]:
    options = transaction.options
    lengths = counts.lengths()
    _check_lengths(counts, lengths)
    drafts = _CountsDrafter(counts, lengths)
    with Workers(options.threads) as workers, progress.task("Indexing", len(lengths)) as advance:
        for documents in _ranges_that_fit(lengths, len(drafts.terms), options.budget):
            origin = Origin.counted(f"{counts.name}, document", documents.start, len(documents))
            yield write_new_segment(
                transaction.folder,
                SegmentWriter(transaction.components, options, workers),
                drafts.next_draft(documents),
                Provenance(first_rows=[0], origins=[origin]),
                options.duplicates,
            )
            advance(len(documents))


class _CountsDrafter:
    """Makes drafts of consecutive ranges of documents, with a cursor in each postings list."""

    def __init__(self, counts: Counts, lengths: Int64Array) -> None:
        self._counts = counts
        self._lengths = lengths
        interner = Interner(len(counts.terms))
        interner.add(Strings.of([GAP]))
        self._term_of_list = interner.add(counts.terms)
        self.terms = interner.strings()
        self._list_stops = counts.sizes.cumsum()
        self._list_cursors = self._list_stops - counts.sizes

    def next_draft(self, documents: range) -> Draft:
        """The draft of these documents, which must start where the last draft's stopped."""
        lengths = self._lengths[documents.start : documents.stop]
        tokens = np.empty(lengths.sum(), np.uint32)
        _spell_out(
            self._counts.postings,
            self._term_of_list,
            self._list_cursors,
            self._list_stops,
            documents.start,
            lengths.cumsum() - lengths,
            tokens,
        )
        ids = self._counts.ids.take(np.arange(documents.start, documents.stop))
        fields, runs = align_fields([(["text"], lengths[:, None])])
        return Draft(ids, self.terms, tokens, fields, runs, lengths)


def _check_lengths(counts: Counts, lengths: Int64Array) -> None:
    if lengths.max(initial=0) > MAX_LENGTH:
        problem = f"document {counts.ids[int(lengths.argmax())]!r} has over {MAX_LENGTH:,} terms"
        raise InputError.at(counts.name, None, problem)
    if lengths.sum() > MAX_LENGTH + MAX_MEAN_COUNT * len(counts.postings):
        problem = f"the mean count of a term in a document is over {MAX_MEAN_COUNT:,}"
        raise InputError.at(counts.name, None, problem)


def _ranges_that_fit(lengths: Int64Array, terms: int, budget: int) -> Iterator[range]:
    """Consecutive ranges of documents that each fit in memory and in a segment."""
    per_token = TOKEN_BYTES + working_memory(positions=1)
    costs = per_token * lengths + working_memory(rows=1)
    cost_before = np.concatenate([[0], costs.cumsum()])
    # However many the terms are, half of the budget goes to documents.
    room = max(budget - working_memory(terms=terms), budget // 2)
    room = min(room, MAX_POSITIONS * per_token)
    start = 0
    while start < len(lengths):
        stop = int(cost_before.searchsorted(cost_before[start] + room, "right")) - 1
        stop = min(max(stop, start + 1), start + MAX_DOCUMENTS)
        yield range(start, stop)
        start = stop


@kernel
def _add_lengths(postings: Matrix[UInt32Array], lengths: Int64Array) -> None:
    """Add each posting's count to its document's length."""
    for posting in range(len(postings)):
        lengths[postings[posting, 0]] += postings[posting, 1]


@kernel
def _spell_out(
    postings: Matrix[UInt32Array],
    term_of_list: UInt32Array,
    list_cursors: Int64Array,
    list_stops: Int64Array,
    first_document: int,
    token_cursors: Int64Array,
    tokens: UInt32Array,
) -> None:
    """Write each term as often as it occurs, and move both kinds of cursor on.

    `token_cursors` says where each document's tokens start, from `first_document` on.
    """
    stop_document = first_document + len(token_cursors)
    for number in range(len(term_of_list)):
        start = list_cursors[number]
        stop = first_at_least(postings[:, 0], start, list_stops[number], stop_document)
        for posting in range(start, stop):
            row = postings[posting, 0] - first_document
            count = postings[posting, 1]
            for position in range(token_cursors[row], token_cursors[row] + count):
                tokens[position] = term_of_list[number]
            token_cursors[row] += count
        list_cursors[number] = stop
