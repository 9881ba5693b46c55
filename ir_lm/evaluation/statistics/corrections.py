"""Raising p-values to allow for there being several, one of which may be small by luck."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

Correction = Literal["holm", "bonferroni", "fdr", "none"]

CORRECTION_NAMES = {
    "holm": "Holm's correction",
    "bonferroni": "Bonferroni's correction",
    "fdr": "Benjamini and Hochberg's correction",
    "none": "no correction",
}


def corrected(p_values: Sequence[float], correction: Correction) -> list[float]:
    """The corrected p-values, in the order given.

    Of n values, Bonferroni's method multiplies each by n. Holm's multiplies the smallest by n, the
    next by n − 1, and so on. Benjamini and Hochberg's multiplies the i-th smallest by n / i. Each
    keeps the values in their order of size, and at most 1.
    """
    count = len(p_values)
    order = np.argsort(p_values)
    values = np.asarray(p_values, dtype=np.float64)[order]
    places = np.arange(1, count + 1)
    if correction == "bonferroni":
        values = values * count
    elif correction == "holm":
        values = np.maximum.accumulate(values * places[::-1])
    elif correction == "fdr":
        values = np.minimum.accumulate((values * count / places)[::-1])[::-1]
    return [min(float(value), 1.0) for value in values[np.argsort(order)]]
