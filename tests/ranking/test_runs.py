"""A run goes to dicts and tables, and comes back as a run like any other."""

import pickle
import random

import pytest

from ir_lm import Hits, Index, InputError, Run, StorageError, evaluate, experiment, read_run

TOPICS = {"1": "oak", "2": "fir elm"}
QRELS = {"1": {"b": 1}, "2": {"é": 1}}


@pytest.fixture(scope="module")
def index():
    return Index.build({"a": "oak elm", "b": "oak fir", "10": "oak ash", "é": "fir fir oak elm"})


@pytest.mark.parametrize("form", ["dict", "pandas", "arrow"])
def test_a_run_comes_back_whole(index, form, tmp_path):
    if form != "dict":
        pytest.importorskip("pandas")
        pytest.importorskip("pyarrow")
    run = index.search_many(TOPICS, "jm")
    back = getattr(Run, f"from_{form}")(getattr(run, f"to_{form}")())
    assert back == run == pickle.loads(pickle.dumps(back))
    assert isinstance(back["1"][1:], Hits)
    assert back["1"][1:].to_dicts()[0] == {"rank": 2, "id": "a", "score": run["1"][1].score}
    assert evaluate(back, QRELS) == evaluate(run, QRELS)

    run.write(tmp_path / "ours")
    back.write(tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == (tmp_path / "ours").read_bytes()
    assert Run.from_dict(read_run(tmp_path / "back")) == run

    compared = experiment(index, TOPICS, QRELS, {"ours": "jm", "back": back})
    assert compared.runs["back"] == compared.runs["ours"]
    assert repr(back) == "Run(2 queries)"
    assert "<table" in back._repr_html_() + back["1"]._repr_html_()


def test_rows_in_any_order_are_sorted_as_trec_eval_sorts_them():
    pd = pytest.importorskip("pandas")
    rng = random.Random(4)
    rows = [(query, number, rng.randint(0, 3)) for query in (1, 2) for number in range(30)]
    rng.shuffle(rows)
    run = Run.from_pandas(pd.DataFrame(rows, columns=["qid", "docno", "score"]))
    for query in (1, 2):
        expected = sorted(((score, str(id)) for q, id, score in rows if q == query), reverse=True)
        assert [(hit.score, hit.id) for hit in run[str(query)]] == expected


def test_a_query_without_results_is_kept():
    assert Run.from_dict({"1": {}, "2": {"a": 1}}).to_dict() == {"1": {}, "2": {"a": 1}}


def test_hits_from_a_dict_say_that_they_have_no_index():
    with pytest.raises(StorageError, match="a dict or a table"):
        Run.from_dict({"1": ["a"]})["1"][0].explain()


@pytest.mark.parametrize(
    "given", ["a.run", {"1": {"a": float("nan")}}, {"1": ["a", "a"]}, {"1": ["\ud800"]}, {"1": 3}]
)
def test_what_is_no_run_is_refused(given):
    with pytest.raises(InputError):
        Run.from_dict(given)
