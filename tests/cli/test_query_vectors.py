"""Ready-made query vectors in the shell, in experiments and over HTTP."""

import json

import numpy as np
import pytest
from starlette.testclient import TestClient

from ir_lm import Index
from ir_lm.web.app import create_app

VECTORS = {"sea": [1, 0, 0], "hill": [0, 1, 0], "sky": [0, 0, 1]}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """No topic has a word of a document, and the first topic is not judged."""
    monkeypatch.chdir(tmp_path)
    records = [{"id": word, "text": word, "v": vector} for word, vector in VECTORS.items()]
    (tmp_path / "docs.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "topics.tsv").write_text("1\theaven\n2\tocean\n3\tmountain\n")
    (tmp_path / "qrels.txt").write_text("2 0 sea 1\n3 0 hill 1\n")
    np.save("topics.npy", [VECTORS["sky"], VECTORS["sea"], VECTORS["hill"]])
    Index.build(records, "index", vector_field="v").close()


def test_search_takes_a_list_or_a_file(cli):
    np.save("one.npy", VECTORS["hill"])
    for vector in ("[0, 1, 0]", "one.npy"):
        found = cli("search", "index", "alp", "--preset", "semantic", "--vector", vector, "--json")
        assert json.loads(found.out)[0]["id"] == "hill"
    for vector, message in [("topics.npy", "has 3 vectors"), ("qrels.txt", "no query vectors")]:
        assert message in cli("search", "index", "alp", "--model", "dense", "--vector", vector).err
    assert "with --vector" in cli("search", "index", "alp", "--preset", "semantic").err


def test_a_run_takes_a_row_for_each_topic(cli):
    flags = ("--preset", "semantic", "--vectors", "topics.npy", "-k", 1, "--output", "-")
    lines = cli("run", "index", "topics.tsv", *flags).out.splitlines()
    assert [line.split()[2] for line in lines] == ["sky", "sea", "hill"]


def test_a_study_follows_its_file_of_vectors(cli, tmp_path):
    (tmp_path / "study.toml").write_text(
        'systems = ["bm25", "semantic"]\nmeasures = ["P@1"]\n[collections.c]\nindex = "index"\n'
        'topics = "topics.tsv"\nqrels = "qrels.txt"\nvectors = "topics.npy"\n'
    )

    def figures():
        return json.loads(cli("experiment", "--study", "study.toml", "--json").out)["c"]

    assert figures() == {"bm25": {"P@1": 0}, "semantic": {"P@1": 1}}
    np.save("topics.npy", [VECTORS["sky"], VECTORS["sea"], VECTORS["sea"]])
    assert figures()["semantic"] == {"P@1": 0.5}


def test_a_request_may_carry_a_vector():
    client = TestClient(create_app(Index.open("index")), base_url="http://localhost")
    asked = {"q": "ocean", "preset": "semantic", "vector": "[1,0,0]"}
    assert client.get("/api/search", params=asked).json()[0]["id"] == "sea"
    explained = client.get("/api/explain", params=asked | {"id": "sea"}).json()
    assert [vote["name"] for vote in explained["votes"]] == ["words", "encoder"]
    assert client.get("/api/search", params=asked | {"vector": "[1,0]"}).status_code == 400
