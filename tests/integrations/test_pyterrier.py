import pandas as pd
import pyterrier as pt
import pytest

from ir_lm import Dirichlet, Index, evaluate, experiment, read_qrels
from ir_lm.errors import InputError, ParameterError, UnknownDocumentError
from ir_lm.integrations.pyterrier import Indexer, Reranker, Retriever, TextReranker


@pytest.fixture(autouse=True)
def without_java():
    yield
    assert not pt.java.started()


@pytest.fixture
def topics(queries):
    return pd.DataFrame({"qid": list(queries), "query": list(queries.values())})


def rows(frame):
    return list(frame[["qid", "docno", "rank", "score"]].itertuples(index=False, name=None))


def expected(run):
    return [(query, it.id, it.rank - 1, it.score) for query, hits in run.items() for it in hits]


def test_an_indexing_pipeline(texts, index, topics, tmp_path):
    records = [{"docno": name, "id": 1, "words": text.upper()} for name, text in texts.items()]
    pipeline = pt.apply.lowered(lambda row: row["words"].lower()) >> Indexer(tmp_path, ["lowered"])
    assert pipeline.index(iter(records)).document("long").metadata["id"] == 1
    assert rows(Retriever(tmp_path)(topics)) == rows(Retriever(index)(topics))
    frame = pd.DataFrame({"docno": ["a"], "title": ["Foxes"], "text": ["ran"]})
    assert Indexer(stemmer="none").index(frame).search("foxes").ids == ["a"]
    with pytest.raises(InputError, match="no document has"):
        Indexer(fields=["text", "bdy"]).index(frame)


def test_the_retriever_gives_our_run_and_keeps_columns(index, queries, topics):
    retriever = Retriever(index, Dirichlet(50), 20, preset="best", text=True)
    results = retriever(topics.assign(query_kind="x").set_index(topics.index[::-1]))
    assert rows(results) == expected(index.search_many(queries, Dirichlet(50), 20, preset="best"))
    assert set(results["query_kind"]) == {"x"}
    assert results["text"][0] == index.document(results["docno"][0]).text
    assert rows(retriever(results)) == rows(results)
    assert retriever.search("nowhere").empty
    weighted = Retriever(index)([{"qid": "1", "query_toks": {"w1": 2.0, "w9": 1.0}}])
    assert [row["docno"] for row in weighted[:10]] == index.search({"w1": 2, "w9": 1}).ids
    with pytest.raises(pt.validate.InputValidationError):
        retriever(topics[["qid"]])


def test_the_reranker_in_a_pipeline(index, queries, topics):
    first = Retriever(index, "bm25") % 30
    given = first(topics)
    run = {
        query: index.rerank(queries[query], own["docno"], "jm")
        for query, own in given.groupby("qid", sort=False)
    }
    assert rows((first >> Reranker(index, "jm"))(topics)) == expected(run)
    shuffled = given.sample(frac=1, random_state=1)
    assert sorted(rows(Reranker(index, "jm")(shuffled))) == sorted(expected(run))
    features = (first >> Reranker(index, "jm") ** Reranker(index, "dirichlet"))(topics).iloc[0]
    scores = [
        index.score(features["query"], features["docno"], it)[0] for it in ("jm", "dirichlet")
    ]
    assert features["features"].tolist() == scores
    with pytest.raises(UnknownDocumentError):
        Reranker(index)(given.assign(docno="absent"))


def test_pyterrier_can_inspect_and_compile_them(index):
    pipeline = Retriever(index) >> Reranker(index)
    outputs = pt.inspect.transformer_outputs(pipeline, ["qid", "query"])
    assert sorted(outputs) == ["docno", "qid", "query", "rank", "score"]
    assert (Retriever(index) % 7).compile().num_results == 7
    with pytest.raises(ParameterError):
        Retriever(index, "unheard-of")


