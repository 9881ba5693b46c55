"""Plain queries, many in one call of the top-k kernel, with no scoring function for each."""

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.bags import Bags
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.index_scorer import BatchResults, IndexScorer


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
