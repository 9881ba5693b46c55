"""Finding the documents whose vectors are nearest to a query's.

If few documents may be returned, each one's cosine is computed. Otherwise every cosine is first
estimated from the codes of `vector_codes`, and only a *shortlist* of the best is computed in full.
The shortlist is that of the whole collection, and takes in all that tie for its last place. So the
results are the same for any segments, shards and history, and for any k up to `MOST_APPROXIMATE`.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import BoolArray, Float32Array, Float64Array, Int16Array, Int64Array, frozen
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.function import ScoredDocuments
from ir_lm.ranking.scorer.selection import keep_best
from ir_lm.ranking.scorer.sets import NOTHING
from ir_lm.storage.addresses import NO_ADDRESS, address_of, document_of, segment_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.vector_codes import code_query, estimated_above
from ir_lm.vectors import LENGTH, in_fixed_point

MOST_APPROXIMATE = 2500
"""For more results than this the shortlist would be too short, and the scan is exact."""

_MOST_EXACT_VALUES = 2**25
"""An exact scan of so many values takes a few milliseconds."""
_FEWEST_CODED_DIMENSIONS = 128
"""Fewer bits tell too little of a cosine."""
_SHORTEST_LIST = 10_000
_LISTED_SHARE = 0.01
_SAMPLE_STRIDE = 32
_SAMPLE_MARGIN = 1.4
"""A sample sets a floor that about this many shortlists should reach."""


class VectorCandidates(NamedTuple):
    """The documents of some segments among which the nearest are to be found."""

    addresses: Int64Array
    products: Int64Array
    """Each one's exact product with the query, in fixed point."""
    estimates: Float32Array | None = None
    """What the codes gave for each, unless the scan was exact."""
    shortlist: int = 0
    """How many of the best estimates count, among those of all segments."""


def cosines(snapshot: Snapshot, vector: Float64Array, addresses: Int64Array) -> Float64Array:
    """The cosine of a vector, of any length, with each of these documents'."""
    return snapshot.vectors.products(addresses, in_fixed_point(vector)) / LENGTH**2


def nearest(
    document_filter: DocumentFilter,
    vector: Float64Array,
    k: int,
    skipped: int = NO_ADDRESS,
    *,
    exhaustive: bool = False,
) -> ScoredDocuments:
    """The k nearest documents that the filter admits, best first, with their cosines.

    Ties go to the greater id. An `exhaustive` scan is exact on a collection of any size.
    """
    snapshot = document_filter.snapshot
    segments = range(len(snapshot.segments))
    found = candidates_in(segments, document_filter, vector, k, skipped, exhaustive=exhaustive)
    return nearest_among(snapshot, [found], k)


def candidates_in(
    segments: range,
    document_filter: DocumentFilter,
    vector: Float64Array,
    k: int,
    skipped: int = NO_ADDRESS,
    *,
    exhaustive: bool = False,
    admitted: int | None = None,
) -> VectorCandidates:
    """One shard's part of `nearest`. The filter and the addresses are the whole snapshot's.

    `admitted` is the sum of `count_admitted` over all shards, if this filter cannot tell it.
    """
    snapshot = document_filter.snapshot
    query = in_fixed_point(vector)
    snapshot.vectors.check_size(query)
    excluded = _excluded(document_filter, skipped)
    if admitted is None:
        admitted = _count_others(excluded)
    own = {number: frozen(excluded[number]) for number in segments}

    is_small = admitted * len(query) <= _MOST_EXACT_VALUES or len(query) < _FEWEST_CODED_DIMENSIONS
    if is_small or exhaustive or k > MOST_APPROXIMATE or not own:
        parts = [address_of(number, np.flatnonzero(~mask)) for number, mask in own.items()]
        addresses = np.concatenate([NOTHING, *parts])
        products = snapshot.vectors.products(addresses, query)
        return VectorCandidates(*keep_best(snapshot, addresses, products, k))
    size = max(_SHORTEST_LIST, int(admitted * _LISTED_SHARE))
    addresses, estimates = _shortlist(snapshot, own, query, size)
    return VectorCandidates(addresses, snapshot.vectors.products(addresses, query), estimates, size)


def nearest_among(snapshot: Snapshot, parts: Sequence[VectorCandidates], k: int) -> ScoredDocuments:
    """The result of `nearest`, from the candidates of all shards."""
    addresses = np.concatenate([part.addresses for part in parts])
    products = np.concatenate([part.products for part in parts])
    estimates = [part.estimates for part in parts if part.estimates is not None]
    if len(estimates) > 1:
        listed = _best_places(np.concatenate(estimates), max(part.shortlist for part in parts))
        addresses = addresses[listed]
        products = products[listed]
    best = keep_best(snapshot, addresses, products, k)
    return ScoredDocuments(best.addresses, best.totals / LENGTH**2)


def count_admitted(segments: range, document_filter: DocumentFilter, skipped: int) -> int:
    """How many documents of some segments a search may return."""
    return _count_others(_excluded(document_filter, skipped)[segments.start : segments.stop])


def _excluded(document_filter: DocumentFilter, skipped: int) -> list[BoolArray]:
    excluded = list(document_filter.excluded)
    if skipped != NO_ADDRESS:
        excluded[segment_of(skipped)] = excluded[segment_of(skipped)].copy()
        excluded[segment_of(skipped)][document_of(skipped)] = True
    return excluded


def _count_others(excluded: Iterable[BoolArray]) -> int:
    return sum(len(mask) - int(np.count_nonzero(mask)) for mask in excluded)


def _shortlist(
    snapshot: Snapshot, excluded: dict[int, BoolArray], query: Int16Array, size: int
) -> tuple[Int64Array, Float32Array]:
    """The addresses with the best estimates, and those, in the segments that `excluded` has."""
    vectors = snapshot.vectors
    coded = code_query(query, vectors.centre)

    def scan(floor: float, stride: int) -> tuple[Int64Array, Float32Array]:
        addresses = []
        estimates = []
        for number, mask in excluded.items():
            codes = vectors.readers[number].codes(vectors.centre)
            documents, found = estimated_above(codes, coded, mask, floor, stride)
            addresses.append(address_of(number, documents))
            estimates.append(found)
        return np.concatenate(addresses), np.concatenate(estimates)

    # The floor only saves work: if too few documents reach it, the scan is made again without.
    _, sample = scan(-math.inf, _SAMPLE_STRIDE)
    admitted = _count_others(excluded.values())
    floor = _kth_best(sample, math.ceil(_SAMPLE_MARGIN * size * len(sample) / max(admitted, 1)))
    addresses, estimates = scan(floor, 1)
    if len(addresses) < min(size, admitted):
        addresses, estimates = scan(-math.inf, 1)
    listed = _best_places(estimates, size)
    return addresses[listed], estimates[listed]


def _best_places(estimates: Float32Array, count: int) -> Int64Array:
    """Where the best estimates are, with all that equal the last of them."""
    return np.flatnonzero(estimates >= _kth_best(estimates, count))


def _kth_best(estimates: Float32Array, k: int) -> float:
    return float(np.partition(estimates, -k)[-k]) if 0 < k <= len(estimates) else -math.inf