def test_experiment_and_grid_search(index, queries, topics, files):
    judged = read_qrels(files / "qrels.txt")
    labels = [(query, name, grade) for query, own in judged.items() for name, grade in own.items()]
    qrels, retriever = (
        pd.DataFrame(labels, columns=["qid", "docno", "label"]),
        Retriever(index, "jm"),
    )
    topics = topics[topics["qid"].isin(judged)]
    systems = [retriever, Retriever(index, "bm25") >> Reranker(index, "jm")]
    table = pt.Experiment(systems, topics, qrels, ["map"], validate="error")
    ours = evaluate(index.search_many(queries, "jm"), judged, ["AP"])["AP"]
    assert table["map"].tolist() == pytest.approx([ours, ours], abs=1e-9)
    scan = pt.GridScan(retriever, {retriever: {"lambda_": [0.01, 0.7]}}, topics, qrels, ["map"])
    assert scan["map"][0] != scan["map"][1] == pytest.approx(ours)


def test_query_toks_are_terms_and_are_not_stemmed_again():
    built = Index.build({"a": "acceleration", "b": "oak"})
    given = [{"qid": "1", "query_toks": {"acceler": 1.0}}]
    assert [row["docno"] for row in Retriever(built, ids=iter("ab"))(given)] == ["a"]
    (scored,) = Reranker(built)([given[0] | {"docno": "a"}])
    assert scored["score"] == built.score("acceleration", ["a"])[0]


def test_transformers_are_systems_of_our_experiments(index, queries, files):
    reranked = Retriever(index, "bm25") >> Reranker(index, "jm")
    outcome = experiment(index, queries, files / "qrels.txt", ["jm", reranked], ["AP"])
    assert list(outcome.results) == ["jm", str(reranked)]
    ours, theirs = outcome.results.values()
    assert theirs.per_query == ours.per_query
    for partial in (Reranker(index), pt.apply.query(lambda row: row["query"])):
        with pytest.raises(ParameterError, match="put a retriever"):
            experiment(index, queries, files / "qrels.txt", [partial])


def test_get_text_loads_fields_and_keys():
    built = Index.build(
        [
            {"id": "a", "title": "Tides", "abstract": "The moon", "year": 1998, "score": 5},
            {"id": "b", "abstract": "The moon and the sun"},
        ]
    )
    found = Retriever(built).search("moon")
    loaded = pt.text.get_text(built)(found)
    assert loaded["text"].tolist() == ["Tides\nThe moon", "The moon and the sun"]
    assert loaded["title"].tolist() == ["Tides", ""]
    assert loaded["year"][0] == 1998
    assert rows(loaded) == rows(found)
    pipeline = Retriever(built) >> pt.text.get_text(built, "title")
    assert set(pt.inspect.transformer_outputs(pipeline, ["qid", "query"])) == {*found, "title"}
    with pytest.raises(ParameterError, match="titel"):
        pt.text.get_text(built, ["titel"])


@pytest.mark.parametrize("model", ["auto", "absolute", "ml", "bm25", "tfidf"])
def test_a_text_scores_as_it_does_in_the_index(index, topics, model):
    found = (Retriever(index) % 5 >> pt.text.get_text(index, "text"))(topics[:8])
    by_id = Reranker(index, model)(found).set_index(["qid", "docno"])["score"]
    by_text = TextReranker(index, model)(found).set_index(["qid", "docno"])["score"]
    assert by_text.to_dict() == pytest.approx(by_id.to_dict(), abs=1e-7)


def test_the_text_scorer_between_pyterriers_own_passage_steps():
    built = Index.build({"apart": "moon a b c d tide", "near": "moon tide a b c d e f"})
    cut = pt.text.sliding("text", length=2, stride=2, prepend_attr=None)
    first = Retriever(built, "jm") >> pt.text.get_text(built)
    best = first >> cut >> TextReranker(built, "jm") >> pt.text.max_passage()
    assert first.search("moon tide")["docno"][0] == "apart"
    assert best.search("moon tide").sort_values("rank")["docno"].tolist() == ["near", "apart"]
    with pytest.raises(ParameterError, match="a model alone"):
        TextReranker(built, "rm3")
    with pytest.raises(InputError, match="must be a string"):
        TextReranker(built)(first.search("moon").assign(text=None))
