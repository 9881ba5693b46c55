"""Tests between all pairs of systems, and the letters that show them."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from ir_lm import ParameterError, experiment

QUERIES = [str(number) for number in range(60)]
QRELS = {query: ["wanted"] for query in QUERIES}


def run(ranks):
    lists = ([*map(str, range(1, rank)), "wanted"] for rank in ranks)
    return dict(zip(QUERIES, lists, strict=True))


RANDOM = np.random.default_rng(0)
RANKS = {
    "poor": RANDOM.integers(8, 20, 60),
    "top": RANDOM.integers(1, 3, 60),
    "fair": RANDOM.integers(3, 7, 60),
    "close": RANDOM.integers(1, 3, 60),
}


def compare(**settings):
    runs = {name: run(ranks) for name, ranks in RANKS.items()}
    return experiment(None, None, QRELS, runs, ["RR", "NumRet"], **{"pairs": "all"} | settings)


@pytest.mark.parametrize(
    ("test", "oracle"),
    [("t", stats.ttest_rel), ("wilcoxon", lambda a, b: stats.wilcoxon((a - b).round(9)))],
)
def test_every_pair_is_tested_once_and_corrected_over_all(test, oracle):
    pairs = compare(test=test, correction="bonferroni").pair_statistics()
    assert len({frozenset((pair["system"], pair["other"])) for pair in pairs}) == len(pairs) == 6
    for pair in pairs:
        one, other = 1 / RANKS[pair["system"]], 1 / RANKS[pair["other"]]
        p = oracle(one, other).pvalue
        assert (pair["p"], pair["p_corrected"]) == pytest.approx((p, min(6 * p, 1)), abs=0)
        assert pair["difference"] == pytest.approx(one.mean() - other.mean())
        assert (pair["wins"], pair["losses"]) == ((one > other).sum(), (one < other).sum())


def test_letters_name_the_systems_that_a_figure_beats_in_every_format():
    table = compare().table()
    rows = list(csv.DictReader(table.to_csv().splitlines()))
    assert [(row["letter"], row["system"], row["RR better than"]) for row in rows] == [
        ("a", "poor", ""),
        ("b", "top", "ac"),
        ("c", "fair", "a"),
        ("d", "close", "ac"),
    ]
    fair = f"{float(rows[2]['RR']):.4f}"
    assert f"(c) fair   {fair}a " in table.to_text()
    assert len({line.index(".") for line in table.to_text().splitlines()[1:5]}) == 1
    assert f"| (c) fair | {fair}<sup>a</sup> |" in table.to_markdown()
    assert rf"(c) fair & {fair}\textsuperscript{{a}} &" in table.to_latex()
    assert f"{fair}<sup>a</sup>" in table.to_html()


def test_letters_past_z_are_kept_apart():
    runs = {f"s{number}": run([2] * 60) for number in range(27)} | {"best": run([1] * 60)}
    result = experiment(None, None, QRELS, runs, "RR", pairs="all")
    assert result.letters[-2:] == ["aa", "ab"]
    assert result.marked_figures()[-1].mark.split(",") == result.letters[:-1]


def test_the_verdict_tests_the_best_against_the_next_whatever_the_baseline():
    result = compare(pairs="baseline")
    best, second = sorted(RANKS, key=lambda name: -(1 / RANKS[name]).mean())[:2]
    p = stats.ttest_rel(1 / RANKS[best], 1 / RANKS[second]).pvalue
    assert result.verdict().startswith(f"{best} has the highest RR")
    assert f"the next, {second}, is not significant" in result.verdict()
    assert f"p = {p:.4f}" in result.verdict()
    assert result.verdict().endswith("significantly better than fair, poor.")


def test_the_verdict_on_equal_systems():
    result = experiment(None, None, QRELS, {"a": run([2] * 60), "b": run([2] * 60)}, "RR")
    assert result.verdict() == "a shares the highest RR, 0.5000, with b."


def test_times_and_fitted_systems_are_shown():
    result = replace(compare(), milliseconds={"top": 1.234}, fitted=["top"])
    table = result.table()
    assert (table.rows[1][0], table.rows[1][-1], table.rows[0][-1]) == ("top†", "1.23", None)
    assert "†: fitted on these topics" in table.note


@pytest.mark.parametrize("setting", ["test", "correction", "pairs"])
def test_an_unknown_setting_is_refused(setting):
    with pytest.raises(ParameterError, match=f"{setting} 'other'"):
        compare(**{setting: "other"})


def test_in_the_shell(cli, bundled):
    flags = ["--pairs", "all", "--test", "wilcoxon", "--correction", "fdr", "-m", "AP"]
    out = cli("experiment", *bundled.flags, "--model", "jm", "bm25", "dirichlet", *flags).out
    assert "(b) bm25" in out
    assert "Wilcoxon signed-rank test, Benjamini and Hochberg's correction" in out
    assert out.count(" vs ") == 3
