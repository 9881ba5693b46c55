"""Scoring texts that are not in the index, with the statistics of the collection that is."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.topk.gains import UNIT
from ir_lm.smoothing import DocumentSizes, Smoothing
from ir_lm.smoothing.base import CosineModel


def scores_of_texts(function: ScoringFunction, texts: Sequence[Sequence[str]]) -> Float64Array:
    """What the function's words give each text, which is a list of terms."""
    bag = function.bag
    if not bag.words:
        return np.zeros(len(texts))
    scorer = function.scorer
    tallies = [Counter(terms) for terms in texts]
    counts = np.array([[tally[word] for tally in tallies] for word in bag.words], np.int64)
    sizes = DocumentSizes(np.array(list(map(len, texts))), np.array(list(map(len, tallies))))
    if isinstance(scorer.model, Smoothing):
        # Maximum likelihood gives a missing word a probability of 0.
        with np.errstate(divide="ignore"):
            logarithms = np.log(function.words.smoothed(counts, sizes))
        return np.asarray((bag.weights[:, None] * logarithms).sum(axis=0))

    boosts, baselines = scorer.model.document_factors(sizes, scorer.statistics)
    if isinstance(scorer.model, CosineModel):
        boosts = boosts / [np.linalg.norm(1 + np.log([*tally.values()])) or 1 for tally in tallies]
    factors = function.factors
    gains = scorer.gains(counts, boosts, bag.weights * factors.weight, factors.term_boost)
    # A text that is no document has no prior.
    constant = function.constant - function.document_filter.shared_prior
    return gains / UNIT + function.length * baselines + constant
