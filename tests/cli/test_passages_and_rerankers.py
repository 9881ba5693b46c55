"""Passages and rerankers as the shell and the server offer them."""

import json
from pathlib import Path

import pytest

from ir_lm import Index, evaluate, read_qrels, read_run, read_topics

DATA = Path(__file__).parents[2] / "data"
CORPUS, TOPICS, QRELS = (DATA / name for name in ("corpus.jsonl", "queries.tsv", "qrels.txt"))


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return Index.build(CORPUS, tmp_path_factory.mktemp("passages"), passages=25)


@pytest.fixture(scope="module")
def client(index):
    testing = pytest.importorskip("fastapi.testclient")
    from ir_lm.web.app import create_app

    return testing.TestClient(create_app(index), base_url="http://localhost")


def test_the_commands_count_whole_documents(cli, tmp_path):
    (tmp_path / "notes.tsv").write_text("a\tOne two. Three.\nb\tFour.\n")
    built = cli("index", tmp_path / "notes.tsv", "--index", tmp_path / "index", "--passages", 2)
    assert built.out == "indexed 2 documents in 3 passages and 4 terms\n"
    assert cli("verify", tmp_path / "index").out == "intact: 2 documents in 3 passages\n"
    assert cli("delete", tmp_path / "index", "a").out == "deleted 1; 1 documents in 1 passages\n"


def test_a_language_model_learns_from_whole_documents(cli, tmp_path):
    notes = tmp_path / "notes.jsonl"
    notes.write_text('{"id": "a", "title": "Tides", "text": "The moon pulls the sea. It rises."}')
    Index.build(notes, tmp_path / "index", passages=3)
    for source in (notes, tmp_path / "index"):
        trained = cli("lm", "train", source, "--output", source.with_suffix(".lm"))
        assert "3 sentences, 8 words" in trained.err


def test_runs_and_experiments_are_judged_by_document(cli, index, tmp_path):
    run = index.search_many(read_topics(TOPICS), "jm", by_document=True)
    expected = evaluate(run, read_qrels(QRELS), ["AP"])["AP"]
    assert expected > 0.4

    cli("run", index.path, TOPICS, "--model", "jm", "--by-document", "-o", tmp_path / "run")
    assert read_run(tmp_path / "run") == {q: hits for q, hits in run.to_dict().items() if hits}
    assert "--by-document" in cli("run", index.path, TOPICS, "-k", 1, "-o", "-").err
    assert (
        "give --by-document" in cli("rerank", index.path, TOPICS, tmp_path / "run", "-o", "-").err
    )

    judged = ["--topics", TOPICS, "--qrels", QRELS, "--model", "jm", "-m", "AP", "--json"]
    for documents in (["--index", index.path], ["--docs", CORPUS, "--passages", 25]):
        assert json.loads(cli("experiment", *documents, *judged).out) == {"jm": {"AP": expected}}


@pytest.mark.parametrize("by_document", [False, True])
def test_the_server_gives_what_the_command_prints(cli, index, client, by_document):
    asked = {"q": "mercury poisoning", "by_document": by_document}
    hits = client.get("/api/search", params=asked).json()
    flags = ["--by-document"] if by_document else []
    assert hits == json.loads(cli("search", index.path, asked["q"], "--json", *flags).out)
    best = hits[0]
    assert best["id"] == best["document_id" if by_document else "passage_id"]
    explained = client.get("/api/explain", params=asked | {"id": best["id"]}).json()
    assert explained["score"] == pytest.approx(best["score"])
    stored = client.get("/api/document", params={"id": best["id"], "by_document": by_document})
    assert stored.json()["fields"] == index.document(best["id"]).fields


@pytest.mark.parametrize(
    "asked",
    [
        {"model": "cross-encoder:model=no-such-folder"},
        {"model": "jm+Neural-QL(model=no-such-folder)"},
        {"model": "ir_lm.CrossEncoder:model=no-such-folder"},
        {"preset": "cross-encoder", "cross-encoder.model": "no-such-folder"},
        {"neural-ql.model": "no-such-folder"},
    ],
)
def test_no_request_can_load_a_model(client, monkeypatch, asked):
    loads = []
    monkeypatch.setattr("ir_lm.ranking.stages.rerank.loaded", lambda *given: loads.append(given))
    assert client.get("/api/search", params={"q": "mercury", **asked}).status_code == 400
    assert not loads
