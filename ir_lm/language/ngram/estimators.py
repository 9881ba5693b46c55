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
from typing import ClassVar, NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int32Array
from ir_lm.errors import ParameterError
from ir_lm.jit import inline, kernel, prefetch
from ir_lm.language.ngram.counts import LOOK_AHEAD, NgramLevel
from ir_lm.language.ngram.trie import Trie, frozen_trie, unigram_node
from ir_lm.language.text.tokens import START

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
"""D₁, D₂ and D₃₊ where the corpus leaves them undefined. They are KenLM's fallback too."""


class Discounts(NamedTuple):
    """D(hw), the part of a count that goes to the shorter context: an amount, plus a share."""

    amounts: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """For a count of 0, of 1, of 2, and of 3 or more."""
    share: float = 0.0
    is_fallback: bool = False
    """Whether the counts were too few to estimate the amounts from."""


class NgramEstimator(ABC):
    """A smoothing method, as its choice of c, D and A."""

    name: ClassVar[str]

    def adjust_counts(self, levels: list[NgramLevel], length: int) -> None:  # noqa: B027
        """Turn the occurrences of the n-grams of this length into c(hw). By default they are."""

    @abstractmethod
    def discounts(self, counts: Int32Array) -> Discounts:
        """D(hw), given c(hw) for all the n-grams of one length."""

    def pseudo_count(self, predictable_words: int) -> float:
        """A: the count that each context gains, all of which goes to the shorter context."""
        return 0.0


@dataclass(frozen=True)
class KneserNeyEstimator(NgramEstimator):
    """Interpolated modified Kneser-Ney (Kneser and Ney, 1995; Chen and Goodman, 1998)."""

    name = "kneser-ney"

    def adjust_counts(self, levels: list[NgramLevel], length: int) -> None:
        """Below the full order, N₁₊(•hw): how many different words come before the n-gram."""
        if length < len(levels):
            # A sentence's opening follows no word, and so keeps its occurrences.
            _clear_all_but_openings(levels, length)
            _tally(levels[length].shortened, levels[length - 1].counts)

    def discounts(self, counts: Int32Array) -> Discounts:
        """D₁, D₂ or D₃₊, for a count of 1, of 2, or of 3 or more."""
        estimated = _modified_discounts(counts)
        if estimated is None:
            return Discounts((0.0, *FALLBACK_DISCOUNTS), is_fallback=bool(counts.any()))
        return Discounts((0.0, *estimated))


@kernel
def _tally(values: Int32Array, counts: Int32Array) -> None:
    """Add 1 to the count of each value."""
    for value in values:
        counts[np.uint32(value)] += 1


def _modified_discounts(counts: Int32Array) -> tuple[float, float, float] | None:
    """D₁, D₂ and D₃₊, or None unless all are defined and above 0.

    With n[k] for the number of n-grams whose count is k, Chen and Goodman estimate them as
    D[k] = k − (k + 1) · Y · n[k + 1] / n[k], where Y = n[1] / (n[1] + 2 · n[2]).
    """
    n = {k: int(np.count_nonzero(counts == k)) for k in (1, 2, 3, 4)}
    if not all(n.values()):
        return None
    y = n[1] / (n[1] + 2 * n[2])
    one, two, more = (k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3))
    return (one, two, more) if min(one, two, more) > 0 else None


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

    def discounts(self, counts: Int32Array) -> Discounts:
        """The share λ of every count."""
        return Discounts(share=float(self.lambda_))


@dataclass(frozen=True)
class WittenBellEstimator(NgramEstimator):
    """(c(hw) + T(h) · p(w | h′)) / (c(h) + T(h)), where T(h) different words follow h.

    This is the method of Witten and Bell (1991), interpolated. It takes the common form by adding 1
    to the count of each n-gram that was seen, and then discounting that 1.
    """

    name = "witten-bell"

    def adjust_counts(self, levels: list[NgramLevel], length: int) -> None:
        """The occurrences, and one more for being seen at all."""
        counts = levels[length - 1].counts
        counts += counts > 0

    def discounts(self, counts: Int32Array) -> Discounts:
        """The count that was added."""
        return Discounts((0.0, 1.0, 1.0, 1.0))


