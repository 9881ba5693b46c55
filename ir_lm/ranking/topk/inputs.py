"""A query, a model's factors and a filter, as the kernel takes them."""

from typing import NamedTuple

from ir_lm.arrays import Float64Array, Int32Array, Int64Array, UInt8Array, UInt32Array
from ir_lm.jit import inline, unsigned
from ir_lm.ranking.topk.gains import LOWEST, GainCurve
from ir_lm.storage.segment.postings.shapes import GROUP_BITS

MIXED_GROUP = -1
"""In `DocumentTables.group_rows`: the documents of the group differ in their factors."""

FILTERED_OUT = LOWEST
"""In `SegmentFilter.max_priors`: no document of the block may be returned."""


class KernelQuery(NamedTuple):
    """One query. The arrays have an element for each of its terms."""

    curve: GainCurve
    weights: Float64Array
    term_boosts: Float64Array
    length_weight: float
    """What multiplies a document's baseline: the query's length, for a plain query."""
    skipped: int
    """An address to leave out, or NO_ADDRESS."""
    floor: int
    """No document with a lower score is wanted. It is LOWEST if all are."""


class DocumentTables(NamedTuple):
    """A model's factors for the documents of one segment, and their range in each block.

    Documents of one shape share a row of factors, unless the model needs a row for each. Here six
    documents have three shapes, and a group is two documents:

        document_rows  [0, 0, 1, 2, 2, 2]
        boosts         [0.5, 0.3, 0.2]
        group_rows     [0, MIXED_GROUP, 2]
    """

    document_rows: UInt32Array
    group_rows: Int32Array
    """For each group of documents, a row that stands for them all, or MIXED_GROUP."""
    boosts: Float64Array
    baselines: Float64Array
    # The rest have an element for each block.
    min_boosts: Float64Array
    max_boosts: Float64Array
    min_baselines: Float64Array
    max_baselines: Float64Array


class SegmentFilter(NamedTuple):
    """Which of a segment's documents may be returned, and their priors."""

    excluded: UInt8Array
    """A bit for each document, lowest first. It is empty if none is excluded."""
    priors: Int64Array
    """Each document's, in fixed point. It is empty if there are none."""
    max_priors: Int64Array
    """The largest in each block, or FILTERED_OUT."""
    is_selective: int
    """Whether so many are excluded that it pays to check before probing."""


@inline
def row_of(tables: DocumentTables, document: int) -> int:
    """The row that has a document's boost and baseline."""
    # The table of groups stays in the processor's cache, which the table of documents does not.
    row = tables.group_rows[unsigned(document >> GROUP_BITS)]
    if row >= 0:
        return unsigned(row)
    return unsigned(tables.document_rows[unsigned(document)])
