import json
import subprocess
import sys
from collections import namedtuple

import pytest

from ir_lm import evaluate, evaluate_queries
from ir_lm.errors import InputError, ParameterError

QRELS = {"1": {"a": 1, "b": 0, "c": 2}, "2": {"a": 1}}
RUN = {"1": {"b": -1.0, "a": -2.0}, "2": {"a": -3.0}}
AP = (1 / 4 + 1) / 2


@pytest.fixture
def files(tmp_path):
    (tmp_path / "qrels").write_text("1 0 a 1\n1 0 b 0\n1 0 c 2\n2 0 a 1\n")
    (tmp_path / "run").write_text("1 Q0 a 1 -2 t\n1 Q0 b 2 -1 t\n2 Q0 a 1 -3 t\n")
    return tmp_path / "qrels", tmp_path / "run"


def test_every_form_of_run_and_judgements_gives_the_same(files):
    pandas = pytest.importorskip("pandas")
    scored = [(int(query), *pair) for query, scores in RUN.items() for pair in scores.items()]
    graded = [(query, *pair) for query, grades in QRELS.items() for pair in grades.items()]
    Qrel = namedtuple("Qrel", "query_id doc_id relevance iteration")
    runs = [
        RUN,
        {1: ["b", "a"], 2: ["a"]},
        {query: list(scores.items()) for query, scores in RUN.items()},
        scored,
        pandas.DataFrame(scored, columns=["qid", "docno", "score"]).assign(docid=7, query="text"),
        files[1],
    ]
    judgements = [
        QRELS,
        {"1": {"a", "c"}, "2": ["a"]},
        (Qrel(*row, "0") for row in graded),
        pandas.DataFrame(graded, columns=["qid", "docno", "label"]),
        str(files[0]),
    ]
    assert [evaluate(run, QRELS, "AP") for run in runs] == [{"AP": AP}] * len(runs)
    assert [evaluate(RUN, qrels, "AP") for qrels in judgements] == [{"AP": AP}] * len(judgements)


def test_results_answer_to_either_spelling():
    figures = evaluate(RUN, QRELS, ["map"])
    assert list(figures) == ["AP"]
    assert figures["map"] == AP
    with pytest.raises(KeyError):
        figures["P_10"]


def test_scores_are_compared_in_double_precision_and_ties_go_to_the_later_id():
    assert evaluate({"q": {"a": -20.0, "b": -20.0 - 1e-12}}, {"q": ["a"]}, "RR")["RR"] == 1
    tied = evaluate({"q": {"a": 1, "b": 1}}, {"q": ["a"]}, "RR RR@10")
    assert tied == {"RR": 0.5, "RR@10": 0.5}


def test_a_judged_query_without_results_counts_as_zero(caplog):
    assert evaluate({"2": ["a"], "9": ["a"]}, QRELS, "AP NumRel") == {"AP": 0.5, "NumRel": 3}
    assert "count as 0: 1 of 2 (1)" in caplog.text
    assert "left out: 1 of 2 (9)" in caplog.text


def test_document_ids_spelt_another_way_are_an_error():
    qrels = {str(query): ["7"] for query in range(10)}
    run = {query: [f"CACM-{number}" for number in range(100)] for query in qrels}
    with pytest.raises(InputError, match=r"CACM-0.*spell ids"):
        evaluate(run, qrels)


@pytest.mark.parametrize(
    ("run", "qrels", "cause"),
    [
        ({"x": ["a"]}, QRELS, "no query of the run"),
        ({"1": ["a", "a"]}, QRELS, "already has document a"),
        ({"1": {"a": float("nan")}}, QRELS, "must be a number"),
        ({"1": {"a", "b"}}, QRELS, "best first"),
        (RUN, {"1": {"a": "high"}}, "a grade must be"),
        (RUN, {}, "no judgements"),
        (None, QRELS, "must be a path"),
    ],
)
def test_bad_input_is_refused(run, qrels, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(run, qrels)


def test_relevance_level():
    assert evaluate({"1": ["a", "c"]}, {"1": QRELS["1"]}, "RR", relevance_level=2) == {"RR": 0.5}
    with pytest.raises(ParameterError, match="relevance level"):
        evaluate(RUN, QRELS, relevance_level=0)


def test_per_query_values_as_a_frame():
    pytest.importorskip("pandas")
    assert evaluate_queries(RUN, QRELS, "AP").to_pandas()["AP"].to_dict() == {"1": 0.25, "2": 1}


def test_command_prints_json_and_tables(cli, files):
    qrels, run = files
    assert json.loads(cli("evaluate", qrels, run, "-m", "map", "--json").out) == {"AP": AP}
    assert {"AP", "P@10", "R@100"} <= json.loads(cli("evaluate", *files, "--json").out).keys()
    table = cli("evaluate", *files, "-m", "AP", "-q", "--table", "csv").out
    assert table == "query,AP\n1,0.25\n2,1.0\nall,0.625\n"
    other = run.with_name("other")
    other.write_text("2 Q0 a 1 1 t\n")
    both = json.loads(cli("evaluate", qrels, run, other, "-m", "AP", "--json").out)
    assert both == {str(run): {"AP": AP}, str(other): {"AP": 0.5}}


def test_command_names_swapped_arguments(cli, files):
    outcome = cli("evaluate", *reversed(files))
    assert (outcome.status, outcome.out) == (1, "")
    assert "looks like a run" in outcome.err


def test_command_loads_no_heavy_library(files):
    code = "import sys; from ir_lm.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "evaluate", *files]
    words = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "0.6250" in words
    assert not {"numba", "scipy", "pandas"} & set(words)
