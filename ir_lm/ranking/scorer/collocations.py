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

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.query.reading import Collocation
from ir_lm.ranking.scorer.clauses import Belief, Clause, Matches
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.sets import union, values_at
from ir_lm.smoothing import MaximumLikelihood, Smoothing
from ir_lm.storage.segment.positions import POSITIONS

_KIND = "phrase"


class _Found(NamedTuple):
    """A collocation, the rows of its words in the query's bag, and the documents that have it."""

    collocation: Collocation
    rows: list[int]
    matches: Matches


def with_collocations(
    function: ScoringFunction, collocations: Sequence[Collocation]
) -> ScoringFunction:
    """The function, whose bag has the words of these collocations, scoring them together too."""
    if not collocations:
        return function
    model = function.scorer.model
    if not function.scorer.snapshot.has(POSITIONS) or isinstance(model, MaximumLikelihood):
        return function
    occurring = list(_occurring(function, collocations))
    if not occurring:
        return function

    if isinstance(model, Smoothing):
        label = " | ".join(str(found.collocation) for found in occurring)
        clauses = [Clause(label, _KIND, 1.0, _mixture(function, occurring), is_correction=True)]
    else:
        # A model without probabilities, such as BM25, scores each as one more word.
        clauses = [
            Clause(str(collocation), _KIND, 1.0, belief)
            for collocation, _, matches in occurring
            if (belief := function.belief_in(collocation.terms, matches))
        ]
    return replace(function, clauses=(*function.clauses, *clauses))


def _occurring(function: ScoringFunction, collocations: Sequence[Collocation]) -> Iterator[_Found]:
    """Those that some document has. The words of any other are simply scored one by one."""
    words = function.bag.words
    for collocation in collocations:
        offsets = [offset for offset, term in enumerate(collocation.terms) if term != GAP]
        if not all(collocation.terms[offset] in words for offset in offsets):
            continue
        rows = [words.index(collocation.terms[offset]) for offset in offsets]
        matches = function.scanner.phrase(
            function.bag.terms.take(np.array(rows)), np.array(offsets)
        )
        df, _ = function.collection.frequencies(collocation.terms, matches.counts)
        if df:
            yield _Found(collocation, rows, matches)


def _mixture(function: ScoringFunction, occurring: Sequence[_Found]) -> Belief:
    """The logarithm of the mixture, less that of the words one by one."""
    collocations = [found.collocation for found in occurring]
    addresses = union(found.matches.addresses for found in occurring)
    counts = np.array([values_at(*found.matches, addresses) for found in occurring])
    sizes = function.scorer.sizes(addresses)
    words = function.words
    log_words = np.log(words.smoothed(words.counts(addresses), sizes))

    log_odds = np.log([collocation.odds for collocation in collocations])
    with np.errstate(divide="ignore"):
        log_ratios = np.log(counts / sizes.length) + log_odds[:, None]
    for log_ratio, found in zip(log_ratios, occurring, strict=True):
        for row in found.rows:
            log_ratio -= log_words[row]
    gains = _over_cuts(np.logaddexp, collocations, log_ratios)
    constant = -float(_over_cuts(np.logaddexp, collocations, log_odds[:, None])[0])

    def counts_at(wanted: Int64Array) -> Int64Array:
        # Collocations that overlap would count one place of a document twice.
        most = _over_cuts(np.maximum, collocations, counts.astype(np.float64))
        return values_at(addresses, most.astype(np.int64), wanted)

    return Belief(addresses, gains, constant, counts_at)


def _over_cuts(
    combine: np.ufunc, collocations: Sequence[Collocation], values: Float64Array
) -> Float64Array:
    """For each column, the sums of values over every set that does not overlap, combined.

    The collocations are in the order of their ends, and each has a row of values. With `logaddexp`
    and the logarithms of factors, the result is log Σ Π factor.
    """
    # Each element is the result for the sets of the first so many collocations.
    results = [np.zeros(values.shape[1])]
    for collocation, value in zip(collocations, values, strict=True):
        before = sum(other.stop <= collocation.start for other in collocations)
        results.append(combine(results[-1], results[before] + value))
    return results[-1]
