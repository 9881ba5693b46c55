"""Finding the best documents under a scoring function, exactly, without scoring them all.

The top-k kernel knows only a query's words, its priors and its filter. For each other part of a
function there is an argument for which further documents could be among the best. Those
*candidates* are then scored in full.
"""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.document_models import DocumentModel
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.nearest import nearest
from ir_lm.ranking.scorer.scanner import Totals, WordQuery
from ir_lm.ranking.scorer.selection import admitted, keep_best
from ir_lm.ranking.scorer.sets import NOTHING, has_each, union
from ir_lm.ranking.scorer.totals import feature_totals, scores_of, totals_of
from ir_lm.ranking.topk.gains import UNIT
from ir_lm.smoothing import MaximumLikelihood

_DEEPENING = 4
"""How much deeper each search for candidates goes. More saves searches, and computes more."""


class OneMachine:
    """The `WholeCollection` of a process that scans every segment itself."""

    def frequencies(self, pattern: Hashable, counts: Int64Array) -> tuple[int, int]:
        """A pattern's df and cf, from its count in each document that has it."""
        return len(counts), int(counts.sum())

    def best(self, function: ScoringFunction, k: int) -> ScoredDocuments:
        """The k best documents."""
        return best_scanned(function, k)

    def nearest(self, function: ScoringFunction, vector: Float64Array, k: int) -> ScoredDocuments:
        """The k nearest documents."""
        skipped = function.skipped
        return nearest(function.document_filter, vector, k, skipped, exhaustive=function.exhaustive)

    def covering(self, function: ScoringFunction, addresses: Int64Array) -> ScoringFunction:
        """The function itself, which can score any document."""
        return function


def best_scanned(function: ScoringFunction, k: int) -> ScoredDocuments:
    """The k best of the documents that the function's scanner searches."""
    function.scorer.require_smoothed()
    if function.is_empty:
        return ScoredDocuments(NOTHING, np.empty(0))
    addresses, totals = _best_totals(function, k)
    return ScoredDocuments(addresses, totals / UNIT + function.constant)


def best_corrected(function: ScoringFunction, by_words: Totals, k: int) -> ScoredDocuments:
    """As `best_scanned`, given the k best by the words alone, if clauses are all that it adds."""
    if not all(clause.is_correction and not clause.can_lower for clause in function.clauses):
        return best_scanned(function, k)
    # The documents of the clauses can only rise, and all others keep their totals.
    risen = union(clause.belief.addresses for clause in function.clauses)
    risen = risen[admitted(risen, function.document_filter, function.skipped)]
    unchanged = ~has_each(risen, by_words.addresses)
    addresses = np.concatenate([risen, by_words.addresses[unchanged]])
    totals = np.concatenate([totals_of(function, risen), by_words.totals[unchanged]])
    addresses, totals = keep_best(function.scorer.snapshot, addresses, totals, k)
    return ScoredDocuments(addresses, totals / UNIT + function.constant)


def in_order(function: ScoringFunction, addresses: Int64Array) -> ScoredDocuments:
    """Those of these documents that a search may return, matching or not, best first."""
    snapshot = function.scorer.snapshot
    addresses = addresses[admitted(addresses, function.document_filter, function.skipped)]
    count = max(len(addresses), 1)
    if isinstance(function.scorer.model, MaximumLikelihood):
        # Its scores have no totals, so their ranks are sorted instead.
        scores, ranks = np.unique(scores_of(function, addresses), return_inverse=True)
        addresses, ranks = keep_best(snapshot, addresses, ranks, count)
        return ScoredDocuments(addresses, scores[ranks])
    addresses, totals = keep_best(snapshot, addresses, totals_of(function, addresses), count)
    return ScoredDocuments(addresses, totals / UNIT + function.constant)


def filtered_scores(function: ScoringFunction, addresses: Int64Array) -> Float64Array:
    """The documents' scores, with minus infinity for each that a search may not return."""
    kept = admitted(addresses, function.document_filter, function.skipped)
    scores = np.full(len(addresses), -np.inf)
    scores[kept] = scores_of(function, addresses)[kept]
    return scores


def _best_totals(function: ScoringFunction, k: int) -> Totals:
    if function.blend:
        return _best_among(function, function.scanner.own(function.blend.candidates), k)
    if function.features and not function.exhaustive:
        return _best_with_features(function, k)
    if not (function.clauses or function.document_model or function.exhaustive):
        return _best_by_words(function, function.document_filter, k)
    return _best_among(function, _candidates(function, function.document_model, k), k)


def _best_among(function: ScoringFunction, addresses: Int64Array, k: int) -> Totals:
    addresses = addresses[admitted(addresses, function.document_filter, function.skipped)]
    return keep_best(function.scorer.snapshot, addresses, totals_of(function, addresses), k)


def _best_by_words(function: ScoringFunction, document_filter: DocumentFilter, k: int) -> Totals:
    query = WordQuery(
        function.bag, function.factors, function.length, document_filter, function.skipped
    )
    return function.scanner.top(query, k)


def _best_with_features(function: ScoringFunction, k: int) -> Totals:
    """Go down the ranking without features, until no document below could rise far enough."""
    upper_bounds = [feature.upper_bound * UNIT for feature in function.features]
    if not all(map(math.isfinite, upper_bounds)):
        return _best_totals(replace(function, exhaustive=True), k)
    greatest_rise = sum(map(math.ceil, upper_bounds))

    without_features = replace(function, features=())
    features = np.empty(0, np.int64)
    depth = k
    while True:
        depth *= _DEEPENING
        addresses, totals = _best_totals(without_features, depth)
        # A deeper ranking starts with the last one, whose features are known.
        features = np.concatenate([features, feature_totals(function, addresses[len(features) :])])
        best = keep_best(function.scorer.snapshot, addresses, totals + features, k)
        if len(addresses) < depth or int(totals[-1]) + greatest_rise < int(best.totals[-1]):
            return best


def _candidates(function: ScoringFunction, model: DocumentModel | None, k: int) -> Int64Array:
    """Documents, in order, among which the k best must be if this model gives p(w|d)."""
    if model is None:
        return _matching(function) if function.exhaustive else _clause_candidates(function, k)
    if model.changed is None:
        # The index bounds counts in whole documents only, which leaves nothing to prune by.
        return _candidates(replace(function, exhaustive=True), model.inner, k)
    # Any of the changed documents may rise or fall, and the rest keep their order.
    unchanged = _candidates(function, model.inner, k + len(model.changed))
    return union([function.scanner.own(model.changed), unchanged])


def _clause_candidates(function: ScoringFunction, k: int) -> Int64Array:
    """Every document that matches a clause, and the best k by the words alone.

    Outside the clauses' documents, the kernel's total is the whole total. Inside them it is a
    lower bound, so one that takes a place among the kernel's k best deserves it. If a clause can
    lower a score that is not so, and the kernel must find k others.
    """
    if any(clause.belief.varies_everywhere for clause in function.clauses):
        return _matching(function)
    in_clauses = union(clause.belief.addresses for clause in function.clauses)
    if not function.bag.words:
        return in_clauses
    document_filter = function.document_filter
    if any(clause.can_lower for clause in function.clauses):
        document_filter = document_filter.without(in_clauses)
    return union([in_clauses, np.sort(_best_by_words(function, document_filter, k).addresses)])


def _matching(function: ScoringFunction) -> Int64Array:
    """Every document that holds a word or matches a clause."""
    postings = map(function.scanner.postings, function.bag.terms.numbers)
    with_words = union(matches.addresses for matches in postings)
    return union([with_words, *(clause.belief.addresses for clause in function.clauses)])
