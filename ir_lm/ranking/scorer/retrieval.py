"""Finding the best documents under a scoring function, exactly, without scoring them all.

The top-k kernel knows only words, priors and a filter. Every other part of a function helps it in
one or both of two ways. It *lists* the documents in which it may do anything, as a phrase lists its
matches, and those are scored in full. And it gives a ceiling (see ceilings.py) on what it adds to
all the others. The kernel ranks those by their ceilings, and they are scored from the top down,
until no ceiling is left that reaches the k-th best score.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.bags import Bag
from ir_lm.ranking.scorer.ceilings import Ceiling
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.nearest import nearest
from ir_lm.ranking.scorer.scanner import Totals, WordQuery
from ir_lm.ranking.scorer.selection import admitted, keep_best
from ir_lm.ranking.scorer.sets import NOTHING, has_each, union
from ir_lm.ranking.scorer.totals import feature_totals, scores_of, totals_of
from ir_lm.ranking.topk.gains import LOWEST, UNIT
from ir_lm.smoothing import MaximumLikelihood
from ir_lm.smoothing.base import TermFactors

_DEEPENING = 4
"""How much deeper each search for candidates goes. More saves searches, and computes more."""

_SPARE_CEILINGS = 100
"""The first search by ceilings finds this many, and half of k, beyond k. That often is enough."""

_FEW_POSTINGS = 2000
"""With no more than this for a first search to pass over, it is quicker to score every match."""

_ROUNDING = 1e-7
"""For each unit of weight, far more than rounding could set a score above its ceiling."""


class _Plan(NamedTuple):
    """How to search by one function."""

    listed: Int64Array
    query: WordQuery
    """For any other document, the kernel's total is at most `slack` below the true one."""
    slack: int
    depth: int
    """How many documents the kernel is first asked for."""
    enough: float = math.inf
    """If its totals are the true ones, a depth at which it has surely found all that count."""

    @property
    def is_exact(self) -> bool:
        """Whether the kernel's totals are the true ones."""
        return math.isfinite(self.enough)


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
        return function.scanner.top(_word_query(function), k)
    plan = None if function.exhaustive else _plan(function, k)
    if plan is None:
        return _best_among(function, _matching(function), k)
    return _best_by_plan(function, plan, k)


def _best_among(function: ScoringFunction, addresses: Int64Array, k: int) -> Totals:
    addresses = addresses[admitted(addresses, function.document_filter, function.skipped)]
    return keep_best(function.scorer.snapshot, addresses, totals_of(function, addresses), k)


def _word_query(function: ScoringFunction) -> WordQuery:
    return WordQuery(
        function.bag, function.factors, function.length, function.document_filter, function.skipped
    )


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


def _plan(function: ScoringFunction, k: int) -> _Plan | None:
    """A plan to find the k best, unless every match must be scored, or is best scored."""
    clauses = function.clauses
    ceilings = [(clause.weight, clause.belief.ceiling) for clause in clauses]
    if not all(math.isfinite(ceiling.slack) for _, ceiling in ceilings):
        return None
    model = function.document_model
    of_model = function.words.ceiling(model, function.scanner, has_clauses=bool(clauses))
    if of_model is None:
        return None
    # The words of a ceiling need the search's own factors of documents.
    if of_model.tables and any(ceiling.words for _, ceiling in ceilings):
        return None

    listed = union([of_model.listed, *(clause.belief.addresses for clause in clauses)])
    query = _word_query(function)
    if not (of_model.tables or any(clause.belief.varies_everywhere for clause in clauses)):
        # A listed document that takes a place in the kernel's ranking deserves it, unless it falls.
        may_fall = listed if any(clause.can_lower for clause in clauses) else of_model.listed
        enough = k + len(may_fall)
        # Few fall far. But with many listed, their floor keeps even a deep search short.
        depth = enough if len(listed) >= 2 * k else k + len(may_fall) // _DEEPENING
        return _Plan(listed, query, 0, depth, enough)

    query = _with_ceilings(function, ceilings)._replace(tables=of_model.tables)
    depth = k + k // 2 + _SPARE_CEILINGS
    if query.bag.terms.df.sum() <= depth + _FEW_POSTINGS:
        return None
    weights = query.bag.weights @ query.factors.weight + sum(weight for weight, _ in ceilings)
    slack = sum(weight * ceiling.slack for weight, ceiling in ceilings) + _ROUNDING * weights
    # Each part of a total is also rounded to a whole unit.
    parts = len(query.bag.words) + len(clauses) + 1
    return _Plan(listed, query, math.ceil(slack * UNIT) + 2 * parts, depth)


def _with_ceilings(
    function: ScoringFunction, ceilings: Sequence[tuple[float, Ceiling]]
) -> WordQuery:
    """The function's words, and then those of these ceilings, each with its clause's weight."""
    words = list(function.bag.words)
    weights = (function.bag.weights * function.factors.weight).tolist()
    term_boosts = function.factors.term_boost.tolist()
    for weight, ceiling in ceilings:
        words += ceiling.words
        weights += [weight * ceiling.weight] * len(ceiling.words)
        term_boosts += ceiling.term_boosts.tolist()
    function.scorer.check_weights(sum(weights), function.length)
    return _word_query(function)._replace(
        bag=Bag(words, np.array(weights), function.finding_terms),
        factors=TermFactors(np.ones(len(words)), np.array(term_boosts), np.zeros(len(words))),
    )


def _best_by_plan(function: ScoringFunction, plan: _Plan, k: int) -> Totals:
    """Score the listed documents, and then as much of the kernel's ranking as could beat them."""
    if not plan.query.bag.words:
        return _best_among(function, plan.listed, k)
    addresses = plan.listed[admitted(plan.listed, function.document_filter, function.skipped)]
    totals = totals_of(function, addresses) if len(addresses) else NOTHING

    def floor() -> int:
        return int(np.partition(totals, -k)[-k]) - plan.slack if len(totals) >= k else LOWEST

    seen = 0
    depth = plan.depth
    while True:
        found = function.scanner.top(plan.query._replace(floor=floor()), depth)
        # A deeper ranking starts with the last one. Addresses in order are looked up fastest.
        new = seen + found.addresses[seen:].argsort()
        new = new[~has_each(plan.listed, found.addresses[new])]
        addresses = np.concatenate([addresses, found.addresses[new]])
        of_new = found.totals[new] if plan.is_exact else totals_of(function, found.addresses[new])
        totals = np.concatenate([totals, of_new])
        if depth >= plan.enough or len(found.totals) < depth or found.totals[-1] < floor():
            return keep_best(function.scorer.snapshot, addresses, totals, k)
        seen = depth
        # The floor keeps the next search short, so that a great depth costs little.
        depth = int(min(depth * _DEEPENING**2, plan.enough))


def _matching(function: ScoringFunction) -> Int64Array:
    """Every document that holds a word, matches a clause or is changed by a document model."""
    postings = map(function.scanner.postings, function.finding_terms.numbers)
    with_words = union(matches.addresses for matches in postings)
    return union([with_words, *map(function.scanner.own, function.listed)])