@dataclass(frozen=True)
class MaximumLikelihoodEstimator(NgramEstimator):
    """c(hw) / c(h), for the longest context that was seen."""

    name = "ml"

    def discounts(self, counts: Int32Array) -> Discounts:
        """Nothing is taken from any count."""
        return Discounts()


@dataclass(frozen=True)
class AdditiveEstimator(MaximumLikelihoodEstimator):
    """(c(hw) + α) / (c(h) + α · |V|) (Lidstone, 1920). Chen and Goodman write δ for α."""

    name = "additive"
    alpha: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.alpha < math.inf:
            raise ParameterError(f"alpha must be a finite number above 0, not {self.alpha}")

    def adjust_counts(self, levels: list[NgramLevel], length: int) -> None:
        """Only whole histories count, which leaves every shorter context uniform."""
        if length < len(levels):
            _clear_all_but_openings(levels, length)

    def pseudo_count(self, predictable_words: int) -> float:
        """α · |V|, which the uniform shorter context shares out as α for each word."""
        return self.alpha * predictable_words


def _clear_all_but_openings(levels: list[NgramLevel], length: int) -> None:
    """Set the counts of this length to 0, except where the n-gram begins with the start marker."""
    bounds = np.array([START, START + 1])
    for level in levels[1:length]:
        bounds = level.context_starts[bounds] - level.context_starts[0]
    start, stop = bounds
    counts = levels[length - 1].counts
    counts[:start] = 0
    counts[stop:] = 0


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


def estimate(
    trie: Trie, levels: list[NgramLevel], estimator: NgramEstimator
) -> tuple[Trie, list[int]]:
    """The model, and the n-gram lengths at which the estimator fell back on fixed discounts.

    The trie and its levels come from `count_ngrams`. The model overwrites the levels.
    """
    predictable_words = len(levels[0].counts) - 1  # All but the start marker.
    pseudo_count = float(estimator.pseudo_count(predictable_words))
    shorter = np.array([1 / predictable_words])
    fallback_lengths = []
    for length, level in enumerate(levels, start=1):
        estimator.adjust_counts(levels, length)
        discounts = estimator.discounts(level.counts)
        if discounts.is_fallback:
            fallback_lengths.append(length)
        # The next level needs these with all their digits, which the trie does not keep.
        probabilities = np.empty(len(level.counts) if length < len(levels) else 0)
        _interpolate(trie, length, level, discounts, pseudo_count, shorter, probabilities)
        shorter = probabilities
    trie.logprob[unigram_node(START)] = -np.inf
    return frozen_trie(trie), fallback_lengths


@kernel
def _interpolate(
    trie: Trie,
    length: int,
    level: NgramLevel,
    discounts: Discounts,
    pseudo_count: float,
    shorter_probabilities: Float64Array,
    probabilities: Float64Array,
) -> None:
    """Give a level's nodes their words and log p(w | h), and those of the level before log γ(h).

    `probabilities` gets p(w | h) itself, unless it is empty.
    """
    first_context = trie.level_starts[length - 1]
    first_node = trie.level_starts[length]
    shorter_words = trie.word[first_context:first_node]
    for context in range(len(shorter_words)):
        start = level.context_starts[context] - first_node
        stop = level.context_starts[context + 1] - first_node
        total = pseudo_count
        given_up = pseudo_count
        for ngram in range(start, stop):
            total += level.counts[ngram]
            given_up += _discount(discounts, level.counts[ngram])
        # A context with no counts leaves everything to the shorter one.
        gamma = given_up / total if total else 1.0
        trie.backoff[first_context + context] = np.log(gamma)

        for ngram in range(start, stop):
            upcoming = level.shortened[min(ngram + LOOK_AHEAD, len(level.shortened) - 1)]
            prefetch(shorter_probabilities, upcoming)
            prefetch(shorter_words, upcoming)
            count = level.counts[ngram]
            shortened = level.shortened[ngram]
            kept = (count - _discount(discounts, count)) / max(total, 1.0)
            probability = kept + gamma * shorter_probabilities[shortened]
            trie.word[first_node + ngram] = shorter_words[shortened] if length > 1 else ngram
            trie.logprob[first_node + ngram] = np.log(probability)
            if len(probabilities):
                probabilities[ngram] = probability


@inline
def _discount(discounts: Discounts, count: int) -> float:
    """D(hw) for this c(hw)."""
    return discounts.amounts[min(count, 3)] + discounts.share * count
