"""Turning a stream of documents into segments, each as large as the memory allows."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from ir_lm import progress
from ir_lm.analysis import Analyzer
from ir_lm.analysis.term_numbers import Encoder
from ir_lm.arrays import Array
from ir_lm.errors import ParameterError
from ir_lm.jit.workers import Workers
from ir_lm.records import DocumentBatch, Origin
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry
from ir_lm.storage.segment.draft import (
    MAX_POSITIONS,
    Draft,
    Originals,
    working_memory,
    write_segment,
)
from ir_lm.storage.segment.fields import align_fields
from ir_lm.storage.segment.postings.layout import MAX_DOCUMENTS
from ir_lm.storage.writer.duplicates import Policy, superseded
from ir_lm.strings import Strings

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?\s*", re.IGNORECASE)
_LEAST_MEMORY = 2**20
_READING_MEMORY = 48 * 2**20
"""About what the batches on their way to a segment take, in all their forms."""


def WriteOptions(memory="1GB", threads=None, duplicates="error"):
    return BuildOptions(memory=memory, threads=threads, duplicates=duplicates)


@dataclass
class Provenance:
    """Where each row of a new segment was read, for the message about a repeated id."""

    first_rows: list[int] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)

    def add(self, first_row: int, origin: Origin) -> None:
        lines = np.array(origin.lines) if isinstance(origin.lines, list) else origin.lines
        self.first_rows.append(first_row)
        self.origins.append(Origin(origin.source, lines))  # type: ignore[arg-type]

    def describe(self, row: int) -> str:
        batch = bisect_right(self.first_rows, row) - 1
        return self.origins[batch].describe(row - self.first_rows[batch])


@dataclass(frozen=True)
class NewSegment:
    file: FileEntry
    rows: Array
    provenance: Provenance
    rows_read: int


def build_segments(
    folder: Folder,
    batches: Iterable[DocumentBatch],
    analyzer: Analyzer,
    options: WriteOptions,
    *,
    minimal: bool,
) -> Iterator[NewSegment]:
    """Write segment files. They are no part of the index until a transaction adopts them."""
    with Workers(options.threads) as workers:
        builder = _Builder(analyzer, workers, minimal)
        for batch in filter(None, batches):
            if builder.rows and not builder.has_room(len(batch), options.budget):
                yield builder.write(folder, options.duplicates)
                builder = _Builder(analyzer, workers, minimal)
            builder.add(batch)
        if builder.rows:
            yield builder.write(folder, options.duplicates)


class _Builder:
    def __init__(self, analyzer: Analyzer, workers: Workers, minimal: bool) -> None:
        self.rows = 0
        self._workers, self._encoder = workers, Encoder(analyzer, workers)
        self._originals = None if minimal else Originals(workers)
        self._ids: list[Strings] = []
        self._fields: list[list[str]] = []
        self._provenance = Provenance()

    def has_room(self, more_rows: int, budget: int) -> bool:
        encoder, fields = self._encoder, len(set().union(*self._fields))
        held = encoder.nbytes + (self._originals.nbytes if self._originals else 0)
        held += 3 * sum(ids.nbytes for ids in self._ids)
        needed = working_memory(self.rows, fields, encoder.positions, encoder.terms)
        within_limits = self.rows + more_rows <= MAX_DOCUMENTS and encoder.positions < MAX_POSITIONS
        # A small budget still goes mostly to the segment, or each batch would become one.
        reading = min(_READING_MEMORY, budget * 2 // 5)
        return within_limits and held + needed + reading < budget

    def add(self, batch: DocumentBatch) -> None:
        if len(batch) > MAX_DOCUMENTS:
            raise ParameterError(f"a batch may hold at most {MAX_DOCUMENTS:,} documents")
        columns = list(batch.fields.values())
        texts = columns[0] if len(columns) == 1 else [*chain(*zip(*columns, strict=True))]
        self._encoder.add(texts)
        if self._originals:
            self._originals.add(batch)
        self._ids.append(Strings.of(batch.ids))
        self._fields.append(list(batch.fields))
        self._provenance.add(self.rows, batch.origin)
        self.rows += len(batch)

    def write(self, folder: Folder, duplicates: Policy) -> NewSegment:
        with progress.task("Writing a segment"):
            ids, rows = Strings.joined(self._ids), np.arange(self.rows)
            (dropped,) = superseded(
                [(ids, rows)], duplicates, lambda _, row: self._provenance.describe(row)
            )
            draft, kept = self._draft(ids), np.delete(rows, dropped)
            file, rows = write_segment(folder, draft, kept, self._workers)
        return NewSegment(file, rows, self._provenance, self.rows)

    def _draft(self, ids: Strings) -> Draft:
        terms, tokens, sizes = self._encoder.finish()
        parts, lengths, done = [], [], 0
        for own_ids, fields in zip(self._ids, self._fields, strict=True):
            block = sizes[done : done + len(own_ids) * len(fields)]
            done += len(block)
            block = block.reshape(len(own_ids), len(fields), 2)
            parts.append((fields, block[:, :, 0]))
            lengths.append(block[:, :, 1].sum(axis=1, dtype=np.int64))
        return Draft(
            ids, terms, tokens, *align_fields(parts), np.concatenate(lengths), self._originals
        )
