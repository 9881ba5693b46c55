import numpy as np
import pytest
from scipy import stats

from ir_lm.evaluation.statistics import significance
from ir_lm.evaluation.statistics.corrections import corrected


def paired(size, shift=0.05):
    random = np.random.default_rng(size)
    baseline = random.random(size)
    return baseline + random.normal(shift, 0.2, size), baseline


@pytest.mark.parametrize("size", [2, 9, 300])
def test_t_test_and_interval_are_scipys(size):
    values, baseline = paired(size)
    expected = stats.ttest_rel(values, baseline)
    changes = significance.differences(values, baseline)
    assert significance.t_test(changes) == pytest.approx(expected.pvalue)
    assert significance.confidence_interval(changes, 0.9) == pytest.approx(
        tuple(expected.confidence_interval(0.9))
    )


@pytest.mark.parametrize(("size", "tolerance"), [(3, 1e-12), (12, 1e-12), (50, 0.02)])
def test_randomization_agrees_with_scipys_permutation_test(size, tolerance):
    changes = np.round(np.subtract(*paired(size)), 1)  # Rounding makes ties.
    expected = stats.permutation_test(
        (changes,), np.mean, permutation_type="samples", n_resamples=20_000, random_state=1
    )
    assert significance.randomization_test(changes) == pytest.approx(expected.pvalue, abs=tolerance)


def test_randomization_does_not_depend_on_the_order_of_queries():
    changes = np.subtract(*paired(40))
    assert significance.randomization_test(changes) == significance.randomization_test(
        changes[::-1]
    )


def test_systems_that_differ_by_rounding_alone_do_not_differ():
    changes = significance.differences([0.1 + 0.2] * 30, [0.3] * 30)
    assert significance.t_test(changes) == significance.randomization_test(changes) == 1


def test_one_query_shows_nothing():
    assert significance.t_test(np.array([0.5])) == 1
    assert significance.randomization_test(np.array([0.5])) == 1
    assert significance.wilcoxon_test(np.array([0.5])) == 1
    assert significance.confidence_interval([0.5]) is None


@pytest.mark.parametrize("size", [2, 9, 40, 300])
def test_wilcoxon_is_scipys(size):
    values, baseline = paired(size)
    values[30:35] = baseline[30:35]
    changes = significance.differences(values, baseline)
    expected = stats.wilcoxon(values, baseline).pvalue
    assert significance.p_value(changes, "wilcoxon") == pytest.approx(expected)


def test_wilcoxon_gives_equal_changes_of_precision_equal_ranks():
    found, baseline = np.random.default_rng(0).integers(0, 11, (2, 80))
    changes = significance.differences(found / 10, baseline / 10)
    expected = stats.wilcoxon(found, baseline).pvalue
    assert significance.wilcoxon_test(changes) == pytest.approx(expected)


def test_wilcoxon_names_no_winner_against_the_mean():
    changes = np.array([-0.01] * 30 + [0.9])
    assert significance.wilcoxon_test(changes) < 0.001
    assert significance.direction(changes, "t") == 1
    assert significance.direction(changes, "wilcoxon") == 0


@pytest.mark.parametrize(
    ("ours", "theirs"), [("holm", "holm"), ("bonferroni", "bonferroni"), ("fdr", "fdr_bh")]
)
def test_corrections_are_those_of_statsmodels(ours, theirs):
    multitest = pytest.importorskip("statsmodels.stats.multitest")
    for size in (1, 3, 45):
        p_values = (np.random.default_rng(size).random(size) ** 4).round(3)  # With ties and zeros.
        expected = multitest.multipletests(p_values, method=theirs)[1]
        assert corrected(p_values.tolist(), ours) == pytest.approx(expected.tolist())
