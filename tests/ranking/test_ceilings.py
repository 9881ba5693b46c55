"""Searching by upper bounds finds just what scoring every match does, and scores far fewer."""

import numpy as np
import pytest

from ir_lm import BM25, AbsoluteDiscount, Dirichlet, Index, JelinekMercer, Spud, TfIdf, TwoStage
from ir_lm.ranking.scorer import retrieval
from ir_lm.ranking.stages import field_ceilings

MODELS = [Dirichlet(300), JelinekMercer(0.3), TwoStage(9, 0.4), AbsoluteDiscount(0.6), Spud(15)]
STAGES = [
    "bigram:mu=2",
    "bigram+rm3:terms=4",
    "floor",
    "sdm+floor",
    "fields",
    "fields:weights=title:5,text:1",
    "fields:weights=title:1",
    "fields:weights=text:1,notes:3",
    "sdm+fields+bigram",
    "neighbours:pool=9+fields",
    "fields+neighbours:pool=9",
    "fields+floor",
    "prior+fields",
]
OPERATORS = [
    "#wsum(5 w1 1 w9 2 w30)",
    "w2 #wsum(1 w2 3 #combine(w4 w40)) #syn(w7 w8)",
    "#max(w3 w12 #od2(w1 w2)) w20",
    "#or(w0 #or(w1 w2) #max(w5 #syn(w6 w50)))",
    "#weight(0.01 #syn(w1 w2 w3) 3 #wsum(1 w9 1 w9))",
    "+w1 #wsum(1 w6 1 w7.(title)) -w3",
]


@pytest.fixture(scope="module")
def index():
    random = np.random.default_rng(0)

    def text(*lengths):
        return " ".join(f"w{word % 80}" for word in random.zipf(1.2, random.choice(lengths)) - 1)

    records = [
        {"id": f"d{n}", "title": text(0, 1, 3), "text": text(0, 5, 20, 60), "notes": text(0, 30)}
        for n in range(900)
    ]
    index = Index.build(records[:600], text_fields=["title", "text", "notes"])
    index.add(records[600:])
    index.delete([f"d{n}" for n in range(0, 900, 17)])
    return index


@pytest.fixture(autouse=True)
def always_prune(monkeypatch):
    """So small an index would be scored in full, or by one deep search."""
    monkeypatch.setattr(retrieval, "_FEW_POSTINGS", 0)
    monkeypatch.setattr(retrieval, "_SPARE_CEILINGS", 0)
    monkeypatch.setattr(field_ceilings, "_POSTINGS_PER_DOCUMENT", 0)


def check(index, query, ranking, **options):
    every = index.search(query, ranking, 1000, exhaustive=True, **options)
    for k in (1, 30):
        hits = index.search(query, ranking, k, **options)
        assert hits.ids == every.ids[:k]
        assert list(hits.scores) == list(every.scores[:k])


@pytest.mark.parametrize("stages", STAGES)
def test_stages(index, stages):
    for model in MODELS:
        for query in ("w1 w0 w1", "w25 w3"):
            check(index, query, f"{model}+{stages}")


@pytest.mark.parametrize("query", OPERATORS)
def test_operators(index, query):
    for ranking in [*MODELS, "dirichlet+fields", "jm+floor"]:
        check(index, query, ranking, operators=True)


@pytest.mark.parametrize("model", [BM25(), TfIdf(), *MODELS], ids=str)
def test_words_counted_as_one_score_as_when_their_places_are_read(index, model):
    check(index, "#syn(w2 w5 w60) w9", model, operators=True)
    by_counts = index.search("#syn(w2 w5 w60)", model, 40, operators=True)
    by_places = index.search("#syn(w2 w5 #od1(w60 nowhere) w60)", model, 40, operators=True)
    assert by_counts == by_places


@pytest.mark.parametrize(
    ("query", "stage"),
    [("#wsum(2 w1 1 w2)", ""), ("#syn(w1 w2)", ""), ("w0 w70", "+bigram"), ("w9", "+fields")],
)
def test_few_of_the_matches_are_scored(index, monkeypatch, query, stage):
    scored = []
    totals_of = retrieval.totals_of

    def counting(function, addresses):
        scored.extend(addresses)
        return totals_of(function, addresses)

    monkeypatch.setattr(retrieval, "totals_of", counting)
    hits = index.search(query, "jm" + stage, 3, operators=True)
    assert 3 <= len(scored) < hits.total / 3
