"""From n-gram counts to probabilities.

The notation is that of Chen and Goodman, *An Empirical Study of Smoothing Techniques for Language
Modeling* (1998). For a word w after a context h, with h′ for h without its first word, every
method here has the form

    p(w | h) = (c(hw) − D(hw)) / (c(h) + A)  +  γ(h) · p(w | h′)
    γ(h)     = (Σ_w D(hw) + A) / (c(h) + A)

where c(h) is Σ_w c(hw). Below the empty context comes a uniform choice among the words. A method
chooses the counts c, the discounts D and a pseudo-count A. A word that never followed h has only
the second term, so γ(h) is the back-off weight, and an ARPA file holds each model exactly.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ir_lm.arrays import Float64Array, Int32Array
from ir_lm.errors import ParameterError
from ir_lm.jit import kernel
from ir_lm.language.ngram.counts import NgramLevel, tally
from ir_lm.language.ngram.trie import Trie, empty_trie, frozen_trie, unigram_node
from ir_lm.language.text.tokens import START

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
"""D₁, D₂ and D₃₊ where the corpus leaves them undefined. They are KenLM's fallback too."""


class NgramEstimator(ABC):
    """A smoothing method, as its choice of c, D and A."""

    name: ClassVar[str]

    def counts(self, levels: list[NgramLevel], length: int) -> Int32Array:
        """c(hw) for the n-grams of this length. By default, their occurrences."""
        return levels[length - 1].occurrences

    @abstractmethod
    def discounts(self, counts: Int32Array) -> Float64Array:
        """D(hw): the part of each count that goes to the shorter context."""

    def pseudo_count(self, predictable_words: int) -> float:
        """A: the count that each context gains, all of which goes to the shorter context."""
        return 0.0

    def falls_back(self, counts: Int32Array) -> bool:
        """Whether these counts are too few to estimate the discounts from."""
        return False


@dataclass(frozen=True)
class KneserNeyEstimator(NgramEstimator):
    """Interpolated modified Kneser-Ney (Kneser and Ney, 1995; Chen and Goodman, 1998)."""

    name = "kneser-ney"

    def counts(self, levels: list[NgramLevel], length: int) -> Int32Array:
        """Below the full order, N₁₊(•hw): how many different words come before the n-gram."""
        occurrences = levels[length - 1].occurrences
        if length == len(levels):
            return occurrences
        continuation_counts = tally(levels[length].shortened, len(occurrences))
        openings = _sentence_openings(levels, length)
        continuation_counts[openings] = occurrences[openings]
        return continuation_counts

    def discounts(self, counts: Int32Array) -> Float64Array:
        """D₁, D₂ or D₃₊, for a count of 1, of 2, or of 3 or more."""
        by_count = np.array([0.0, *(_modified_discounts(counts) or FALLBACK_DISCOUNTS)])
        return by_count.take(counts, mode="clip")

    def falls_back(self, counts: Int32Array) -> bool:
        """Whether there are n-grams, but FALLBACK_DISCOUNTS must serve for them."""
        return bool(counts.any()) and _modified_discounts(counts) is None


