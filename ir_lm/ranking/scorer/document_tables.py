"""Laying out a model's factors for one segment as the kernel's `DocumentTables`."""

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.topk.inputs import MIXED_GROUP, DocumentTables
from ir_lm.smoothing.base import DocumentFactors
from ir_lm.storage.segment.postings.shapes import GROUP_BITS
from ir_lm.storage.segment.segment import Segment


def tables_by_shape(segment: Segment, factors: DocumentFactors) -> DocumentTables:
    """The tables of factors that have an element for each shape. No document is visited."""
    # Neighbouring shapes with the same factors form a run. A group within one run needs one row.
    differs_from_last = np.diff(factors, prepend=0).any(axis=0)
    runs = differs_from_last.cumsum()
    lowest, highest = segment.shapes.by_group
    group_rows = lowest.astype(np.int32)
    group_rows[runs[lowest] != runs[highest]] = MIXED_GROUP

    block_shapes, block_starts = segment.shapes.by_block
    by_block = DocumentFactors(factors.boost[block_shapes], factors.baseline[block_shapes])
    return DocumentTables(
        segment.shapes.of_document, group_rows, *factors, *_ranges(by_block, block_starts)
    )


def tables_by_document(segment: Segment, factors: DocumentFactors) -> DocumentTables:
    """The tables of factors that have an element for each document."""
    document_rows = np.arange(segment.size, dtype=np.uint32)
    group_rows = np.full((segment.size >> GROUP_BITS) + 1, MIXED_GROUP, np.int32)
    return DocumentTables(
        document_rows, group_rows, *factors, *_ranges(factors, segment.block_starts)
    )


def _ranges(
    factors: DocumentFactors, block_starts: Int64Array
) -> tuple[Float64Array, Float64Array, Float64Array, Float64Array]:
    """Each block's least and greatest boost, and its least and greatest baseline."""
    return (
        np.minimum.reduceat(factors.boost, block_starts),
        np.maximum.reduceat(factors.boost, block_starts),
        np.minimum.reduceat(factors.baseline, block_starts),
        np.maximum.reduceat(factors.baseline, block_starts),
    )
