"""The arithmetic of fusing several ranked lists of one query into one.

Each list gives each of its documents a *vote*, and a document's fused score is the sum of its
votes. A list that lacks a document gives it nothing. By reciprocal rank:

    first list    a 1/61   b 1/62
    second list   b 1/61   c 1/62
    fused         b 1/61 + 1/62   a 1/61   c 1/62

`results/fused_runs.py` applies this to whole runs.
"""

from collections.abc import Sequence

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array

RANK_CONSTANT = 60
"""What is added to each rank, as in Cormack, Clarke and Büttcher (2009)."""


def reciprocal_ranks(count: int, constant: float = RANK_CONSTANT) -> Float64Array:
    """The votes of a list of so many documents, best first: 1 / (constant + rank), from rank 1."""
    return 1 / (constant + np.arange(1, count + 1, dtype=np.float64))


def min_max(scores: Float64Array) -> Float64Array:
    """Finite scores, stretched to run from 0 to 1. If all are equal, each is the best, and is 1."""
    # Halving is exact, and keeps the widest range of scores from overflowing.
    halves = scores / 2
    if not len(halves) or halves.min() == halves.max():
        return np.ones(len(halves))
    stretched: Float64Array = (halves - halves.min()) / (halves.max() - halves.min())
    return stretched


def summed_votes(
    documents: Sequence[Int64Array], votes: Sequence[Float64Array]
) -> tuple[Int64Array, Float64Array]:
    """Every document of the lists, in ascending order, and the sum of its votes.

    A document is any integer, and is in a list at most once. Its votes are added from the least to
    the greatest, so that no sum depends on the order of the lists, and equal votes tie exactly.
    """
    distinct, places = np.unique(np.concatenate(documents), return_inverse=True)
    all_votes = np.concatenate(votes)
    ascending = np.argsort(all_votes, kind="stable")
    sums = np.zeros(len(distinct))
    np.add.at(sums, places[ascending], all_votes[ascending])
    return distinct, sums
