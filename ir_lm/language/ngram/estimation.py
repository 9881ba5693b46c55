"""From n-gram counts to probabilities.

Every method is p(w | h) = own(h w) + left_over(h) · p(w | h without its first word), down to a
uniform choice among the words, so each is a back-off model that an ARPA file holds exactly.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ir_lm.arrays import Array, frozen
from ir_lm.errors import InputError, ParameterError
from ir_lm.jit import kernel
from ir_lm.language.ngram.counts import Level, tally
from ir_lm.language.ngram.trie import Trie
from ir_lm.language.text.tokens import START

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


class Estimator(ABC):
    name: ClassVar[str]

    def counts(self, levels: list[Level], length: int) -> Array:
        """The counts that the n-grams of this length are estimated from."""
        return levels[length - 1].occurrences

    @abstractmethod
    def reserved(self, counts: Array) -> Array:
        """The part of each count that goes to the shorter context."""

    def added(self, words: int) -> float:
        """The count that each context gets for the shorter one, besides those seen."""
        return 0.0


@dataclass(frozen=True)
class KneserNey(Estimator):
    """Interpolated modified Kneser-Ney (Chen and Goodman, 1998)."""

    name = "kneser-ney"

    def counts(self, levels: list[Level], length: int) -> Array:
        occurrences = levels[length - 1].occurrences
        if length == len(levels):
            return occurrences
        predecessors = tally(levels[length].shortened, len(occurrences))
        openings = _sentence_openings(levels, length)
        predecessors[openings] = occurrences[openings]
        return predecessors

    def reserved(self, counts: Array) -> Array:
        discounts = kneser_ney_discounts(counts) or FALLBACK_DISCOUNTS
        return np.array([0.0, *discounts]).take(counts, mode="clip")


def kneser_ney_discounts(counts: Array) -> tuple[float, ...] | None:
    """The discounts of counts 1, 2 and 3 or more, if the counts of counts define them."""
    having = [int(np.count_nonzero(counts == count)) for count in range(1, 5)]
    if not all(having):
        return None
    scale = having[0] / (having[0] + 2 * having[1])
    discounts = tuple(k - (k + 1) * scale * having[k] / having[k - 1] for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else None


@dataclass(frozen=True)
class Interpolated(Estimator):
    """Jelinek-Mercer: `lambda_` is the weight of the shorter context at every length."""

    name = "jm"
    lambda_: float = 0.7

    def __post_init__(self) -> None:
        if not 0 < self.lambda_ <= 1:
            raise ParameterError(f"lambda must be above 0 and at most 1, not {self.lambda_}")

    def reserved(self, counts: Array) -> Array:
        return counts * self.lambda_


@dataclass(frozen=True)
class Unsmoothed(Estimator):
    """Maximum likelihood, from the longest context that was seen."""

    name = "ml"

    def reserved(self, counts: Array) -> Array:
        return np.zeros(len(counts))


@dataclass(frozen=True)
class AddAlpha(Unsmoothed):
    """Additive: (c(h w) + alpha) / (c(h) + alpha · words)."""

    name = "additive"
    alpha: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.alpha < math.inf:
            raise ParameterError(f"alpha must be a finite number above 0, not {self.alpha}")

    def counts(self, levels: list[Level], length: int) -> Array:
        occurrences = levels[length - 1].occurrences
        if length == len(levels):
            return occurrences
        # Only whole histories count, which leaves every shorter context uniform.
        counts, openings = np.zeros_like(occurrences), _sentence_openings(levels, length)
        counts[openings] = occurrences[openings]
        return counts

    def added(self, words: int) -> float:
        return self.alpha * words


ESTIMATORS: dict[str, type[Estimator]] = {
    kind.name: kind for kind in (KneserNey, Interpolated, AddAlpha, Unsmoothed)
}


def make_estimator(name: str, **parameters: float | None) -> Estimator:
    name = {"jelinek-mercer": "jm", "mle": "ml", "maximum-likelihood": "ml"}.get(name, name)
    if name not in ESTIMATORS:
        raise ParameterError.unknown("smoothing", name, ESTIMATORS)
    given = {key: value for key, value in parameters.items() if value is not None}
    for key in given:
        if not hasattr(ESTIMATORS[name], key):
            raise ParameterError(f"{name} smoothing has no parameter {key.rstrip('_')}")
    return ESTIMATORS[name](**given)


def _sentence_openings(levels: list[Level], length: int) -> slice:
    """The n-grams that begin with the start marker, and so follow no word."""
    bounds = np.array([START, START + 1], np.int32)
    for level in levels[1:length]:
        bounds = np.searchsorted(level.context, bounds).astype(np.int32)
    return slice(*bounds)


def estimate(levels: list[Level], estimator: Estimator) -> tuple[Trie, list[int]]:
    """The model, and the n-gram lengths at which Kneser-Ney took the fallback discounts."""
    trie = empty_trie([level.word for level in levels], [level.context for level in levels])
    starts = trie.level_starts
    predictable = len(levels[0].word) - 1
    shorter, fallbacks = np.array([1 / predictable]), []
    for length, level in enumerate(levels, start=1):
        counts = estimator.counts(levels, length)
        if isinstance(estimator, KneserNey) and counts.any() and not kneser_ney_discounts(counts):
            fallbacks.append(length)
        shorter, left_over = _interpolate(
            level,
            counts,
            estimator.reserved(counts),
            estimator.added(predictable),
            shorter,
        )
        with np.errstate(divide="ignore"):
            np.log(shorter, out=trie.logprob[starts[length] : starts[length + 1]])
            np.log(left_over, out=trie.backoff[starts[length - 1] : starts[length]])
    trie.logprob[START + 1] = -np.inf
    return freeze(trie), fallbacks


@kernel
def _interpolate(
    level: Level, counts: Array, reserved: Array, added: float, shorter: Array
) -> tuple[Array, Array]:
    """The probability of each n-gram, and the weight that each context leaves over."""
    totals, left_over = np.full(len(shorter), added), np.full(len(shorter), added)
    for ngram, context in enumerate(level.context):
        totals[context] += counts[ngram]
        left_over[context] += reserved[ngram]
    for context, total in enumerate(totals):
        left_over[context] = left_over[context] / total if total else 1.0
    probabilities = reserved
    for ngram in range(len(counts)):
        probabilities[ngram] = (counts[ngram] - reserved[ngram]) / max(
            totals[level.context[ngram]], 1.0
        )
        probabilities[ngram] += left_over[level.context[ngram]] * shorter[level.shortened[ngram]]
    return probabilities, left_over


def empty_trie(words: list[Array], contexts: list[Array]) -> Trie:
    """The shape of a trie, from each level's last words and contexts, with no weights yet."""
    starts = np.cumsum([0, 1, *map(len, words)])
    if starts[-1] >= 2**31:
        raise InputError("the model would pass the limit of 2 billion n-grams; lower its order")
    first_child = np.ones(starts[-2] + 1, np.int32)
    for length, context in enumerate(contexts):
        ends = first_child[starts[length] + 1 : starts[length + 1] + 1]
        np.cumsum(tally(context.astype(np.int32, copy=False), len(ends)), out=ends)
        ends += starts[length + 1]
    word = np.concatenate([np.zeros(1, np.int32), *words], dtype=np.int32)
    logprob, backoff = np.zeros(len(word), np.float32), np.zeros(starts[-2], np.float32)
    return Trie(starts, word, logprob, first_child, backoff)


def freeze(trie: Trie) -> Trie:
    return Trie(*(map(frozen, trie)))
