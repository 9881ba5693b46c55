"""The first of many matches: by some keys, then by score, and then by id descending.

Few matches are scored. Each key in turn settles those that are surely among the first, and leaves
those that tie for the last places to the next. The score decides among what is left.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ir_lm.arrays import BoolArray, Int64Array
from ir_lm.jit import Bundle, kernel
from ir_lm.ranking.matches.ranks import SortKey, ranks_by
from ir_lm.ranking.scorer.best_passages import best_documents, documents_in_order
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.retrieval import best_scanned, in_order
from ir_lm.ranking.scorer.selection import keep_best
from ir_lm.ranking.scorer.sets import NOTHING
from ir_lm.ranking.scorer.totals import totals_of
from ir_lm.ranking.topk.result_ids import locate_id
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.strings.packed import StringArrays, compare

_FEW = 2000
"""Up to so many documents are sooner scored and sorted one by one than searched among."""


def first_matches(
    function: ScoringFunction,
    addresses: Int64Array,
    keys: Sequence[SortKey],
    k: int,
    by_document: bool,
) -> ScoredDocuments:
    """The first k of these documents, which are all that the function matches, and their scores."""
    snapshot = function.scorer.snapshot
    all_ranks = [ranks_by(snapshot, key) for key in keys]
    settled = NOTHING
    tied = addresses
    for by_segment in all_ranks:
        places = k - len(settled)
        if len(tied) <= places:
            break
        ranks = snapshot.gather(tied, by_segment)
        last_rank = np.partition(ranks, places - 1)[places - 1]
        settled = np.concatenate([settled, tied[ranks < last_rank]])
        tied = tied[ranks == last_rank]

    narrow = _contending_documents if by_document else _contenders
    contenders = np.concatenate([settled, narrow(function, tied, k - len(settled))])
    if not len(contenders):
        return ScoredDocuments(NOTHING, np.empty(0))
    put_in_order = documents_in_order if by_document else in_order
    addresses, scores = put_in_order(function, np.sort(contenders))
    # The sort is stable, so documents that the keys leave tied keep the order of their scores.
    columns = [snapshot.gather(addresses, by_segment) for by_segment in reversed(all_ranks)]
    order = np.lexsort(columns)[:k] if columns else slice(k)
    return ScoredDocuments(addresses[order], scores[order])


def _contenders(function: ScoringFunction, addresses: Int64Array, k: int) -> Int64Array:
    """Some of these matches, among which are the k that score best."""
    if len(addresses) <= max(k, _FEW):
        return addresses
    if not function.is_empty:
        narrowed = replace(function, document_filter=function.document_filter.only(addresses))
        return best_scanned(narrowed, k).addresses

    # Without a query, only priors and features tell documents apart, and most of them tie.
    snapshot = function.scorer.snapshot
    if not (function.document_filter.priors or function.features):
        return _with_great_ids(snapshot, addresses, k)
    totals = totals_of(function, addresses)
    least = np.partition(totals, -k)[-k]
    tied = _with_great_ids(snapshot, addresses[totals == least], k)
    return np.concatenate([addresses[totals > least], tied])


def _contending_documents(function: ScoringFunction, addresses: Int64Array, k: int) -> Int64Array:
    """The same for whole documents, each of which any of its passages may stand for."""
    if len(addresses) <= max(k, _FEW) or function.is_empty:
        return addresses
    passages = function.scorer.snapshot.all_passages(addresses)
    narrowed = replace(function, document_filter=function.document_filter.only(passages))
    return best_documents(narrowed, k).addresses


def _with_great_ids(snapshot: Snapshot, addresses: Int64Array, k: int) -> Int64Array:
    """Some of these documents, among which are the k with the greatest ids.

    No id below the k-th greatest of a sample can be one. About as many are left as were sampled.
    """
    if len(addresses) <= k:
        return addresses
    sample = addresses[:: math.isqrt(len(addresses) // k)]
    best = keep_best(snapshot, sample, np.zeros(len(sample), np.int64), k)
    return addresses[_reach_id(snapshot.ids, addresses, best.addresses[-1])]


@kernel
def _reach_id(ids: Bundle[StringArrays], addresses: Int64Array, least: int) -> BoolArray:
    """Whether each document's id is at least that of the document at the address `least`."""
    least_text, least_start, least_length = locate_id(ids, least)
    reaches = np.empty(len(addresses), np.bool_)
    for place in range(len(addresses)):
        text, start, length = locate_id(ids, addresses[place])
        reaches[place] = compare(text, start, length, least_text, least_start, least_length) >= 0
    return reaches
