"""Turning a stream of documents into segments, each as large as the memory allows."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from ir_lm import progress
from ir_lm.analysis import Analyzer
from ir_lm.analysis.term_numbers import TermEncoder
from ir_lm.arrays import UInt32Array
from ir_lm.errors import ParameterError
from ir_lm.formats.documents.passages import cut_batches
from ir_lm.jit.workers import Workers
from ir_lm.records import DocumentBatch, Origin, Text
from ir_lm.storage.build_options import BuildOptions, DuplicatePolicy
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry
from ir_lm.storage.segment.draft import Draft
from ir_lm.storage.segment.fields import align_fields
from ir_lm.storage.segment.ids import memory_for_ids
from ir_lm.storage.segment.passages import are_first
from ir_lm.storage.segment.postings.layout import MAX_DOCUMENTS
from ir_lm.storage.segment.registry import Components
from ir_lm.storage.writer.assembly import MAX_POSITIONS, SegmentWriter, working_memory
from ir_lm.storage.writer.duplicates import superseded
from ir_lm.storage.writer.vectors import VectorMaker
from ir_lm.strings import Strings

_READING_MEMORY = 48 * 2**20
"""About what the batches on their way to a segment take, in all their forms."""

_MOST_READING_SHARE = 0.4
"""A small budget still goes mostly to the segment, or each batch would become one."""


@dataclass
class Provenance:
    """Where each row of a new segment was read, for the message about a repeated id."""

    first_rows: list[int] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)

    def add(self, first_row: int, origin: Origin) -> None:
        """Record the origin of the rows from `first_row` on."""
        self.first_rows.append(first_row)
        self.origins.append(origin)

    def describe(self, row: int) -> str:
        """Where a row was read, such as "a.jsonl, line 7"."""
        batch = bisect_right(self.first_rows, row) - 1
        return self.origins[batch].describe(row - self.first_rows[batch])


@dataclass(frozen=True)
class NewSegment:
    """A segment's file that has been written. It is in no index until a transaction adopts it."""

    file: FileEntry
    rows: UInt32Array
    """Each document's row."""
    provenance: Provenance
    documents_read: int
    """How many whole documents there were, with those that were dropped for repeating an id."""


def build_segments(
    folder: Folder,
    batches: Iterable[DocumentBatch],
    analyzer: Analyzer,
    components: Components,
    options: BuildOptions,
    vectors: VectorMaker | None,
) -> Iterator[NewSegment]:
    """Write the documents to as few segments as the memory allows, in the order given."""
    if options.passages:
        # All the passages of a document stay in one batch, and so come to one segment.
        batches = cut_batches(batches, options.passages)
    if vectors:
        batches = vectors.completing(batches, options)
    with Workers(options.threads) as workers:
        builder = _SegmentBuilder(analyzer, components, options, workers)
        for batch in filter(None, batches):
            if builder.rows and not builder.has_room_for(batch):
                yield builder.write(folder)
                builder = _SegmentBuilder(analyzer, components, options, workers)
            builder.add(batch)
        if builder.rows:
            yield builder.write(folder)


def write_new_segment(
    folder: Folder,
    writer: SegmentWriter,
    draft: Draft,
    provenance: Provenance,
    duplicates: DuplicatePolicy,
    *,
    are_passages: bool = False,
) -> NewSegment:
    """Write a draft of new documents, of which only one with each id is kept."""
    rows = np.arange(len(draft.ids))
    (dropped,) = superseded(
        [(draft.ids, rows)],
        duplicates,
        lambda _, row: provenance.describe(row),
        are_passages=are_passages,
    )
    documents_read = len(rows)
    if are_passages:
        # A document's passages follow its first, and go with it.
        owners = are_first(draft.ids).cumsum()
        dropped = np.flatnonzero(np.isin(owners, owners[dropped])).tolist()
        documents_read = int(owners[-1])
    file, row_of_document = writer.write(folder, draft, np.delete(rows, dropped))
    return NewSegment(file, row_of_document, provenance, documents_read)


