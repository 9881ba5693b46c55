"""Working out a scoring function for given documents, whether they match or not.

A score is a *total*, summed in fixed point as the top-k kernel sums it, plus the function's
constant. So a document scores the same to the last bit, however it was found.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Element, Float64Array, Int64Array
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.sets import has_each
from ir_lm.ranking.topk.gains import UNIT, add_fixed, gains_of_probabilities, to_fixed
from ir_lm.smoothing import MaximumLikelihood

_CELLS_AT_ONCE = 2**22
"""The size of a table of words by documents. More would save calls, and cost memory."""


def scores_of(function: ScoringFunction, addresses: Int64Array) -> Float64Array:
    """The score of each of these documents."""
    if isinstance(function.scorer.model, MaximumLikelihood) and not function.blend:
        return _unsmoothed_scores(function, addresses)
    return totals_of(function, addresses) / UNIT + function.constant


def totals_of(function: ScoringFunction, addresses: Int64Array) -> Int64Array:
    """The total of each of these documents."""
    if function.blend:
        return function.blend.totals(addresses)
    totals = _in_batches(_query_totals, function, addresses)
    if function.document_filter.priors:
        totals += function.document_filter.priors_of(addresses)
    if function.features:
        totals += feature_totals(function, addresses)
    return totals


def feature_totals(function: ScoringFunction, addresses: Int64Array) -> Int64Array:
    """The part of each document's total that comes from the features."""
    totals = np.zeros(len(addresses), np.int64)
    for feature in function.features:
        add_fixed(totals, feature.values(function.scorer.snapshot, addresses)[None])
    return totals


def _query_totals(function: ScoringFunction, addresses: Int64Array) -> Int64Array:
    """What the words and the clauses give."""
    boosts, baselines = function.scorer.document_factors(addresses)
    totals = to_fixed(function.length * baselines)
    for clause in function.clauses:
        add_fixed(totals, clause.weight * clause.belief.gains_at(addresses)[None])
    if not function.bag.words:
        return totals

    model = function.document_model
    if model is None:
        return totals + _plain_gains(function, addresses, boosts)
    if model.changed is None or model.inner is not None:
        return totals + _modelled_gains(function, addresses, baselines)
    # The others need no logarithm for a word that they lack, and so are much quicker.
    changed = has_each(model.changed, addresses)
    if changed.any():
        totals[changed] += _modelled_gains(function, addresses[changed], baselines[changed])
    if not changed.all():
        totals[~changed] += _plain_gains(function, addresses[~changed], boosts[~changed])
    return totals


def _plain_gains(
    function: ScoringFunction, addresses: Int64Array, boosts: Float64Array
) -> Int64Array:
    """The sum of each document's gains under the search's own smoothing."""
    factors = function.factors
    weights = function.bag.weights * factors.weight
    counts = function.words.counts(addresses)
    return function.scorer.gains(counts, boosts, weights, factors.term_boost)


def _modelled_gains(
    function: ScoringFunction, addresses: Int64Array, baselines: Float64Array
) -> Int64Array:
    """The same under the function's document model."""
    factors = function.factors
    probabilities = function.words.probabilities(function.document_model, addresses)
    weights = function.bag.weights * factors.weight
    return gains_of_probabilities(probabilities, weights, factors.constant, baselines)


def _unsmoothed_scores(function: ScoringFunction, addresses: Int64Array) -> Float64Array:
    """Scores by maximum likelihood, which may be minus infinity and so have no totals."""
    if function.clauses or function.document_model:
        function.scorer.require_smoothed()
    others = function.document_filter.priors_of(addresses) + feature_totals(function, addresses)
    shared = function.document_filter.shared_prior
    return _in_batches(_log_likelihoods, function, addresses) + others / UNIT + shared


def _log_likelihoods(function: ScoringFunction, addresses: Int64Array) -> Float64Array:
    with np.errstate(divide="ignore"):
        logarithms = np.log(function.words.probabilities(None, addresses))
    return np.asarray((function.bag.weights[:, None] * logarithms).sum(axis=0))


def _in_batches(
    compute: Callable[[ScoringFunction, Int64Array], NDArray[Element]],
    function: ScoringFunction,
    addresses: Int64Array,
) -> NDArray[Element]:
    """Compute a number for each document, taking only as many at once as fit in a table."""
    size = _CELLS_AT_ONCE // (len(function.bag.words) + 1)
    if len(addresses) <= size:
        return compute(function, addresses)
    starts = range(0, len(addresses), size)
    return np.concatenate([compute(function, addresses[start : start + size]) for start in starts])
