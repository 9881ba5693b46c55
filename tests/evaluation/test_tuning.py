import json

import pytest

from ir_lm import Dirichlet, Index, JelinekMercer, TwoStage, evaluate, tune
from ir_lm.errors import ParameterError
from ir_lm.evaluation.experiments.grids import checked_grid

VALUES = [1, 30, 300, 30_000]


@pytest.mark.parametrize("measure", ["AP", "GMAP"])
def test_each_fold_is_scored_with_what_was_best_without_it(bundled, measure):
    result = tune(
        bundled.index, bundled.topics, bundled.qrels, grid={"mu": VALUES}, measure=measure, folds=3
    )
    runs = {mu: bundled.index.search_many(bundled.topics, Dirichlet(mu)) for mu in VALUES}

    def figure(run, queries):
        return evaluate(run, {query: bundled.qrels[query] for query in queries}, measure)[measure]

    stitched = {}
    for fold in result.folds:
        others = [query for query in bundled.qrels if query not in fold.queries]
        best = max(VALUES, key=lambda mu: figure(runs[mu], others))
        assert fold.setting == {"mu": best}
        stitched |= {query: runs[best][query] for query in fold.queries}
    assert sorted(query for fold in result.folds for query in fold.queries) == sorted(bundled.qrels)
    assert result.held_out == pytest.approx(figure(stitched, bundled.qrels))
    assert result.best == Dirichlet(max(VALUES, key=lambda mu: figure(runs[mu], bundled.qrels)))


def test_a_choice_that_does_not_carry_over_shows_in_the_result():
    # A small mu prefers the short document and a large one the long; each suits one topic.
    index = Index.build({"short": "tide", "long": "tide tide tide salt", "other": "sand " * 99})
    topics, qrels = {"1": "tide", "2": "tide"}, {"1": ["short"], "2": ["long"]}
    result = tune(index, topics, qrels, grid={"mu": [0.1, 1000]}, measure="P@1", folds=2)
    assert (result.held_out, max(result.fitted)) == (0, 0.5)


def test_folds_do_not_depend_on_the_order_of_the_files(bundled):
    def folds(qrels):
        result = tune(bundled.index, bundled.topics, qrels, grid={"mu": VALUES[:2]})
        return [set(fold.queries) for fold in result.folds]

    assert folds(bundled.qrels) == folds(dict(reversed(bundled.qrels.items())))


def test_a_preset_of_too_many_settings_has_only_its_smoothing_swept(bundled, caplog):
    assert list(checked_grid(bundled.index.resolve("best"), None)) == ["mu", "lambda"]
    assert "sweeping only mu, lambda" in caplog.text


def test_written_values():
    assert checked_grid(Dirichlet(), {"mu": "10..1000:3,50,50"}) == {"mu": [10, 50, 100, 1000]}
    assert checked_grid(JelinekMercer(), {"lambda_": "0.1..0.9:3"}) == {"lambda": [0.1, 0.5, 0.9]}
    assert checked_grid(Dirichlet(), {"background": None}) == {"background": ["cf", "df"]}
    assert list(checked_grid(TwoStage(), None)) == ["mu", "lambda"]
    assert list(checked_grid(TwoStage(), None, fixed=["mu"])) == ["lambda"]


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({"k1": [1, 2]}, r"no parameter k1 \(it has mu, lambda"),
        ({"mu": "0,5"}, "mu must be"),
        ({"mu": "5,lots"}, "mu must be"),
        ({"mu": "9..1"}, "no range"),
        ({"mu": "1..9:999999"}, "no range"),
        ({"mu": "1..900:200", "lambda": "0..1:200"}, "40,000 settings"),
        ({"mu": 5, "lambda": 0.5}, "nothing left to tune"),
    ],
)
def test_bad_grids_are_refused(grid, cause):
    with pytest.raises(ParameterError, match=cause):
        checked_grid(TwoStage(), grid)


def test_command(cli, bundled):
    flags = ["--model", "two-stage", "--mu", "50", "--sweep", "lambda=0.1..0.9:5"]
    figures = json.loads(cli("tune", *bundled.paths, *flags, "--json").out)
    assert [row["lambda"] for row in figures["sweep"]] == [0.1, 0.3, 0.5, 0.7, 0.9]
    assert figures["best"]["mu"] == 50
    run = bundled.index.search_many(bundled.topics, TwoStage(50))
    assert figures["untuned"] == evaluate(run, bundled.qrels)["AP"]
    assert f"Held-out AP: {figures['held_out']:.4f}" in cli("tune", *bundled.paths, *flags).out
    assert "number of folds" in cli("tune", *bundled.paths, "--folds", 1).err
