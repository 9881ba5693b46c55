"""Plain queries, many in one call of the top-k kernel, with no scoring function for each."""

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.bags import Bags, score_bags, sum_bags
from ir_lm.ranking.scorer.counting import count_terms
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.index_scorer import BatchResults, IndexScorer
from ir_lm.ranking.topk.gains import LOWEST
from ir_lm.ranking.topk.traversal import search_batch
from ir_lm.storage.addresses import NO_ADDRESS

_NONE_SKIPPED = np.array([NO_ADDRESS], np.int64)


def rank_bags(
    scorer: IndexScorer, bags: Bags, document_filter: DocumentFilter, skipped: Int64Array, k: int
) -> tuple[BatchResults, Float64Array]:
    """The k best documents of each bag, and the scores that their totals stand for."""
    weights = bags.whole.weights
    factors = scorer.query_factors(bags)
    lengths = bags.sums(weights)
    # The limit on a query's length keeps the built-in models' sums in range.
    if not scorer.is_built_in:
        heaviest = bags.sums(weights * factors.weight).max(initial=0)
        scorer.check_weights(heaviest, lengths.max(initial=0))
    found = scorer.top(bags, factors, lengths, document_filter, skipped, k)
    return found, bags.scores(found.totals, found.starts, factors.constant)


def rank_one(
    scorer: IndexScorer, terms: str, document_filter: DocumentFilter, k: int
) -> tuple[Int64Array, Float64Array, bytes]:
    """The addresses, scores and packed ids that `rank_bags` gives for one query's counted terms.

    It takes the same steps without the records that pass between them, since on a small index
    those cost more than the search. The model must be built in, and no cosine.
    """
    snapshot = scorer.snapshot
    starts, weights, numbers, df, cf = count_terms(snapshot, [terms])
    term_weights, term_boosts, constants = scorer.model.term_factors(df, cf, scorer.statistics)
    totals, addresses, result_starts, packed_ids, id_starts = search_batch(
        snapshot.postings,
        snapshot.ids,
        scorer.tables,
        document_filter.bundle,
        scorer.discount,
        scorer.curve_code,
        starts,
        numbers,
        weights * term_weights,
        term_boosts,
        sum_bags(weights, starts),
        _NONE_SKIPPED,
        min(k, scorer.statistics.documents or 1),
        LOWEST,
    )
    scores = score_bags(totals, result_starts, weights, constants, starts)
    return addresses[: len(scores)], scores, packed_ids[: id_starts[1]].tobytes()
