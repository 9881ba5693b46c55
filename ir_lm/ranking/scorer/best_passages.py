"""Ranking whole documents by their best passages, exactly.

    passages    b#2 -3.0   a#1 -4.0   b#1 -4.5   c#3 -5.0
    documents   b   -3.0   a   -4.0              c   -5.0

A ranked document keeps the address of its best passage, which gives its snippet and explanation.
"""

from dataclasses import replace

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.jit import pack
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.retrieval import best_scanned, in_order
from ir_lm.ranking.topk.result_ids import pack_ids
from ir_lm.ranking.topk.result_order import sort_best
from ir_lm.smoothing import MaximumLikelihood
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.passages import document_ids
from ir_lm.strings import Strings
from ir_lm.strings.packed import StringArrays

_DEEPENING = 4
"""How much deeper each search for passages goes. More saves searches, and makes each slower."""


def best_documents(function: ScoringFunction, k: int) -> ScoredDocuments:
    """The k best documents: go down the passages until no other document could take a place."""
    depth = k
    while True:
        depth *= _DEEPENING
        passages = best_scanned(function, depth)
        best = one_per_document(function.scorer.snapshot, passages).first(k)
        if len(passages.scores) < depth:
            return best
        # A passage that is yet to come may tie with the last, and its document have a greater id.
        if len(best.scores) == k and passages.scores[-1] < best.scores[-1]:
            return best


def documents_in_order(function: ScoringFunction, documents: Int64Array) -> ScoredDocuments:
    """Those of these documents that a search may return, matching or not, best first.

    As in a search, a document has the score of its best passage that matches. Only if none matches
    do the others count.
    """
    snapshot = function.scorer.snapshot
    passages = snapshot.all_passages(documents)
    ranked = in_order(function, passages)
    # Without smoothing there is no search, and what does not match scores the least anyway.
    if len(passages) and not isinstance(function.scorer.model, MaximumLikelihood):
        narrowed = replace(function, document_filter=function.document_filter.only(passages))
        matching = best_scanned(narrowed, len(passages)).addresses
        has_match = np.isin(
            snapshot.first_passages(ranked.addresses), snapshot.first_passages(matching)
        )
        counts = np.isin(ranked.addresses, matching) | ~has_match
        ranked = ScoredDocuments(ranked.addresses[counts], ranked.scores[counts])
    return one_per_document(snapshot, ranked)


def best_passages_of(function: ScoringFunction, documents: Int64Array) -> Int64Array:
    """For each document, its best passage, or its first if a search may return none of them."""
    best = documents_in_order(function, documents).addresses
    firsts = function.scorer.snapshot.first_passages(best)
    best_of = dict(zip(firsts.tolist(), best.tolist(), strict=True))
    return np.array([best_of.get(first, first) for first in documents.tolist()], np.int64)


def one_per_document(snapshot: Snapshot, ranked: ScoredDocuments) -> ScoredDocuments:
    """Each document's best among ranked passages, best first. Ties go to the greater document."""
    documents = snapshot.first_passages(ranked.addresses)
    # Where a document's passages tie, as they do without a query, its opening shows it best.
    preferred = np.lexsort((ranked.addresses != documents, -ranked.scores))
    _, places = np.unique(documents[preferred], return_index=True)
    kept = preferred[np.sort(places)]
    addresses = ranked.addresses[kept]
    scores = ranked.scores[kept]
    if (scores[:-1] > scores[1:]).all():
        return ScoredDocuments(addresses, scores)
    # Ids sort otherwise without their numbers: `a#1` follows `a!#1`, but `a` precedes `a!`.
    ids = Strings.from_bytes(packed_result_ids(snapshot, addresses, by_document=True))
    _, ranks = np.unique(scores, return_inverse=True)
    order = np.arange(len(scores))
    sort_best(pack(StringArrays, [StringArrays(ids.blob, ids.starts)]), ranks, order, len(order))
    return ScoredDocuments(addresses[order], scores[order])


def packed_result_ids(snapshot: Snapshot, addresses: Int64Array, by_document: bool) -> bytes:
    """The ids that results show for these addresses, each ended by NUL."""
    packed = pack_ids(snapshot.ids, addresses).tobytes()
    return document_ids(packed) if by_document else packed
