"""Whether two systems differ by more than the choice of topics explains."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Test = Literal["t", "randomization"]
Values = Sequence[float] | NDArray[np.float64]

RESAMPLES = 10_000
TIE = 1e-12
"""Values this close differ by rounding alone."""
_SIGNS_AT_ONCE = 1 << 20


class Interval(NamedTuple):
    low: float
    high: float


def differences(values: Values, baseline: Values) -> NDArray[np.float64]:
    change = np.subtract(values, baseline, dtype=np.float64)
    return np.where(np.abs(change) > TIE, change, 0.0)


def confidence_interval(values: Values, confidence: float = 0.95) -> Interval | None:
    """Student's interval for the mean. One value has none."""
    from scipy import stats

    if len(values) < 2:
        return None
    mean = float(np.mean(values))
    half = _standard_error(values) * float(stats.t.ppf((1 + confidence) / 2, len(values) - 1))
    return Interval(mean - half, mean + half)


def _standard_error(values: Values) -> float:
    return float(np.std(values, ddof=1) / np.sqrt(len(values)))


def t_test(changes: NDArray[np.float64]) -> float:
    """The two-sided p-value of the paired t-test."""
    from scipy import stats

    if len(changes) < 2 or not changes.any():
        return 1.0
    if _standard_error(changes) < TIE:
        return 0.0
    return float(stats.ttest_1samp(changes, 0).pvalue)


def randomization_test(changes: NDArray[np.float64], seed: int = 0) -> float:
    """The two-sided p-value of Fisher's test, which flips the sign of each query's change.

    It is exact when there are few changes. SciPy's own takes seconds on thousands of queries.
    """
    changes = np.sort(changes[changes != 0])
    observed = abs(changes.sum()) - TIE * max(1.0, np.abs(changes).sum())

    def as_extreme(flips: NDArray[np.integer]) -> int:
        return int(
            np.count_nonzero(np.abs(changes.sum() - 2 * (flips * changes).sum(1)) >= observed)
        )

    if 1 << len(changes) <= RESAMPLES:
        every = np.arange(1 << len(changes))[:, None] >> np.arange(len(changes)) & 1
        return as_extreme(every) / len(every)
    random, extreme = np.random.default_rng(seed), 0
    rows = max(1, _SIGNS_AT_ONCE // len(changes))
    for done in range(0, RESAMPLES, rows):
        shape = (min(rows, RESAMPLES - done), (len(changes) + 7) // 8)
        packed = random.integers(0, 256, shape, np.uint8)
        extreme += as_extreme(np.unpackbits(packed, axis=1, count=len(changes)))
    return (extreme + 1) / (RESAMPLES + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values corrected for there being several, by Holm's method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return [float(value) for value in corrected]
