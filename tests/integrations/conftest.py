import json
import random

import pytest

from ir_lm import Index

WORDS = [f"w{number}" for number in range(300)] + ["running", "cafés", "the", "of", "слово"]


def random_text(rng, length):
    return " ".join(
        rng.choices(WORDS, [1 / (rank % 290 + 2) for rank in range(len(WORDS))], k=length)
    )


@pytest.fixture(scope="session")
def texts():
    """With empty documents, copies that tie, and lengths that Whoosh and Lucene would round."""
    rng = random.Random(7)
    made = {f"d{number}": random_text(rng, rng.randrange(90)) for number in range(600)}
    made |= {f"copy{number}": made[f"d{number % 5}"] for number in range(40)}
    made |= {"long": random_text(rng, 3001), "repeats": "w3 " * 700, "é-1": "cafés running"}
    return dict(rng.sample(sorted(made.items()), len(made)))


@pytest.fixture(scope="session")
def queries():
    rng = random.Random(8)
    made = {f"q{number}": random_text(rng, rng.randrange(1, 7)) for number in range(12)}
    return made | {
        "repeats": "w3 w3 w3 w250",
        "unknown": "w9 nowhere",
        "none": "nowhere",
        "d1": "w1 w2",
    }


@pytest.fixture(scope="session")
def index(texts):
    return Index.build(texts)


@pytest.fixture(scope="session")
def changed(texts):
    """An index with several segments and with deletions."""
    items = list(texts.items())
    made = Index.build(items[:400])
    made.add(items[400:])
    made.delete([name for name, _ in items[5::17]])
    assert made.info()["segments"] == 2 and made.info()["deleted_documents"]
    return made


@pytest.fixture(scope="session")
def files(tmp_path_factory, texts, queries, index):
    """A folder with corpus.jsonl, docs.tsv, queries.tsv and qrels.txt."""
    folder = tmp_path_factory.mktemp("collection")
    records = [
        {"id": name, "text": text, "year": 1990 + at % 20}
        for at, (name, text) in enumerate(texts.items())
    ]
    lines = {
        "corpus.jsonl": map(json.dumps, records),
        "docs.tsv": map("\t".join, texts.items()),
        "queries.tsv": map("\t".join, queries.items()),
        "qrels.txt": [
            f"{query} 0 {name} 1"
            for query, hits in index.search_many(queries, "jm", k=12).items()
            for name in hits.ids[::3]
        ],
    }
    for name, own in lines.items():
        (folder / name).write_text("\n".join(own) + "\n", "utf-8")
    return folder


@pytest.fixture(scope="session")
def exactly():
    """A run's ids and scores, to the last bit."""
    return lambda run: [(query, hits.ids, hits.scores.tolist()) for query, hits in run.items()]
