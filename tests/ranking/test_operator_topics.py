"""Topics written with operators are read as the caller says, and never as words by default."""

import json

import pytest

from ir_lm import Index, experiment, read_run, tune
from ir_lm.errors import InputError

DOCUMENTS = {"phrase": "white house lawn and garden party", "apart": "house white"}
TOPICS = {"1": "lawn", "2": "#combine(#1(white house))"}
QRELS = {"1": {"phrase": 1}, "2": {"phrase": 1}}
REFUSAL = "query 2 is written with operators.*operators=True.*operators=False"


@pytest.fixture(scope="module")
def index():
    return Index.build(DOCUMENTS)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Index.build(DOCUMENTS, "index")
    (tmp_path / "topics.tsv").write_text("".join(f"{id}\t{text}\n" for id, text in TOPICS.items()))
    (tmp_path / "qrels").write_text("1 0 phrase 1\n2 0 phrase 1\n")
    (tmp_path / "given.run").write_text("2 Q0 apart 1 2 x\n2 Q0 phrase 2 1 x\n")
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        "#combine(white house)",
        "#COMBINE ( white house )",
        "#weight ( 0.8 white 0.2 house )",
        "#combine[title](house)",
        "#combine:0=0.3:1=0.7(white house)",
        "lawn #1(white house)",
        "#uw8(white house)",
        "#or(white house)",
        "#filreq(white house)",
    ],
)
def test_a_batch_stops_and_one_search_says_so(index, text):
    with pytest.raises(InputError, match=REFUSAL):
        index.search_many({"1": "lawn", "2": text})
    assert "read as plain words; operators=True" in index.search(text).notice
    assert index.search_many({"2": text}, operators=False)["2"] == index.search(text)


@pytest.mark.parametrize(
    "text",
    [
        "the #1 (best selling) house",
        "house #1(2010)",
        "C#(language) house",
        "#weight (in kg) of a house",
        '"white house" -lawn +garden title:party',
        "#house #or #combine",
    ],
)
def test_natural_topics_run(index, text):
    hits = index.search_many([text])["0"]
    assert hits.ids
    assert "operators" not in (hits.notice or "")


@pytest.mark.parametrize(("operators", "mean"), [(True, 1.0), (False, 0.75)])
def test_experiment_and_tune_read_topics_as_told(index, operators, mean):
    result = experiment(index, TOPICS, QRELS, ["jm"], "AP", operators=operators)
    assert result.means["jm"]["AP"] == mean
    assert result.record["settings"]["operators"] is operators
    assert {figure for curve in result.sensitivity for figure in curve.figures.values()} == {mean}
    assert tune(index, TOPICS, QRELS, "jm", folds=2, operators=operators).held_out == mean


@pytest.mark.parametrize("function", [experiment, tune])
def test_experiment_and_tune_stop_when_not_told(index, function):
    with pytest.raises(InputError, match=REFUSAL):
        function(index, TOPICS, QRELS)


@pytest.mark.parametrize("command", ["run index topics.tsv", "rerank index topics.tsv given.run"])
def test_the_commands_that_write_runs(cli, files, command):
    arguments = [*command.split(), "--output", "new.run"]
    refused = cli(*arguments)
    assert refused.status != 0
    assert "--no-operators" in refused.err
    assert not (files / "new.run").exists()
    for flag, first in [("--operators", "phrase"), ("--no-operators", "apart")]:
        assert cli(*arguments, flag).status == 0
        assert read_run("new.run")["2"].ids[0] == first


@pytest.mark.parametrize(
    ("command", "figure"),
    [
        (
            "experiment --index index --topics topics.tsv --qrels qrels --model jm",
            lambda printed: printed["jm"]["AP"],
        ),
        ("tune index topics.tsv qrels --model jm", lambda printed: printed["held_out"]),
    ],
    ids=["experiment", "tune"],
)
def test_the_commands_that_evaluate(cli, files, command, figure):
    refused = cli(*command.split())
    assert refused.status != 0
    assert "--no-operators" in refused.err
    for flag, mean in [("--operators", 1.0), ("--no-operators", 0.75)]:
        assert figure(json.loads(cli(*command.split(), flag, "--json").out)) == mean


def test_whoosh_is_not_given_operators_as_words(cli, files):
    command = "experiment --index index --topics topics.tsv --qrels qrels --model jm whoosh"
    assert "cannot have --operators" in cli(*command.split(), "--operators").err


def test_the_report_shows_a_failed_query_with_its_operators(index, tmp_path):
    topics, qrels = {"1": "#1(white <house home>)"}, {"1": {"apart": 1}}
    result = experiment(index, topics, qrels, ["jm"], "AP", operators=True)
    result.write_report(tmp_path / "report.html", sensitivity=False)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "#1(white &lt;house home&gt;)" in page
    assert "missing from the first 10: 1 of 1" in page


def test_pyterriers_stages(index):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyterrier")
    from ir_lm.integrations.pyterrier import Reranker, Retriever

    frame = pandas.DataFrame({"qid": "2", "query": TOPICS["2"], "docno": ["apart", "phrase"]})
    for stage in (Retriever, Reranker):
        with pytest.raises(InputError, match=REFUSAL):
            stage(index)(frame)
        assert stage(index, operators=True)(frame)["docno"][0] == "phrase"
        assert stage(index, operators=False)(frame)["docno"][0] == "apart"


def test_a_cluster_stops_before_it_connects(files):
    pytest.importorskip("distributed")
    from ir_lm.integrations.cluster.search import Search

    search = Search(Index.open("index").searcher, None, 10, False, {})
    with pytest.raises(InputError, match=REFUSAL):
        next(search.run(lambda: pytest.fail("it connected"), TOPICS))
