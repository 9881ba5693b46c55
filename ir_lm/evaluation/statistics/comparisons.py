"""Comparing the evaluations of several systems on the same queries."""

from collections.abc import Mapping
from dataclasses import dataclass

from ir_lm.evaluation.measures.evaluation import Evaluation
from ir_lm.evaluation.measures.names import Measure
from ir_lm.evaluation.statistics import significance
from ir_lm.evaluation.statistics.significance import Interval, Test


@dataclass(frozen=True)
class Comparison:
    """One system against the baseline, on one measure."""

    difference: float
    interval: Interval | None
    """Of the difference. A measure that is not a plain mean has none."""
    wins: int
    ties: int
    losses: int


def compare(result: Evaluation, baseline: Evaluation, measure: Measure, alpha: float) -> Comparison:
    changes = significance.differences(result.values(measure), baseline.values(measure))
    is_mean = measure.average == "mean"
    return Comparison(
        result.mean(measure) - baseline.mean(measure),
        significance.confidence_interval(changes, 1 - alpha) if is_mean else None,
        wins=int((changes > 0).sum()),
        ties=int((changes == 0).sum()),
        losses=int((changes < 0).sum()),
    )


def p_values(
    results: Mapping[str, Evaluation], baseline: str, measure: Measure, test: Test, seed: int
) -> dict[str, float]:
    """Each other system's p-value against the baseline, with Holm's correction over them."""
    reference = measure.additive(results[baseline].values(measure))
    others = [name for name in results if name != baseline]
    raw = []
    for name in others:
        changes = significance.differences(
            measure.additive(results[name].values(measure)), reference
        )
        is_t = test == "t"
        raw.append(
            significance.t_test(changes) if is_t else significance.randomization_test(changes, seed)
        )
    return dict(zip(others, significance.holm(raw), strict=True)) if others else {}
