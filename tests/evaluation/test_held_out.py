"""Cross-validated systems, published folds, and the mark of a fitted system."""

import json
import pickle

import pytest

from ir_lm import RM3, Dirichlet, Index, evaluate, experiment, read_run, tune
from ir_lm.errors import InputError, ParameterError
from ir_lm.evaluation.experiments.grids import checked_grid
from ir_lm.formats.judgements.folds import read_folds
from ir_lm.ranking.spelling import parse_ranking

THIRDS = [[str(topic) for topic in range(first, 21, 3)] for first in (1, 2, 3)]


def by_hand(bundled, rankings, folds, measure):
    """Choose a ranking by searching the other folds' topics, and then search the fold's own."""

    def search(ranking, queries):
        return bundled.index.search_many({q: bundled.topics[q] for q in queries}, ranking)

    run = {}
    for fold in folds:
        others = {query: grades for query, grades in bundled.qrels.items() if query not in fold}
        figures = [evaluate(search(each, others), others, measure)[measure] for each in rankings]
        run |= search(rankings[figures.index(max(figures))], fold).to_dict()
    return run


@pytest.mark.parametrize(
    ("system", "spelling", "values"),
    [
        ("dirichlet:mu=tune(1,30,300,3000)", "dirichlet:mu={}", [1, 30, 300, 3000]),
        ("bm25:k1=2,b=tune", "bm25:k1=2,b={}", [0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9, 1]),
        ("jm+rm3:terms=tune(1,40)+prior", "jm+rm3:terms={}+prior", [1, 40]),
        ("auto:lambda=tune(0.1..0.9:3)", "two-stage:background=df,lambda={}", [0.1, 0.5, 0.9]),
    ],
)
def test_held_out_figures_equal_those_of_searching_fold_by_fold(bundled, system, spelling, values):
    inputs = (bundled.index, bundled.topics, bundled.qrels)
    result = experiment(*inputs, [system], ["nDCG@10", "AP"], folds=THIRDS)
    run = by_hand(bundled, [spelling.format(value) for value in values], THIRDS, "nDCG@10")
    assert result.runs[system].to_dict() == run
    assert result.means[system] == evaluate(run, bundled.qrels, ["nDCG@10", "AP"])


def test_an_experiment_has_the_folds_and_the_grid_of_tune(cli, bundled, tmp_path):
    run = tmp_path / "held-out.run"
    tuned = json.loads(cli("tune", *bundled.paths, "--seed", 3, "--json", "-o", run).out)
    flags = ["--model", "dirichlet:mu=tune", "--seed", 3, "-m", "AP", "--json"]
    printed = cli("experiment", *bundled.flags, *flags)
    assert json.loads(printed.out) == {"dirichlet:mu=tune": {"AP": tuned["held_out"]}}
    assert ", ".join(f"{fold['setting']['mu']:g}" for fold in tuned["folds"]) in printed.err
    assert evaluate(read_run(run), bundled.qrels)["AP"] == tuned["held_out"]
    assert "also an input" in cli("tune", *bundled.paths, "-o", bundled.paths[2]).err


def test_the_best_ranking_is_marked_on_the_topics_that_chose_it(bundled):
    inputs = (bundled.index, bundled.topics, bundled.qrels)
    tuning = tune(*inputs, grid={"mu": [30, 300]})
    systems = {
        "best": tuning.best,
        "longer": pickle.loads(pickle.dumps(tuning.best)) >> RM3(),
        "equal": Dirichlet(tuning.best.mu),
        "changed": tuning.best.changed(mu=7),
        "held out": pickle.loads(pickle.dumps(tuning)),
    }
    result = experiment(*inputs, systems, "AP")
    assert result.fitted == result.record["settings"]["fitted"] == ["best", "longer"]
    assert "best†" in str(result)
    assert result.means["held out"]["AP"] == tuning.held_out
    other_topics = experiment(bundled.index, {"1": "moon"}, {"1": ["minamata"]}, [tuning.best])
    assert not other_topics.fitted


def test_sensitivity_covers_every_parameter_of_a_model(bundled):
    topics, qrels = {"1": bundled.topics["1"]}, {"1": bundled.qrels["1"]}
    curves = experiment(bundled.index, topics, qrels, ["bm25", "absolute"]).sensitivity
    assert [curve.parameter for curve in curves] == ["k1", "b", "delta"]


def test_sensitivity_covers_stages_on_request(bundled):
    topics, qrels = {"1": bundled.topics["1"]}, {"1": bundled.qrels["1"]}
    assert not experiment(bundled.index, topics, qrels, "jm+rm3").sensitivity
    result = experiment(bundled.index, topics, qrels, "jm+rm3", vary_stages=True)
    assert {"lambda", "rm3.terms"} <= {curve.parameter for curve in result.sensitivity}
    for curve in result.sensitivity:
        assert curve.figures[curve.chosen] == pytest.approx(result.means["jm+rm3"]["AP"])


def test_any_stage_can_be_tuned():
    feedback = parse_ranking("jm+rm3")
    assert list(checked_grid(feedback, {"rm3": None}, ["rm3.terms"]))[:2] == [
        "rm3.documents",
        "rm3.query_weight",
    ]
    records = [
        {"id": "a", "title": "tide", "text": "sea"},
        {"id": "b", "title": "x", "text": "tide"},
    ]
    topics, qrels = {"1": "tide", "2": "tides"}, {"1": ["b"], "2": ["b"]}
    spelling = "jm+fields:weights=tune('title:9,text:1','title:1,text:9')"
    tuning = tune(Index.build(records), topics, qrels, spelling, folds=2)
    assert (sorted(tuning.fitted), tuning.held_out) == ([0.5, 1], 1)
    assert len(tuning.curves()[0].figures) == 2


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        ("jm:mu=tune", "jm has no parameter mu"),
        ("dirichlet:mu=tune(5)", "several values"),
        ("dirichlet:mu=tune(0,5)", "mu must be"),
        ("jm+prior:default=tune", "give the values of prior.default"),
    ],
)
def test_a_bad_system_is_refused_before_anything_is_read(system, cause):
    with pytest.raises(ParameterError, match=cause):
        experiment(None, "no topics", "no judgements", [system])


@pytest.mark.parametrize(
    "content",
    [
        '[["1", "4"],\n ["2"]]',
        '\ufeff{"f1": [1, 4], "f2": [2]}',
        '{"s1": {"train_qids": [2], "predict": {"test": [1, 4]}}, "s2": {"test": ["2"]}}',
        "Fold;Topic\r\n10;2\r\n9;1\r\n;\r\n9;4\r\n",
        "qid fold\n1 a\n2 b\n4 a\n",
    ],
)
def test_files_of_folds(tmp_path, content):
    (tmp_path / "folds").write_bytes(content.encode())
    assert read_folds(tmp_path / "folds") == [["1", "4"], ["2"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 1\n2 2\n", "needs a header"),
        ("topic,fold\n1,1\n2,\n", "line 3: needs a topic and its fold"),
        ("[[1, 2], [2]]", "topic 2 is in two folds"),
        ("[1, 2]", "each fold's list of topics"),
        ("[[1, 2], [3]]", "in no fold: 17 of 20"),
        (json.dumps([list(range(1, 21)), [99]]), "at least two of the folds"),
    ],
)
def test_bad_folds_are_refused(bundled, tmp_path, content, cause):
    (tmp_path / "folds").write_text(content)
    with pytest.raises(InputError, match=cause):
        tune(bundled.index, bundled.topics, bundled.qrels, folds=tmp_path / "folds")
