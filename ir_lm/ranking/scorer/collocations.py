"""Scoring words that belong together, such as "down syndrome", without leaving log P(q|d).

A document's model can give such words in two ways: one by one, or all at once, by copying them
from a place in the document. So with c places that have them, among n,

    P(down syndrome | d) = (p(down|d) · p(syndrome|d) + odds · c / n) / (1 + odds)

Both ways are distributions over pairs of words, if the end of a field counts as a word, and so
their mixture is one too. Where collocations overlap, as in "land mine ban", the mixture is over
every way to cut the query into single words and collocations.

For a document that has none of them, this is the words' own probability times a constant. So the
top-k kernel still ranks those documents, and only the few that have one need more work.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.arrays import Float64Array
from ir_lm.ranking.query.reading import Collocation
from ir_lm.ranking.scorer.clauses import Belief, Clause, Matches
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.sets import union, values_at
from ir_lm.smoothing import MaximumLikelihood, Smoothing
from ir_lm.storage.segment.positions import POSITIONS

_KIND = "phrase"


def with_collocations(
    function: ScoringFunction, collocations: Sequence[Collocation]
) -> ScoringFunction:
    """The function, whose bag has the words of these collocations, scoring them together too."""
    if not collocations:
        return function
    return replace(function, clauses=(*function.clauses, *_clauses(function, collocations)))


def _clauses(function: ScoringFunction, collocations: Sequence[Collocation]) -> tuple[Clause, ...]:
    model = function.scorer.model
    if not function.scorer.snapshot.has(POSITIONS) or isinstance(model, MaximumLikelihood):
        return ()
    rows = {word: row for row, word in enumerate(function.bag.words)}
    known = [one for one in collocations if all(term in rows for term in one.terms if term != GAP)]
    if not known:
        return ()
    word_rows = [[rows[term] for term in one.terms if term != GAP] for one in known]
    matches = [_find(function, *pair) for pair in zip(known, word_rows, strict=True)]
    if isinstance(model, Smoothing):
        belief = _mixture(function, known, word_rows, matches)
        return (Clause(" | ".join(map(str, known)), _KIND, 1.0, belief, is_correction=True),)

    # A model without probabilities, such as BM25, scores each as one more word.
    clauses = []
    for collocation, found in zip(known, matches, strict=True):
        as_word = function.belief_in(collocation.terms, found)
        if as_word:
            clauses.append(Clause(str(collocation), _KIND, 1.0, as_word))
    return tuple(clauses)


def _find(function: ScoringFunction, collocation: Collocation, rows: list[int]) -> Matches:
    """The documents that have a collocation, whose words are in these rows of the bag."""
    offsets = [offset for offset, term in enumerate(collocation.terms) if term != GAP]
    return function.scanner.phrase(function.bag.terms.take(np.array(rows)), np.array(offsets))


def _mixture(
    function: ScoringFunction,
    collocations: Sequence[Collocation],
    word_rows: Sequence[list[int]],
    matches: Sequence[Matches],
) -> Belief:
    """The logarithm of the mixture, less that of the words one by one."""
    addresses = union(found.addresses for found in matches)
    counts = np.array([values_at(*found, addresses) for found in matches])
    sizes = function.scorer.sizes(addresses)
    words = function.words
    log_words = np.log(words.smoothed(words.counts(addresses), sizes))

    log_odds = np.log([collocation.odds for collocation in collocations])
    with np.errstate(divide="ignore"):
        log_ratios = np.log(counts / sizes.length) + log_odds[:, None]
    for log_ratio, rows in zip(log_ratios, word_rows, strict=True):
        for row in rows:
            log_ratio -= log_words[row]
    gains = _log_sum_over_cuts(collocations, log_ratios)
    constant = -float(_log_sum_over_cuts(collocations, log_odds[:, None])[0])
    return Belief(addresses, gains, constant, counts.sum(axis=0))


def _log_sum_over_cuts(
    collocations: Sequence[Collocation], log_factors: Float64Array
) -> Float64Array:
    """For each column, log Σ Π factor over every set of collocations that do not overlap.

    The collocations are in the order of their ends, and each has a row of factors.
    """
    # Each element is the sum over the sets of the first so many collocations.
    sums = [np.zeros(log_factors.shape[1])]
    for collocation, log_factor in zip(collocations, log_factors, strict=True):
        before = sum(other.stop <= collocation.start for other in collocations)
        sums.append(np.logaddexp(sums[-1], sums[before] + log_factor))
    return sums[-1]
