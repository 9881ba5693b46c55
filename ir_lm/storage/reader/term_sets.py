"""Counting any of a great many terms as if they were one, as a prefix needs."""

import numpy as np

from ir_lm.analysis.tokens import term_of
from ir_lm.arrays import BoolArray, Int64Array, UInt32Array
from ir_lm.jit import Bundle, borrow, kernel
from ir_lm.storage.segment.postings.layout import Postings, decode
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.token_codes import Tokens, token_at


def count_any(
    segment: Segment, terms: Int64Array, field: str | None = None
) -> tuple[Int64Array, Int64Array]:
    """The live documents that have any of these terms, in order, and how often in all."""
    if not len(terms) or (field is not None and field not in segment.fields):
        return terms[:0], terms[:0]
    starts = segment.postings.arrays.term_starts
    room = np.empty((2, (starts[terms + 1] - starts[terms]).max()), np.int64)
    totals = np.zeros(segment.size, np.uint32)
    _add_postings(segment.postings.bundle, terms, room[0], room[1], totals)
    documents = np.flatnonzero((totals > 0) & ~segment.dead)
    if field is None:
        return documents, totals[documents].astype(np.int64)

    is_wanted = np.zeros(len(segment.frequencies), np.bool_)
    is_wanted[terms] = True
    forward = segment.forward_index
    bounds = forward.bounds_by_document()
    column = segment.fields.index(field)
    counts = np.zeros(len(documents), np.int64)
    _count_tokens(
        forward.tokens, bounds[documents, column], bounds[documents, column + 1], is_wanted, counts
    )
    return documents[counts > 0], counts[counts > 0]


@kernel
def _add_postings(
    bundle: Bundle[Postings],
    terms: Int64Array,
    documents: Int64Array,
    counts: Int64Array,
    totals: UInt32Array,
) -> None:
    """Add each term's counts to the totals. `documents` and `counts` are room for one term's."""
    postings = borrow(bundle, 0, Postings)
    for term in terms:
        for posting in range(decode(postings, term, documents, counts)):
            totals[documents[posting]] += counts[posting]


@kernel
def _count_tokens(
    tokens: Tokens,
    starts: UInt32Array,
    stops: UInt32Array,
    is_wanted: BoolArray,
    counts: Int64Array,
) -> None:
    """Count the tokens of the wanted terms in each stretch."""
    for stretch in range(len(counts)):
        for index in range(starts[stretch], stops[stretch]):
            counts[stretch] += is_wanted[term_of(token_at(tokens, index))]
