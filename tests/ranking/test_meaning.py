"""Ranking by vectors: the baselines against their formulas, and what all of them promise."""

import json
import random

import numpy as np
import pytest

from ir_lm import Index, InputError, Meaning, ParameterError, Rerank, StorageError
from ir_lm.ranking.scorer import blends
from ir_lm.ranking.scorer.centred import CentredVectors, unit
from ir_lm.ranking.stages.similarity import cohesion
from ir_lm.storage.reader.document_terms import DocumentTerms
from tests.encoders import Hashing

SUBJECTS = 5
RANKINGS = ["semantic:depth=30,pool=20", "semantic", "dense", "bm25+hybrid:method=sum,depth=30"]
QUERIES = ["s1w1 s1w2 common", "s2w9", "nowhere"]
VECTOR = np.eye(8)[1] + 1


@pytest.fixture(scope="module")
def records():
    """Each subject has its own words and its own direction. The last ten are copies, which tie."""
    rng = random.Random(3)
    made = []
    for number in range(150):
        subject = number % SUBJECTS
        words = [f"s{subject}w{rng.randrange(20)}" for _ in range(rng.randrange(1, 12))]
        vector = np.eye(8)[subject] + [rng.gauss(1, 0.2) for _ in range(8)]
        text = " ".join([*words, *["common"] * rng.randrange(2)])
        made.append({"id": f"d{number}", "text": text, "subject": subject, "v": vector.tolist()})
    return made + [record | {"id": f"copy-{record['id']}"} for record in made[:10]]


@pytest.fixture(scope="module")
def index(records):
    return Index.build(records, vector_field="v")


