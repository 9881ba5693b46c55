"""Whether two systems differ by more than the choice of topics explains.

The tests are paired: both systems answer the same queries, and a test sees only the difference
between their values on each. SciPy is imported where it is used, since it is slow to load.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, UInt8Array
from ir_lm.parameters import checked

Test = Literal["t", "randomization", "wilcoxon"]
Values = Sequence[float] | Float64Array

TEST_NAMES = {
    "t": "paired t-test",
    "randomization": "randomisation test",
    "wilcoxon": "Wilcoxon signed-rank test",
}
RESAMPLES = 10_000
"""How many patterns of signs the randomisation test tries. More give a finer p-value, slowly."""
_PLACES = 12
TIE = 10.0**-_PLACES
"""Values this close differ by rounding alone."""
_SIGNS_AT_ONCE = 1 << 20
"""How many random signs are drawn together. More take more memory, and fewer more calls."""


class Interval(NamedTuple):
    """The ends of a confidence interval."""

    low: float
    high: float


def check_seed(seed: int) -> None:
    """Refuse a seed that NumPy's generator would not take."""
    checked("the seed", seed, 0, 2**63, whole=True)


def differences(values: Values, baseline: Values) -> Float64Array:
    """Each query's value minus the baseline's, with exactly 0 for a tie."""
    changes = np.subtract(values, baseline, dtype=np.float64)
    return np.where(np.abs(changes) > TIE, changes, 0.0)


def confidence_interval(values: Values, confidence: float = 0.95) -> Interval | None:
    """Student's interval for the mean, or None if there is only one value."""
    from scipy import stats

    if len(values) < 2:
        return None
    mean = float(np.mean(values))
    quantile = float(stats.t.ppf((1 + confidence) / 2, df=len(values) - 1))
    margin = _standard_error(values) * quantile
    return Interval(mean - margin, mean + margin)


def _standard_error(values: Values) -> float:
    return float(np.std(values, ddof=1) / np.sqrt(len(values)))


def p_value(changes: Float64Array, test: Test, seed: int = 0) -> float:
    """The two-sided p-value of the named test."""
    if test == "randomization":
        return randomization_test(changes, seed)
    return wilcoxon_test(changes) if test == "wilcoxon" else t_test(changes)


def direction(changes: Float64Array, test: Test) -> int:
    """1 if the changes are gains on the whole, −1 if they are losses, and 0 if that is in doubt.

    Wilcoxon's test weighs ranks, so many small losses can outweigh the few large gains that raise
    the mean. Its p-value then supports neither system's being called the better.
    """
    by_mean = int(np.sign(changes.sum().round(_PLACES)))
    if test != "wilcoxon":
        return by_mean
    from scipy import stats

    untied = changes[changes != 0].round(_PLACES)
    by_ranks = np.sign(np.sign(untied) @ stats.rankdata(np.abs(untied)))
    return by_mean if by_ranks == by_mean else 0


def t_test(changes: Float64Array) -> float:
    """The two-sided p-value of the paired t-test."""
    from scipy import stats

    if len(changes) < 2 or not changes.any():
        return 1.0
    if _standard_error(changes) < TIE:
        # Every query changes by the same amount, so t is infinite.
        return 0.0
    return float(stats.ttest_1samp(changes, 0).pvalue)


def wilcoxon_test(changes: Float64Array) -> float:
    """The two-sided p-value of Wilcoxon's signed-rank test, which leaves out changes of 0."""
    from scipy import stats

    if len(changes) < 2 or not changes.any():
        return 1.0
    # 0.3 − 0.2 and 0.2 − 0.1 must share a rank, though as floats they differ in the last digit.
    return float(stats.wilcoxon(changes.round(_PLACES)).pvalue)


def randomization_test(changes: Float64Array, seed: int = 0) -> float:
    """The two-sided p-value of Fisher's randomisation test.

    If the systems were equally good, each query's change would be as likely to have the other
    sign. The p-value is the share of the patterns of signs whose sum is as far from 0 as the real
    one. All patterns are tried when there are few, and otherwise a sample. SciPy's own test takes
    seconds on thousands of queries.
    """
    # Sorting makes the sample independent of the order of the queries.
    changes = np.sort(changes[changes != 0])
    patterns = 2 ** len(changes)
    if patterns <= RESAMPLES:
        # The bits of a pattern's number say which signs it flips.
        flips = (np.arange(patterns)[:, None] >> np.arange(len(changes))) & 1
        return _count_as_extreme(changes, flips.astype(np.uint8)) / len(flips)

    random = np.random.default_rng(seed)
    patterns_at_once = max(1, _SIGNS_AT_ONCE // len(changes))
    bytes_per_pattern = (len(changes) + 7) // 8
    extreme = 0
    for done in range(0, RESAMPLES, patterns_at_once):
        shape = (min(patterns_at_once, RESAMPLES - done), bytes_per_pattern)
        packed = random.integers(0, 256, shape, np.uint8)
        extreme += _count_as_extreme(changes, np.unpackbits(packed, axis=1, count=len(changes)))
    # The real pattern counts as one more, so a sample never gives a p-value of 0.
    return (extreme + 1) / (RESAMPLES + 1)


def _count_as_extreme(changes: Float64Array, flips: UInt8Array) -> int:
    """How many rows of `flips`, where 1 flips a sign, give a sum as far from 0 as the real one."""
    total = changes.sum()
    rounding = TIE * max(1.0, np.abs(changes).sum())
    flipped_totals = total - 2 * (flips * changes).sum(axis=1)
    return int(np.count_nonzero(np.abs(flipped_totals) >= abs(total) - rounding))
