"""A user's model, stage or rescorer works in experiments and in tuning, as an object or by name."""

import importlib
import json
import re
import sys

import pytest

from ir_lm import Dirichlet, evaluate, experiment, tune
from ir_lm.errors import ParameterError

MODULE = '''
from dataclasses import dataclass

from ir_lm import Dirichlet, Model, Rescorer, Smoothing, Stage, number


class ByStrength(Smoothing):
    """Dirichlet smoothing under another name, so that ours is the oracle."""

    def unseen_share(self, sizes, statistics):
        return self.strength / (sizes.length + self.strength)

    def boost(self, sizes, statistics):
        return 1 / self.strength


@dataclass(frozen=True)
class Declared(ByStrength):
    strength: float = number(50, grid=(1, 30, 3000))


class Plain(ByStrength):
    def __init__(self, strength=50):
        self.strength = strength


@dataclass(frozen=True)
class Scaled(Model):
    hundreds: float = number(1, grid=(0.01, 0.3, 30))

    def resolve(self, statistics):
        return Dirichlet(100 * self.hundreds)


@dataclass(frozen=True)
class FirstWord(Stage):
    extra: float = number(1, low=0, grid=(0, 2, 50))

    def apply(self, function):
        weights = dict(function.weights)
        for term in list(weights)[:1]:
            weights[term] += self.extra
        return function.with_weights(weights)


@dataclass(frozen=True)
class ByLength(Rescorer):
    longest_first: bool = True

    def rescore(self, shortlist):
        lengths = shortlist.index.lengths(shortlist.ids).astype(float)
        return lengths if self.longest_first else -lengths
'''
STRENGTHS = [1, 30, 3000]


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "own_rankings.py").write_text(MODULE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module("own_rankings")
    del sys.modules["own_rankings"]


def figure(bundled, ranking):
    return evaluate(bundled.index.search_many(bundled.topics, ranking), bundled.qrels, "AP")["AP"]


def run_experiment(bundled, systems):
    return experiment(bundled.index, bundled.topics, bundled.qrels, systems, "AP")


def run_tune(bundled, ranking, grid=None):
    return tune(bundled.index, bundled.topics, bundled.qrels, ranking, grid)


def test_objects_and_names_give_the_same_row_and_record(bundled, mine):
    rankings = {
        "own_rankings.Declared:strength=30": mine.Declared(30),
        "own_rankings.Plain:strength=30": mine.Plain(30),
        "dirichlet+own_rankings.FirstWord:extra=2": Dirichlet() >> mine.FirstWord(2),
        "dirichlet+own_rankings.ByLength:depth=5": Dirichlet() >> mine.ByLength(depth=5),
    }
    by_name = run_experiment(bundled, list(rankings))
    by_object = run_experiment(bundled, rankings)
    expected = [figure(bundled, ranking) for ranking in rankings.values()]
    assert expected[:2] == pytest.approx([figure(bundled, Dirichlet(30))] * 2)
    assert len(set(expected)) == 3
    assert [row[1].value for row in by_name.table().rows] == expected
    assert by_object.means == by_name.means
    assert by_object.record["systems"] == by_name.record["systems"]
    assert [figure(bundled, text) for text in by_name.record["systems"].values()] == expected


def test_sensitivity_varies_what_a_users_class_declares(bundled, mine):
    systems = {
        "model": mine.Declared(),
        "stage": Dirichlet() >> mine.FirstWord(),
        "no grid": mine.Plain(),
        "ours": "jm+rm3",
    }
    model, stage = run_experiment(bundled, systems).sensitivity
    assert (model.parameter, model.chosen) == ("strength", 50)
    expected = {mu: figure(bundled, Dirichlet(mu)) for mu in [*STRENGTHS, 50]}
    assert model.figures == pytest.approx(expected)
    assert (stage.parameter, list(stage.figures)) == ("firstword.extra", [0, 1, 2, 50])
    assert stage.figures[0] == pytest.approx(figure(bundled, "dirichlet"))


def test_report_and_folder_of_users_classes(cli, bundled, mine, tmp_path):
    pytest.importorskip("matplotlib")
    pytest.importorskip("jinja2")
    names = ["own_rankings.Declared", "jm+own_rankings.FirstWord", "jm+own_rankings.ByLength"]
    outputs = ["--output", tmp_path / "out", "--report", tmp_path / "report.html"]
    assert cli("experiment", *bundled.flags, "--model", *names, *outputs).status == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "own_rankings.Declared(strength=50)" in page
    assert 'class="sensitivity"' in page
    saved = [evaluate(run, bundled.qrels)["AP"] for run in (tmp_path / "out/runs").iterdir()]
    assert sorted(saved) == sorted(figure(bundled, name) for name in names)


def test_a_model_is_tuned_over_its_declared_grid_or_a_given_one(bundled, mine):
    ours = run_tune(bundled, "dirichlet", {"mu": STRENGTHS})
    for tuning in (
        run_tune(bundled, mine.Declared()),
        run_tune(bundled, "own_rankings.Declared"),
        run_tune(bundled, mine.Scaled()),
        run_tune(bundled, mine.Plain(), {"strength": STRENGTHS}),
        run_tune(bundled, "own_rankings.Plain", {"strength": "1,30,3000"}),
    ):
        assert tuning.fitted == pytest.approx(ours.fitted)
        assert tuning.held_out == pytest.approx(ours.held_out)
        assert figure(bundled, tuning.best) == max(tuning.fitted)


def test_a_range_of_a_parameter_without_limits_rises_by_ratios(bundled, mine):
    tuning = run_tune(bundled, mine.Plain(), {"strength": "10..1000:3"})
    assert tuning.grid == {"strength": [10, 100, 1000]}


def test_a_model_without_a_grid_is_asked_for_one_with_its_own_parameter(bundled, mine):
    with pytest.raises(ParameterError, match=r"nothing left to tune.*grid=\{'strength'"):
        run_tune(bundled, mine.Plain())


@pytest.mark.parametrize(
    "flags",
    [
        "--model auto --mu 10,500",
        "--model best --sweep rm3.terms=5,20",
        "--model own_rankings.Declared",
        "--model own_rankings.Plain --sweep strength=1..3000:3",
        "--model jm:lambda=0.5+own_rankings.FirstWord",
        "--model jm+own_rankings.ByLength --sweep depth=2,9 --sweep longest_first=true,false",
    ],
)
def test_what_tune_prints_is_taken_wherever_a_ranking_is(cli, bundled, mine, tmp_path, flags):
    folder, topics, qrels = bundled.paths
    command = ["tune", folder, topics, qrels, *flags.split()]
    best = max(row["fitted"] for row in json.loads(cli(*command, "--json").out)["sweep"])
    printed = re.search("For new queries, use (.*)", cli(*command).out)[1]

    assert figure(bundled, printed) == best
    assert run_experiment(bundled, printed).means[printed]["AP"] == best
    compared = cli("experiment", *bundled.flags, "--model", printed, "--json")
    assert json.loads(compared.out)[printed]["AP"] == best
    assert cli("run", folder, topics, "--model", printed, "--output", tmp_path / "run").status == 0
    assert evaluate(tmp_path / "run", qrels)["AP"] == best
    parameter, value = next(iter(bundled.index.resolve(printed).parameters.items()))
    assert run_tune(bundled, printed, {parameter: [value, value / 2]}).untuned == best