class _SegmentBuilder:
    """Gathers batches in memory until they are written as one segment."""

    def __init__(
        self, analyzer: Analyzer, components: Components, options: BuildOptions, workers: Workers
    ) -> None:
        self.rows = 0
        self._options = options
        self._analyzer = analyzer
        most_tokens = min(options.budget // np.uint32().nbytes, MAX_POSITIONS)
        self._encoder = TermEncoder(analyzer, workers, most_tokens)
        self._writer = SegmentWriter(components, options, workers)
        self._ids_by_batch: list[Strings] = []
        self._fields_by_batch: list[list[str]] = []
        self._provenance = Provenance()
        self._being_analysed: deque[tuple[DocumentBatch, Sequence[bytes]]] = deque()

    def has_room_for(self, batch: DocumentBatch) -> bool:
        """Whether one more batch fits, both in a segment and in the memory budget."""
        encoder = self._encoder
        if self.rows + len(batch) > MAX_DOCUMENTS or encoder.positions >= MAX_POSITIONS:
            return False
        id_bytes = sum(ids.nbytes for ids in self._ids_by_batch)
        held = encoder.nbytes + self._writer.nbytes + memory_for_ids(id_bytes)
        to_write = working_memory(
            rows=self.rows,
            fields=len(set().union(*self._fields_by_batch)),
            positions=encoder.positions,
            terms=encoder.terms,
        )
        budget = self._options.budget
        to_read = min(_READING_MEMORY, int(budget * _MOST_READING_SHARE))
        return held + to_write + to_read < budget

    def add(self, batch: DocumentBatch) -> None:
        """Analyse a batch, and give it to the components."""
        if len(batch) > MAX_DOCUMENTS:
            raise ParameterError(f"a batch may hold at most {MAX_DOCUMENTS:,} documents")
        encoded = self._encoder.add(_texts_row_by_row(batch))
        self._writer.add(batch)
        self._being_analysed.append((batch, encoded))
        self._pass_on_terms()
        self._ids_by_batch.append(Strings.of(batch.ids))
        self._fields_by_batch.append(list(batch.fields))
        self._provenance.add(self.rows, batch.origin)
        self.rows += len(batch)

    def write(self, folder: Folder) -> NewSegment:
        """Write all that has been gathered."""
        with progress.task("Writing a segment"):
            return write_new_segment(
                folder,
                self._writer,
                self._draft(),
                self._provenance,
                self._options.duplicates,
                are_passages=self._options.passages is not None,
            )

    def _pass_on_terms(self) -> None:
        """Give the components the terms of each batch whose analysis has ended."""
        while self._being_analysed:
            batch, encoded = self._being_analysed[0]
            terms = self._encoder.take(len(batch) * len(batch.fields))
            if terms is None:
                return
            self._being_analysed.popleft()
            self._writer.add_analysed(batch, terms._replace(encoded=encoded))

    def _draft(self) -> Draft:
        # `sizes` has a row for each text: its number of positions, and its number of terms.
        terms, tokens, sizes, words = self._encoder.finish()
        self._pass_on_terms()
        parts = []
        lengths = []
        start = 0
        for ids, fields in zip(self._ids_by_batch, self._fields_by_batch, strict=True):
            stop = start + len(ids) * len(fields)
            batch_sizes = sizes[start:stop].reshape(len(ids), len(fields), 2)
            parts.append((fields, batch_sizes[:, :, 0]))
            lengths.append(batch_sizes[:, :, 1].sum(axis=1, dtype=np.int64))
            start = stop
        columns, runs = align_fields(parts)
        all_ids = Strings.joined(self._ids_by_batch)
        analysis = self._analyzer.settings()
        return Draft(
            all_ids, terms, tokens, columns, runs, np.concatenate(lengths), words, analysis
        )


def _texts_row_by_row(batch: DocumentBatch) -> Sequence[Text]:
    """Every field of the first document, then every field of the second, and so on."""
    columns = list(batch.fields.values())
    if len(columns) == 1:
        return columns[0]
    return list(chain.from_iterable(zip(*columns, strict=True)))
