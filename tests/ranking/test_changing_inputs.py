"""A search follows its inputs as they are at the call, and its results never change afterwards."""

import math

import pytest

from ir_lm import Dirichlet, Fields, Index, Prior
from ir_lm.ranking.stages.pipeline import Stage


@pytest.fixture(scope="module")
def index():
    return Index.build(
        [
            {"id": "a", "title": "oak", "text": "elm ash", "kind": "x"},
            {"id": "b", "title": "elm", "text": "oak ash", "kind": "y"},
        ]
    )


@pytest.mark.parametrize("as_series", [False, True])
def test_a_prior_follows_its_values(index, as_series):
    values = {"a": 3.0, "b": 1.0}
    if as_series:
        values = pytest.importorskip("pandas").Series(values)
    prior, plain = Prior(values), index.score("ash", ["a"])[0]
    before = index.search("ash", prior)
    lazy = index.search_many(["ash", "ash"], prior, threads=1)["0"]
    values["b"] = 9.0
    assert index.search("ash", prior).ids == ["b", "a"]
    assert index.score("ash", ["a"], prior)[0] == pytest.approx(plain + math.log(3 / 12))
    for hits in (before, lazy):
        assert hits[0].explain().score == pytest.approx(plain + math.log(3 / 4))


def test_a_prior_inside_another_stage_follows_its_values(index):
    values = {"a": 3, "b": 1}
    prior = Prior(values)

    class Wrapping(Stage):
        name = "wrapping"

        def apply(self, function):
            return prior.apply(function)

    assert index.search("ash", Wrapping()).ids == ["a", "b"]
    values["b"] = 9
    assert index.search("ash", Wrapping()).ids == ["b", "a"]


def test_a_prior_passes_over_the_documents_once_for_each_change(index, monkeypatch):
    passes, values = [], Prior._values
    monkeypatch.setattr(Prior, "_values", lambda *it: passes.append(1) or values(*it))
    prior = Prior({"a": 17, "b": 1})
    index.search_many(["ash"] * 40, prior, threads=2)
    index.search("ash", prior)
    index.search("ash", Prior({"a": 17, "b": 1}, weight=2))
    assert len(passes) == 1
    prior.by["a"] = 2
    index.search_many(["ash"] * 40, prior, threads=2)
    assert len(passes) == 2


def test_weights_filters_and_ids_are_read_at_each_call(index):
    weights, where, ids = {"title": 9, "text": 1}, {"kind": ["x", "y"]}, ["a", "b"]
    ranker = Dirichlet(1) >> Fields(weights)
    hits = index.search_many(["oak", "oak"], ranker, threads=1, where=where, ids=ids)["0"]
    weights["text"] = 90
    assert index.search("oak", ranker).ids == ["b", "a"]
    where["kind"].remove("x")
    ids.remove("a")
    assert index.search("oak", where=where).ids == index.search("oak", ids=ids).ids == ["b"]
    assert hits.ids == ["a", "b"]
    assert [hit.explain().score for hit in hits] == hits.scores.tolist()


@pytest.mark.parametrize("kind", [list, dict])
def test_results_keep_the_query_that_found_them(index, kind):
    query = kind({"oak": 1, "yew": 1})
    results = [
        index.search(query),
        index.rerank(query, ["a"]),
        index.search_many([query, query], threads=1)["0"],
    ]
    query.clear()
    for hits in results:
        assert hits.unknown_terms == ("yew",)
        assert hits[0].explain().score == hits.scores[0]
