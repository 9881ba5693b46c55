"""Estimating parameters from the collection's histograms, with no queries or judgements."""

import math
from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.storage.statistics import Statistics

# The range in which an estimate is sought.
_LOWEST = 1.0
_HIGHEST = 1e5

_HALVINGS = 24
"""Enough steps of bisection for six digits, so that the three which are kept are right."""

_FLAT_SLOPE = 1e-15
"""A slope nearer to 0 than this, for each token, is only rounding error."""

Estimate = TypeVar("Estimate", bound=Callable[..., float])


def _remembered(estimate: Estimate) -> Estimate:
    """Keep each result while its statistics live. Holding those would keep their file mapped."""
    results: WeakKeyDictionary[Statistics, dict[tuple[str, ...], float]] = WeakKeyDictionary()

    @wraps(estimate)
    def recall(statistics: Statistics, *choices: str) -> float:
        known = results.setdefault(statistics, {})
        if choices not in known:
            known[choices] = estimate(statistics, *choices)
        return known[choices]

    return cast(Estimate, recall)


@_remembered
def leave_one_out_mu(statistics: Statistics, background: str) -> float:
    """The μ that maximises Σ c · log((c − 1 + μp) / (n − 1 + μ)) (Zhai and Lafferty, 2002)."""
    if background == "df":
        repeats = statistics.repeats_by_df
        total = statistics.postings
    else:
        repeats = statistics.repeats_by_cf
        total = statistics.tokens
    frequency, count, postings = repeats.T
    probability = frequency / max(total, 1)
    repeated_tokens = count * postings
    # A word seen once contributes log μ + log p, whatever its p, so only their number matters.
    singletons = statistics.tokens - repeated_tokens.sum()
    length, documents = statistics.lengths.T
    expected = repeated_tokens * probability
    others = count - 1.0

    def slope(mu: float) -> float:
        seen = (expected / (others + mu * probability)).sum()
        spent = (documents * length / (np.maximum(length - 1, 0) + mu)).sum()
        return float(seen + singletons / mu - spent)

    return _peak(slope, statistics)


@_remembered
def polya_mass(statistics: Statistics) -> float:
    """The mass m of an urn that best explains how many distinct words documents have."""
    # Imported here, since only this estimate needs SciPy, which is slow to load.
    from scipy.special import digamma

    length, documents = statistics.lengths.T

    def slope(mass: float) -> float:
        expected = (documents * (digamma(length + mass) - digamma(mass))).sum()
        return float(statistics.postings / mass - expected)

    return _peak(slope, statistics)


def _peak(slope: Callable[[float], float], statistics: Statistics) -> float:
    """Where a likelihood stops rising, to three significant digits.

    It is a bisection because importing SciPy's would add a quarter to a command's start-up.
    A tiny collection may have no peak, and then gets its average length.
    """
    low = _LOWEST
    high = _HIGHEST
    if slope(high) > -_FLAT_SLOPE * statistics.tokens or statistics.tokens == 0:
        low = high = max(statistics.average_length, _LOWEST)
    for _ in range(_HALVINGS):
        if f"{low:.3g}" == f"{high:.3g}":
            break
        middle = math.sqrt(low * high)
        if slope(middle) > 0:
            low = middle
        else:
            high = middle
    return float(f"{low:.3g}")
