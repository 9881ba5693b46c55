from pathlib import Path
from types import SimpleNamespace

import pytest

from ir_lm import Index, read_qrels, read_topics

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(scope="session")
def bundled(tmp_path_factory):
    """The project's own collection, indexed and read."""
    folder = tmp_path_factory.mktemp("bundled") / "index"
    corpus, topics, qrels = (DATA / name for name in ("corpus.jsonl", "queries.tsv", "qrels.txt"))
    index = Index.build(corpus, folder)
    return SimpleNamespace(
        index=index,
        topics=read_topics(topics),
        qrels=read_qrels(qrels),
        corpus=corpus,
        paths=(folder, topics, qrels),
        flags=("--index", folder, "--topics", topics, "--qrels", qrels),
    )