def _modified_discounts(counts: Int32Array) -> tuple[float, ...] | None:
    """D₁, D₂ and D₃₊, or None unless all are defined and above 0.

    With n[k] for the number of n-grams whose count is k, Chen and Goodman estimate them as
    D[k] = k − (k + 1) · Y · n[k + 1] / n[k], where Y = n[1] / (n[1] + 2 · n[2]).
    """
    n = {k: int(np.count_nonzero(counts == k)) for k in (1, 2, 3, 4)}
    if not all(n.values()):
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = tuple(k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else None


@dataclass(frozen=True)
class JelinekMercerEstimator(NgramEstimator):
    """(1 − λ) · c(hw) / c(h) + λ · p(w | h′), with one λ throughout (Jelinek and Mercer, 1980).

    As in retrieval, λ weighs the shorter context. Chen and Goodman's λ is 1 minus this one.
    """

    name = "jm"
    lambda_: float = 0.7

    def __post_init__(self) -> None:
        if not 0 < self.lambda_ <= 1:
            raise ParameterError(f"lambda must be above 0 and at most 1, not {self.lambda_}")

    def discounts(self, counts: Int32Array) -> Float64Array:
        """The share λ of every count."""
        return counts * np.float64(self.lambda_)


@dataclass(frozen=True)
class WittenBellEstimator(NgramEstimator):
    """(c(hw) + T(h) · p(w | h′)) / (c(h) + T(h)), where T(h) different words follow h.

    This is the method of Witten and Bell (1991), interpolated. It takes the common form by adding 1
    to the count of each n-gram that was seen, and then discounting that 1.
    """

    name = "witten-bell"

    def counts(self, levels: list[NgramLevel], length: int) -> Int32Array:
        """The occurrences, and one more for being seen at all."""
        occurrences = levels[length - 1].occurrences
        return occurrences + np.sign(occurrences)

    def discounts(self, counts: Int32Array) -> Float64Array:
        """The count that was added."""
        return np.sign(counts).astype(np.float64)


@dataclass(frozen=True)
class MaximumLikelihoodEstimator(NgramEstimator):
    """c(hw) / c(h), for the longest context that was seen."""

    name = "ml"

    def discounts(self, counts: Int32Array) -> Float64Array:
        """Nothing is taken from any count."""
        return np.zeros(len(counts))


@dataclass(frozen=True)
class AdditiveEstimator(MaximumLikelihoodEstimator):
    """(c(hw) + α) / (c(h) + α · |V|) (Lidstone, 1920). Chen and Goodman write δ for α."""

    name = "additive"
    alpha: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.alpha < math.inf:
            raise ParameterError(f"alpha must be a finite number above 0, not {self.alpha}")

    def counts(self, levels: list[NgramLevel], length: int) -> Int32Array:
        """Only whole histories count, which leaves every shorter context uniform."""
        occurrences = levels[length - 1].occurrences
        if length == len(levels):
            return occurrences
        counts = np.zeros_like(occurrences)
        openings = _sentence_openings(levels, length)
        counts[openings] = occurrences[openings]
        return counts

    def pseudo_count(self, predictable_words: int) -> float:
        """α · |V|, which the uniform shorter context shares out as α for each word."""
        return self.alpha * predictable_words


def _sentence_openings(levels: list[NgramLevel], length: int) -> slice:
    """The n-grams of this length that begin with the start marker, and so follow no word."""
    bounds = np.array([START, START + 1], np.int32)
    for level in levels[1:length]:
        bounds = np.searchsorted(level.context, bounds).astype(np.int32)
    return slice(*bounds)


ESTIMATORS: dict[str, type[NgramEstimator]] = {
    "kneser-ney": KneserNeyEstimator,
    "witten-bell": WittenBellEstimator,
    "jm": JelinekMercerEstimator,
    "additive": AdditiveEstimator,
    "ml": MaximumLikelihoodEstimator,
}
_SYNONYMS = {"jelinek-mercer": "jm", "mle": "ml", "maximum-likelihood": "ml"}


def make_estimator(name: str, **parameters: float | None) -> NgramEstimator:
    """The method of that name. A parameter that is None was not given."""
    name = _SYNONYMS.get(name, name)
    if name not in ESTIMATORS:
        raise ParameterError.unknown("smoothing", name, ESTIMATORS)
    given = {key: value for key, value in parameters.items() if value is not None}
    for key in given:
        if not hasattr(ESTIMATORS[name], key):
            raise ParameterError(f"{name} smoothing has no parameter {key.rstrip('_')}")
    return ESTIMATORS[name](**given)


def estimate(levels: list[NgramLevel], estimator: NgramEstimator) -> tuple[Trie, list[int]]:
    """The model, and the n-gram lengths at which the estimator fell back on fixed discounts."""
    trie = empty_trie([level.word for level in levels], [level.context for level in levels])
    starts = trie.level_starts
    predictable_words = len(levels[0].word) - 1  # All but the start marker.
    pseudo_count = estimator.pseudo_count(predictable_words)
    probabilities = np.array([1 / predictable_words])
    fallback_lengths = []
    for length, level in enumerate(levels, start=1):
        counts = estimator.counts(levels, length)
        if estimator.falls_back(counts):
            fallback_lengths.append(length)
        probabilities, gamma = _interpolate(
            level, counts, estimator.discounts(counts), pseudo_count, probabilities
        )
        with np.errstate(divide="ignore"):
            np.log(probabilities, out=trie.logprob[starts[length] : starts[length + 1]])
            np.log(gamma, out=trie.backoff[starts[length - 1] : starts[length]])
    trie.logprob[unigram_node(START)] = -np.inf
    return frozen_trie(trie), fallback_lengths


@kernel
def _interpolate(
    level: NgramLevel,
    counts: Int32Array,
    discounts: Float64Array,
    pseudo_count: float,
    shorter_probabilities: Float64Array,
) -> tuple[Float64Array, Float64Array]:
    """p(w | h) for each n-gram of a level, and γ(h) for each n-gram of the level before.

    To save memory, the probabilities are written over the discounts.
    """
    totals = np.full(len(shorter_probabilities), pseudo_count)
    gamma = np.full(len(shorter_probabilities), pseudo_count)
    for ngram, context in enumerate(level.context):
        totals[context] += counts[ngram]
        gamma[context] += discounts[ngram]
    for context, total in enumerate(totals):
        # A context with no counts leaves everything to the shorter one.
        gamma[context] = gamma[context] / total if total else 1.0
    probabilities = discounts
    for ngram, context in enumerate(level.context):
        kept = (counts[ngram] - discounts[ngram]) / max(totals[context], 1.0)
        probabilities[ngram] = kept + gamma[context] * shorter_probabilities[level.shortened[ngram]]
    return probabilities, gamma