def units(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def as_pairs(hits):
    return [(hit.id, hit.score) for hit in hits]


def test_dense_scores_are_cosines(index, records):
    cosines = {it["id"]: units(np.array(it["v"])) @ units(VECTOR) for it in records}
    hits = index.search("anything", "dense", 500, vector=VECTOR)
    assert dict(as_pairs(hits)) == pytest.approx(cosines, abs=1e-4)
    assert hits.left_out == ()


@pytest.mark.parametrize("method", ["rrf", "sum"])
def test_the_hybrid_fuses_the_two_lists(index, method):
    lists = index.search(QUERIES[0], "bm25", 30), index.search("", "dense", 30, vector=VECTOR)
    expected = {}
    for weight, hits in zip((1, 2), lists, strict=True):
        for rank, hit in enumerate(hits, 1):
            stretched = (hit.score - hits[-1].score) / (hits[0].score - hits[-1].score)
            vote = 1 / (60 + rank) if method == "rrf" else stretched
            expected[hit.id] = expected.get(hit.id, 0) + weight * vote
    ranking = f"bm25+hybrid:method={method},weight=2,depth=30"
    found = index.search(QUERIES[0], ranking, 500, vector=VECTOR)
    assert dict(as_pairs(found)) == pytest.approx(expected, abs=1e-7)


def test_centred_cosines_follow_their_definition(index, records):
    vectors = units(np.array([record["v"] for record in records]))
    expected = units(vectors - vectors.mean(axis=0))
    centred = CentredVectors(index.snapshot, index.snapshot.locate([it["id"] for it in records]))
    others = np.random.default_rng(0).integers(len(records), size=(len(records), 3))
    between = np.take_along_axis(expected @ expected.T, others, axis=1)
    weights = np.arange(len(records), dtype=float)
    assert centred.cosines(unit(VECTOR)) == pytest.approx(expected @ units(VECTOR), abs=2e-3)
    assert centred.cosines_between(others) == pytest.approx(between, abs=2e-3)
    assert centred.mean(weights) == pytest.approx(weights @ expected / weights.sum(), abs=2e-3)


def test_cohesion_is_the_mean_cosine_of_pairs():
    snapshot = Index.build({"a": "oak elm", "b": "oak elm", "c": "yew"}).snapshot
    counts = DocumentTerms(snapshot, snapshot.locate(["a", "b", "c"]))
    assert cohesion(counts) == pytest.approx(1 / 3, abs=1e-4)


@pytest.mark.parametrize("query", ["s1w1", "nowhere", ""])
def test_it_finds_the_subject_without_its_words(index, query):
    hits = index.search(query, preset="semantic", k=32, vector=VECTOR)
    assert {hit.document.metadata["subject"] for hit in hits} == {1}
    assert any("s1w1" not in hit.document.text.split() for hit in hits)


def test_an_encoder_that_understands_nothing_counts_for_less(index, records):
    rng = np.random.default_rng(1)
    blind = Index.build([it | {"v": rng.normal(size=8)} for it in records], vector_field="v")

    def weight(searched):
        hit = searched.search("s1w1 s1w2 s1w3 s1w4 s1w5", "semantic", vector=VECTOR)[0]
        return float(hit.explain().rows[-1].working.split()[0])

    assert weight(blind) < 0.5 < 0.9 < weight(index)


@pytest.mark.parametrize("ranking", RANKINGS)
def test_results_depend_on_neither_k_nor_history(index, records, ranking):
    doomed = {"id": "doomed", "text": "s1w1 nowhere", "v": VECTOR}
    changed = Index.build([doomed, *records[:59:-1]], vector_field="v")
    changed.add(records[:60])
    changed.delete("doomed")
    run = changed.search_many(QUERIES, ranking, threads=2, vectors=[VECTOR] * len(QUERIES))
    for query, hits in zip(QUERIES, run.values(), strict=True):
        assert as_pairs(hits) == as_pairs(index.search(query, ranking, 1000, vector=VECTOR))
        few = index.search(query, ranking, 3, vector=VECTOR, exhaustive=True)
        assert as_pairs(few) == as_pairs(hits)[:3]
        assert hits.total == len(hits)


@pytest.mark.parametrize("ranking", RANKINGS)
def test_search_score_rerank_and_explain_agree(index, ranking, monkeypatch):
    monkeypatch.setattr(blends, "_SCORED_AT_ONCE", 100)
    ids = index.ids()
    for query in QUERIES:
        scores = dict(zip(ids, index.score(query, ids, ranking, vector=VECTOR), strict=True))
        hits = index.search(query, ranking, vector=VECTOR)
        assert [hit.score for hit in hits] == [scores[id] for id in hits.ids]
        reranked = index.rerank(query, ids, ranking, vector=VECTOR)
        assert dict(as_pairs(reranked)) == scores
        for hit in (reranked[0], reranked[-1]):
            explanation = hit.explain()
            contributions = [row.contribution for row in explanation]
            assert sum(contributions) == pytest.approx(hit.score, abs=1e-6)
            assert sum(it.vote for it in explanation.votes) == pytest.approx(hit.score, abs=1e-6)
            assert "log P(q|d)" in explanation.notes[0]
            json.dumps(explanation.to_dict(), allow_nan=False)


@pytest.mark.parametrize("ranking", RANKINGS)
def test_filters_hold(index, ranking):
    def search(query=QUERIES[0], **options):
        return index.search(query, ranking, 500, vector=VECTOR, **options)

    assert {hit.document.metadata["subject"] for hit in search(where={"subject": 3})} == {3}
    assert sorted(search(ids=["d3", "d4"]).ids) == ["d3", "d4"]
    assert not search(where={"subject": 9})
    assert not any(
        "common" in hit.document.text for hit in search("s1w1 -common", operators="lenient")
    )


def test_a_rescorer_may_follow(index):
    first = index.search("s1w1", Meaning(), 5, vector=VECTOR).ids
    backwards = Rerank(lambda query, texts: range(len(texts)), depth=3)
    hits = index.search("s1w1", Meaning() >> backwards, 5, vector=VECTOR)
    assert hits.ids == [*first[2::-1], *first[3:]]


def test_more_like_this_needs_no_vector(index):
    hits = index.search("", Meaning(relevant=["d2"], exclude=True))
    assert hits.ids[0] == "copy-d2"
    assert {hit.document.metadata["subject"] for hit in hits} == {2}


def test_a_marked_document_stands_for_its_passages():
    texts = {"a": "oak elm. yew fir.", "b": "oak elm. ash.", "c": "tide. moon."}
    index = Index.build(texts, encoder=Hashing(), passages=2)
    like = Meaning(relevant=["a"], exclude=True)
    assert index.search("", like, by_document=True).ids == ["b", "c"]


def test_each_query_of_a_batch_keeps_its_own_vector(index, tmp_path):
    vectors = {"a": np.eye(8)[1] + 1, "b": np.eye(8)[2] + 1}
    np.save(tmp_path / "rows.npy", list(vectors.values()))
    lines = (json.dumps({"_id": name, "v": vectors[name].tolist()}) for name in "ba")
    (tmp_path / "lines.jsonl").write_text("\n".join(lines))
    for given in (vectors, tmp_path / "rows.npy", str(tmp_path / "lines.jsonl")):
        run = index.search_many({"a": "common", "b": "common"}, "semantic", vectors=given)
        for name, hits in run.items():
            assert hits == index.search("common", "semantic", 1000, vector=vectors[name])
            assert hits[0].explain().score == hits[0].score


def test_the_encoder_is_given_the_wanted_words():
    encoder = Hashing()
    index = Index.build({"a": "spring tide", "b": "neap tide"}, encoder=encoder)
    for query, operators, text in [
        ("Spring, tide?", None, "Spring, tide?"),
        ('"spring tide" -neap', "lenient", "spring tide"),
        ("#combine(spring tide)", True, "spring tide"),
        ({"spring": 1, "neap": 0}, None, "spring"),
    ]:
        assert index.search(query, preset="semantic", operators=operators).ids[0] == "a"
        assert encoder.seen[-1] == text
    assert not index.search(" ", preset="semantic")


@pytest.mark.parametrize("ranking", RANKINGS)
def test_an_index_may_be_tiny(ranking):
    index = Index.build([{"id": "a", "text": "the", "v": [1, 2]}], vector_field="v")
    assert index.search("oak", ranking, vector=[2, 1]).ids == ["a"]
    index.delete("a")
    assert index.search("oak", ranking, vector=[2, 1]).ids == []


@pytest.mark.parametrize(
    ("degrees", "asked"), [([33, 30, 85, 18], 46), ([47, 22, 66], 42), ([43, 77, 16], 52)]
)
def test_the_nearest_of_a_handful_comes_first(degrees, asked):
    def at(angle):
        return [np.cos(np.radians(angle)), np.sin(np.radians(angle))]

    records = [{"id": str(angle), "text": f"w{angle}", "v": at(angle)} for angle in degrees]
    hits = Index.build(records, vector_field="v").search("oak", "semantic", vector=at(asked))
    assert hits.ids[0] == str(degrees[0])


def test_mistakes_are_named(index):
    with pytest.raises(StorageError, match=r"needs an index built .*encoder="):
        Index.build({"a": "oak"}).search("oak", preset="semantic")
    with pytest.raises(ParameterError, match="leave out vector="):
        Index.build({"a": "oak"}, encoder=Hashing()).search("oak", "dense", vector=[1] * 6)
    with pytest.raises(ParameterError, match="give the query's vector with vector="):
        index.search("oak", preset="semantic")
    with pytest.raises(InputError, match="has 2 values, but the index's vectors have 8"):
        index.search("oak", preset="semantic", vector=[1, 2])
    with pytest.raises(ParameterError, match="rm3 cannot follow"):
        index.search("oak", "semantic+rm3", vector=VECTOR)
    for options, message in [
        ({}, "a vector for each query"),
        ({"vector": VECTOR}, "a vector for each query"),
        ({"vectors": {"a": VECTOR}}, "no vector for 1 of the queries"),
        ({"vectors": [VECTOR]}, "a row for each of the 2 queries"),
        ({"vectors": {"a": VECTOR, "b": [np.nan] * 8}}, "query b: .* not finite"),
    ]:
        with pytest.raises((InputError, ParameterError), match=message):
            index.search_many({"a": "oak", "b": "elm"}, "semantic", **options)
