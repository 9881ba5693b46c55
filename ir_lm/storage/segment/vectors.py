"""The vectors component: a direction for each document, in the form that `ir_lm.vectors` gives.

vectors       [[32767, 0], [19660, 26214]]      a row for each document number
vector_sum    [52427, 26214]                    from which the collection's mean is found
"""

import math
from functools import cached_property

import numpy as np

from ir_lm.arrays import Int16Array, Int64Array
from ir_lm.jit.workers import Workers
from ir_lm.options import option
from ir_lm.records import DocumentBatch
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.segment.component import (
    Checks,
    Component,
    ComponentContents,
    ComponentReader,
    ComponentWriter,
)
from ir_lm.storage.segment.draft import DROPPED, SortedDraft
from ir_lm.storage.segment.vector_codes import SignCodes, code_documents
from ir_lm.vectors import LENGTH

_COPIES = 2
"""Vectors are held as they arrived, and again in the order of the documents."""


class VectorsReader(ComponentReader):
    """Reads a segment's vectors."""

    _codes: SignCodes | None = None

    @property
    def dimensions(self) -> int:
        """How many values each vector has."""
        return len(self.sum)

    @cached_property
    def vectors(self) -> Int16Array:
        """A row for each document."""
        return self._file.read("vectors", np.int16)

    @cached_property
    def sum(self) -> Int64Array:
        """The sum of the vectors of all the documents, live or dead."""
        return self._file.read("vector_sum", np.int64)

    def codes(self, centre: Int16Array) -> SignCodes:
        """The vectors' codes about a centre. Those of the last centre are kept."""
        codes = self._codes
        if codes is None or not np.array_equal(codes.centre, centre):
            codes = code_documents(self.vectors, centre)
            self._codes = codes
        return codes

    def checks(self, documents: int, terms: int) -> Checks:
        """Check that each document has a vector of the right length, and that they add up."""
        vectors = self.vectors
        yield "vectors", vectors.shape == (documents, self.dimensions)
        yield "vectors", np.array_equal(vectors.sum(axis=0, dtype=np.int64), self.sum)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.int64))
        # Rounding moves each value by at most a half.
        has_length = np.abs(lengths - LENGTH) <= math.sqrt(self.dimensions) / 2
        yield "vectors", bool(np.all(has_length | (lengths == 0)))

    def merge_memory(self) -> int:
        """About how many bytes the copies of the vectors take."""
        return _COPIES * self._file.size_of("vectors")


class VectorsWriter(ComponentWriter[VectorsReader]):
    """Gathers vectors, and puts them in the order of their documents."""

    def __init__(self, options: BuildOptions, workers: Workers) -> None:
        super().__init__(options, workers)
        self._parts: list[Int16Array] = []

    @property
    def nbytes(self) -> int:
        """About how many bytes the copies of the vectors take."""
        return _COPIES * sum(part.nbytes for part in self._parts)

    def add(self, batch: DocumentBatch) -> None:
        """Take the vectors of a batch, which a `VectorMaker` has put in fixed point."""
        self._parts.append(np.asarray(batch.vectors, np.int16))

    def merge(self, source: VectorsReader, documents: Int64Array) -> None:
        """Take these documents' vectors as they are."""
        self._parts.append(source.vectors[documents])

    def finish(self, draft: SortedDraft) -> ComponentContents:
        """The vectors by document number, and their sum."""
        # Dropped rows all go to a spare one at the end.
        targets = draft.document_of_row()
        targets[targets == DROPPED] = len(draft.rows)
        vectors = np.empty((len(draft.rows) + 1, self._parts[0].shape[1]), np.int16)
        start = 0
        for part in self._parts:
            vectors[targets[start : start + len(part)]] = part
            start += len(part)
        self._parts.clear()
        kept = vectors[:-1]
        return ComponentContents({"vectors": kept, "vector_sum": kept.sum(axis=0, dtype=np.int64)})


def _is_chosen(options: BuildOptions) -> bool:
    return options.encoder is not None or options.vector_field is not None


def _how_to_choose() -> str:
    return f"with {option('encoder')} or {option('vector_field')}"


VECTORS = Component("vectors", VectorsReader, VectorsWriter, _is_chosen, _how_to_choose)
