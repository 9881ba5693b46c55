"""Making a minimal index from another engine's postings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from ir_lm import progress
from ir_lm.analysis import GAP, Analyzer
from ir_lm.arrays import Array, frozen
from ir_lm.errors import InputError
from ir_lm.formats.documents.batches import numbered_origin
from ir_lm.formats.io.sources import PathLike
from ir_lm.index import Index
from ir_lm.jit import kernel
from ir_lm.jit.workers import Workers
from ir_lm.storage.files.folder import DiskFolder, Folder, MemoryFolder
from ir_lm.storage.files.manifest import Settings
from ir_lm.storage.segment.draft import MAX_POSITIONS, Draft, working_memory, write_segment
from ir_lm.storage.segment.fields import align_fields
from ir_lm.storage.segment.postings.layout import MAX_DOCUMENTS, first_at_least
from ir_lm.storage.writer.builder import NewSegment, Provenance, WriteOptions
from ir_lm.storage.writer.duplicates import superseded
from ir_lm.storage.writer.transaction import creating
from ir_lm.strings import Interner, Strings

EMPTY_TERM = " "
"""Stands for another engine's empty term, which counts in lengths and would be a gap here."""

MAX_LENGTH = 2**25
MAX_MEAN_COUNT = 1000
"""Counts are spelt out as tokens, so a few bytes could otherwise ask for any amount of work."""


@dataclass(frozen=True)
class Counts:
    """Postings lists end to end. A term may have several, whose counts add up."""

    name: str
    ids: Strings
    terms: Strings
    sizes: Array
    """The number of postings in each list."""
    postings: Array
    """Rows of (document, count). Within a list the documents rise."""

    def lengths(self) -> Array:
        lengths = np.zeros(len(self.ids), np.int64)
        _add_lengths(self.postings, lengths)
        return lengths


class Spool:
    """Keeps postings on disk while they arrive by term, to be read back by document."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, postings: Array) -> None:
        self._file.write(np.ascontiguousarray(postings, np.uint32).data)

    def postings(self) -> Array:
        self._file.flush()
        flat = np.memmap(self._file, np.uint32, "r") if self._file.tell() else np.empty(0, "u4")
        return frozen(np.asarray(flat).reshape(-1, 2))


@contextmanager
def _spool(folder: Folder) -> Iterator[Spool]:
    # Beside the index, since the system's temporary folder is often small or held in memory.
    with TemporaryFile(dir=folder.path) as file:
        yield Spool(file)


def import_counts(
    read: Callable[[Spool], tuple[Counts, Analyzer]],
    path: PathLike | None,
    options: WriteOptions,
    *,
    overwrite: bool = False,
) -> Index:
    """`read` is called once the folder is known to be free."""
    folder = MemoryFolder() if path is None else DiskFolder(Path(path))
    with (
        creating(folder, options, overwrite=overwrite or options.overwrite) as transaction,
        _spool(folder) as spool,
    ):
        counts, analyzer = read(spool)
        transaction.adopt(_segments(folder, counts, options))
        snapshot = transaction.commit(Settings(analyzer.settings(), minimal=True))
    return Index(snapshot, analyzer.tokenizer)


def _segments(folder: Folder, counts: Counts, options: WriteOptions) -> Iterator[NewSegment]:
    lengths, interner = counts.lengths(), Interner(len(counts.terms))
    _check_lengths(counts, lengths)
    interner.add(Strings.of([GAP]))
    numbers, terms = interner.add(counts.terms), interner.strings()
    list_ends = counts.sizes.cumsum()
    cursors = list_ends - counts.sizes
    with Workers(options.threads) as workers, progress.task("Indexing", len(lengths)) as advance:
        for own in _stretches(lengths, len(terms), options.budget):
            sizes, rows = lengths[own], np.arange(own.stop - own.start)
            tokens, places = np.empty(sizes.sum(), np.uint32), sizes.cumsum() - sizes
            _spell_out(counts.postings, numbers, cursors, list_ends, own.start, places, tokens)
            ids, provenance = counts.ids.take(rows + own.start), Provenance()
            provenance.add(0, numbered_origin(f"{counts.name}, document", own.start, len(rows)))
            fields, blocks = align_fields([(["text"], sizes[:, None])])
            draft = Draft(ids, terms, tokens, fields, blocks, sizes, None)
            yield _written(folder, draft, provenance, options, workers)
            advance(len(rows))


def _written(
    folder: Folder, draft: Draft, provenance: Provenance, options: WriteOptions, workers: Workers
) -> NewSegment:
    rows = np.arange(len(draft.ids))
    (dropped,) = superseded(
        [(draft.ids, rows)], options.duplicates, lambda _, row: provenance.describe(row)
    )
    file, kept = write_segment(folder, draft, np.delete(rows, dropped), workers)
    return NewSegment(file, kept, provenance, len(rows))


def _check_lengths(counts: Counts, lengths: Array) -> None:
    if lengths.max(initial=0) > MAX_LENGTH:
        problem = f"document {counts.ids[int(lengths.argmax())]!r} has over {MAX_LENGTH:,} terms"
        raise InputError.at(counts.name, None, problem)
    if lengths.sum() > MAX_LENGTH + MAX_MEAN_COUNT * len(counts.postings):
        problem = f"the mean count of a term in a document is over {MAX_MEAN_COUNT:,}"
        raise InputError.at(counts.name, None, problem)


def _stretches(lengths: Array, terms: int, budget: int) -> Iterator[slice]:
    """Runs of documents that each fit in memory and in a segment."""
    per_token = 4 + working_memory(0, 1, 1, 0)
    costs = np.concatenate([[0], (per_token * lengths + working_memory(1, 1, 0, 0)).cumsum()])
    room = min(max(budget - working_memory(0, 1, 0, terms), budget // 2), MAX_POSITIONS * per_token)
    start = 0
    while start < len(lengths):
        stop = int(costs.searchsorted(costs[start] + room, "right")) - 1
        stop = min(max(stop, start + 1), start + MAX_DOCUMENTS)
        yield slice(start, stop)
        start = stop


@kernel
def _add_lengths(postings: Array, lengths: Array) -> None:
    for at in range(len(postings)):
        lengths[postings[at, 0]] += postings[at, 1]


@kernel
def _spell_out(
    postings: Array,
    numbers: Array,
    cursors: Array,
    list_ends: Array,
    first: int,
    places: Array,
    tokens: Array,
) -> None:
    """Write each term as often as it occurs, for the documents from `first` that have `places`."""
    for term in range(len(numbers)):
        stop = first_at_least(postings[:, 0], cursors[term], list_ends[term], first + len(places))
        for at in range(cursors[term], stop):
            row = postings[at, 0] - first
            for position in range(places[row], places[row] + postings[at, 1]):
                tokens[position] = numbers[term]
            places[row] += postings[at, 1]
        cursors[term] = stop
