"""The documents whose vectors are nearest to a query's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.function import ScoredDocuments
from ir_lm.ranking.scorer.selection import keep_best
from ir_lm.storage.addresses import NO_ADDRESS, segment_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.vectors import LENGTH, in_fixed_point


class VectorCandidates(NamedTuple):
    """Documents among which the nearest are to be found."""

    addresses: Int64Array
    products: Int64Array


def cosines(snapshot: Snapshot, vector: Float64Array, addresses: Int64Array) -> Float64Array:
    """The cosine of a vector with each of these documents'."""
    return _products(snapshot, vector, addresses) / LENGTH**2


def nearest(
    document_filter: DocumentFilter, vector: Float64Array, k: int, skipped: int = NO_ADDRESS
) -> ScoredDocuments:
    """The k nearest documents that the filter admits, best first, with their cosines."""
    snapshot = document_filter.snapshot
    found = candidates_in(range(len(snapshot.segments)), document_filter, vector, k, skipped)
    return nearest_among(snapshot, [found], k)


def candidates_in(
    segments: range, document_filter: DocumentFilter, vector: Float64Array, k: int, skipped: int
) -> VectorCandidates:
    """One shard's part of `nearest`. The filter and the addresses are the whole snapshot's."""
    live = document_filter.snapshot.live_addresses()
    live = live[np.isin(segment_of(live), segments) & (live != skipped)]
    live = live[document_filter.admits(live)] if len(live) else live
    return VectorCandidates(live, _products(document_filter.snapshot, vector, live))


def nearest_among(snapshot: Snapshot, parts: Sequence[VectorCandidates], k: int) -> ScoredDocuments:
    """The result of `nearest`, from the candidates of all shards."""
    addresses, products = map(np.concatenate, zip(*parts, strict=True))
    best = keep_best(snapshot, addresses, products, k)
    return ScoredDocuments(best.addresses, best.totals / LENGTH**2)


def _products(snapshot: Snapshot, vector: Float64Array, addresses: Int64Array) -> Int64Array:
    rows = snapshot.vectors.gather(addresses).reshape(len(addresses), len(vector))
    return np.einsum("ij,j->i", rows, in_fixed_point(vector), dtype=np.int64)
