"""Writing a segment's file from a draft and from what its components have gathered."""

import numpy as np

from ir_lm.analysis.term_numbers import TextTerms
from ir_lm.analysis.tokens import MAX_TERMS
from ir_lm.arrays import GenericArray, Int64Array, UInt32Array
from ir_lm.jit.workers import Workers
from ir_lm.records import DocumentBatch
from ir_lm.storage import limits
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry
from ir_lm.storage.limits import check_limit
from ir_lm.storage.segment.draft import Draft, memory_to_sort, sort_draft
from ir_lm.storage.segment.postings.inversion import memory_to_invert
from ir_lm.storage.segment.postings.layout import MAX_DOCUMENTS
from ir_lm.storage.segment.registry import Components
from ir_lm.storage.segment.segment import Segment

MAX_POSITIONS = 2**31
"""Writers start another segment here, which leaves room for the batch that passes it."""


class SegmentWriter:
    """The writers of all the components of one new segment."""

    def __init__(self, components: Components, options: BuildOptions, workers: Workers) -> None:
        self._writers = {component: component.writer(options, workers) for component in components}

    @property
    def nbytes(self) -> int:
        """About how much memory the components take for what they have gathered."""
        return sum(writer.nbytes for writer in self._writers.values())

    def add(self, batch: DocumentBatch) -> None:
        """Give new documents to each component."""
        for writer in self._writers.values():
            writer.add(batch)

    def add_analysed(self, batch: DocumentBatch, terms: TextTerms) -> None:
        """Give each component the terms of documents that it was given before."""
        for writer in self._writers.values():
            writer.add_analysed(batch, terms)

    def merge(self, segment: Segment, documents: Int64Array) -> None:
        """Give each component its own data about these documents of an old segment."""
        for component, writer in self._writers.items():
            writer.merge(segment.reader(component), documents)

    def write(
        self, folder: Folder, draft: Draft, kept_rows: Int64Array
    ) -> tuple[FileEntry, UInt32Array]:
        """Write the file, and return it with the row of each of its documents.

        The draft has the same rows as the components were given. Its tokens are overwritten.
        """
        _check_limits(draft)
        sorted_draft = sort_draft(draft, kept_rows)
        arrays: dict[str, GenericArray] = {}
        settings: dict[str, object] = {"documents": len(kept_rows), "rows": len(draft.ids)}
        for writer in self._writers.values():
            contents = writer.finish(sorted_draft)
            arrays.update(contents.arrays)
            settings.update(contents.settings)
        return folder.save("segment", arrays, settings), sorted_draft.rows.astype(np.uint32)


def working_memory(*, rows: int = 0, fields: int = 1, positions: int = 0, terms: int = 0) -> int:
    """About how many bytes it takes to sort and invert a draft, beyond the draft itself."""
    return memory_to_sort(rows, fields) + memory_to_invert(positions, terms)


def _check_limits(draft: Draft) -> None:
    """Refuse a draft whose numbers would not fit the bits that a segment has for them."""
    fewer = "give fewer documents in a batch"
    check_limit(len(draft.ids), MAX_DOCUMENTS, "documents in one segment", fewer)
    check_limit(len(draft.tokens), limits.MAX_SEGMENT_POSITIONS, "words in one segment", fewer)
    check_limit(len(draft.terms), MAX_TERMS, "terms in one segment", fewer)
    check_limit(len(draft.fields), limits.MAX_COLUMNS, "text fields", "make the rest metadata")
    if len(draft.tokens) > limits.MAX_DOCUMENT_POSITIONS:
        longest = max(int(run.sizes.sum(axis=1).max(initial=0)) for run in draft.runs)
        check_limit(longest, limits.MAX_DOCUMENT_POSITIONS, "words in one document", "divide it")
