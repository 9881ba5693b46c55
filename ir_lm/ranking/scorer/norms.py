"""The norms of documents' and queries' vectors, which a cosine divides by."""

from functools import partial

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.jit import Bundle, borrow, kernel, unsigned
from ir_lm.ranking.scorer.bags import Bags
from ir_lm.ranking.topk.gains import CURVE_CODES, UNIT, CurveCode, GainCurve, fixed, gain
from ir_lm.smoothing.base import CosineModel
from ir_lm.storage.addresses import document_of, segment_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.postings.layout import Postings, decode

_SCALE = 0.25
"""A squared weight is under 1.5 times its count, so at this scale any document's sum fits."""


def segment_norms(snapshot: Snapshot, number: int) -> Float64Array:
    """The norm of each document in one segment. An empty document gets 1.

    The index does not store them. They take one pass over the postings, and last as long as the
    segment's file does.
    """
    memo = snapshot.segments[number].file_memo
    return memo.recall(_measure_norms, (), partial(_measure_norms, snapshot, number))


def _measure_norms(snapshot: Snapshot, number: int) -> Float64Array:
    squares = np.zeros(snapshot.segments[number].size, np.int64)
    _add_squared_weights(snapshot.postings, number, CURVE_CODES[CosineModel.curve], squares)
    norms: Float64Array = np.sqrt(np.maximum(squares / (UNIT * _SCALE), 1))
    return norms


def document_norms(snapshot: Snapshot, addresses: Int64Array) -> Float64Array:
    """The norms of some documents. Only their own segments are read."""
    norms = np.empty(len(addresses))
    segments = segment_of(addresses)
    for number in np.flatnonzero(np.bincount(segments)).tolist():
        is_here = segments == number
        norms[is_here] = segment_norms(snapshot, number)[document_of(addresses[is_here])]
    return norms


def unit_term_weights(model: CosineModel, bags: Bags, term_weights: Float64Array) -> Float64Array:
    """The term weights that, times the bags' own weights, make each bag a unit vector."""
    counts = bags.whole.weights
    vectors = model.query_weight(counts) * term_weights
    norms = np.sqrt(bags.sums(vectors * vectors))
    divisors = norms.repeat(np.diff(bags.starts)) * counts
    # A query whose words are in every document has no direction, and all its cosines are 0.
    return np.divide(vectors, divisors, out=np.zeros(len(counts)), where=divisors > 0)


@kernel
def _add_squared_weights(
    postings: Bundle[Postings], segment: int, curve_code: CurveCode, squares: Int64Array
) -> None:
    """Sum each document's in fixed point, since segments keep their terms in different orders."""
    index = borrow(postings, segment, Postings)
    curve = GainCurve(0.0, curve_code)
    documents = np.empty(len(squares), np.int64)
    counts = np.empty(len(squares), np.int64)
    for term in range(len(index.term_starts) - 1):
        for number in range(decode(index, term, documents, counts)):
            weight = 1.0
            # Most counts are 1, and need no logarithm.
            if counts[number] > 1:
                weight = gain(curve, counts[number], 1.0, 1.0, 1.0) / UNIT
            squares[unsigned(documents[number])] += fixed(weight * weight * _SCALE)
