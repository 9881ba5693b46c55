"""Stages and rescorers written with public names only, against their formulas worked naively."""

import math
from dataclasses import dataclass

import numpy as np
import pytest

from ir_lm import (
    BM25,
    RM3,
    Dirichlet,
    Index,
    InputError,
    ParameterError,
    Rescorer,
    Smoothing,
    Stage,
    experiment,
)
from ir_lm.ranking.stages import STAGES
from ir_lm.ranking.stages.feedback import marking
from tests import naive, samples
from tests.own_steps import Early, Expanding, Longest
from tests.samples import WITHOUT_VECTORS

MODEL = Dirichlet(30)
QUERIES = samples.zipf_queries(3, 8, vocabulary=40)


@pytest.fixture(scope="module")
def documents():
    return samples.zipf_documents(4, 400, 40)


@pytest.fixture(scope="module")
def index(documents):
    index = samples.build(documents | {"doomed": ["w0", "w1"]}, parts=3)
    index.delete("doomed")
    return index


def adding(compute, **options):
    class Adding(Stage):
        def apply(self, function):
            return function.with_feature("mine", compute, **options)

    return Adding()


def rescoring(rescore, depth=5):
    class Mine(Rescorer):
        def rescore(self, shortlist):
            return rescore(shortlist)

    return Mine(depth=depth)


def earliness(query, tokens):
    firsts = [position for position, token in enumerate(tokens) if token in query]
    return 1 / (1 + firsts[0]) if firsts else 0


@pytest.mark.parametrize("bounded", [True, False])
@pytest.mark.parametrize("weight", [0.3, 4, -2])
def test_a_feature_is_exact(index, documents, weight, bounded):
    oracle = naive.Collection(documents)
    ranking = MODEL >> Early(weight, bounded)
    for query in QUERIES:
        expected = {
            id: score + weight * earliness(query, documents[id])
            for id, score in oracle.search(MODEL, query).items()
        }
        for k in (1, 7, 1000):
            hits = index.search(query, ranking, k)
            naive.assert_ranks(hits, expected, k)
            assert hits == index.search(query, ranking, k, exhaustive=True)


@pytest.mark.parametrize("others", ["sdm", "bigram", "neighbours", "rm3", "prior"])
def test_a_feature_is_exact_beside_other_stages_and_filters(index, documents, others):
    allowed = list(documents)[::2]
    for ranking in (Early(2) >> STAGES[others](), STAGES[others]() >> Early(2) >> Early(1)):
        for query in QUERIES[:4]:
            hits = index.search(query, ranking, 5, ids=allowed)
            assert hits == index.search(query, ranking, 5, ids=allowed, exhaustive=True)
            assert set(hits.ids) <= set(allowed)


def test_a_bound_spares_documents_and_none_is_computed_twice(index):
    computed = []

    def compute(ids):
        computed.extend(ids)
        return [0.01] * len(ids)

    matching = len(index.search("w0 w1", MODEL, 1000))
    index.search("w0 w1", MODEL >> adding(compute, at_most=0.5), 2)
    assert len(set(computed)) == len(computed) < matching / 2


def test_a_feature_lifts_documents_from_below_many_ties():
    # All tie without the feature, so the two that it lifts are the last to be reached.
    index = Index.build({f"d{number:02}": "oak" for number in range(30)} | {"a": "oak"})
    stage = adding(lambda ids: [float(id in ("a", "d00")) for id in ids], at_most=1)
    assert index.search("oak", stage, 3).ids == ["d00", "a", "d29"]


@pytest.mark.parametrize("model", [MODEL, BM25(), "ml"], ids=str)
def test_score_and_explain_count_a_feature_for_any_document(index, documents, model):
    ids = list(documents)[:20]
    ranking = index.resolve(model) >> adding(lambda ids: list(map(len, ids)))
    expected = index.score("w1", ids, model) + list(map(len, ids))
    np.testing.assert_allclose(index.score("w1", ids, ranking), expected)
    explanation = index.explain("w1", ids[0], ranking)
    assert sum(row.contribution for row in explanation) == pytest.approx(expected[0])
    assert "with mine, scores leave the scale of log P(q|d)" in repr(explanation)


def test_new_weights_are_scored_as_given(index, documents):
    oracle = naive.Collection(documents)
    for query in filter(oracle.weights, QUERIES):
        best = naive.best(oracle.search(MODEL, query), 1)[0]
        weights = dict.fromkeys(documents[best], 0.25) | oracle.weights(query)
        hits = index.search(query, MODEL >> Expanding(), 20)
        naive.assert_ranks(hits, oracle.weighted_search(MODEL, weights), 20)
        assert hits.expansion.keys() == set(documents[best]) - set(query)


def test_both_kinds_see_the_query_as_typed():
    seen = []

    class Watching(Stage):
        def apply(self, function):
            seen.append((function.query, function.terms))
            return function

    def rescore(shortlist):
        seen.append((shortlist.query, shortlist.terms))
        return shortlist.scores

    Index.build({"a": "tides"}).search("The Tides, moons", Watching() >> rescoring(rescore))
    assert seen == [("The Tides, moons", ("tide", "moon"))] * 2


@pytest.mark.parametrize("sign", [1, -1, -1e18])
@pytest.mark.parametrize("depth", [1, 6, 1000])
def test_a_rescorer_reorders_its_depth_and_the_rest_follow(index, documents, depth, sign):
    ranking = MODEL >> Longest(sign, depth=depth)
    for query in QUERIES:
        before = index.search(query, MODEL, 1000).ids
        head = sorted(before[:depth], key=lambda id: (sign * len(documents[id]), id), reverse=True)
        hits = index.search(query, ranking, 1000)
        assert hits.ids == head + before[depth:]
        assert hits.scores[:depth].tolist() == [sign * len(documents[id]) for id in head]
        assert (np.diff(hits.scores) <= 0).all()
        assert (hits.scores[depth:] < hits.scores[:depth].min(initial=math.inf)).all()
        assert index.search(query, ranking, 3) == hits[:3]


def test_score_and_explain_agree_with_a_search_through_two_rescorers(index):
    ranking = MODEL >> RM3() >> Longest(-1, depth=9) >> Longest(1, depth=4)
    hits = index.search_many(["w2 w5", "w1"], ranking, k=14)["0"]
    assert index.score("w2 w5", hits.ids, ranking).tolist() == hits.scores.tolist()
    for hit in hits[2:]:
        explanation = hit.explain()
        assert explanation == index.explain("w2 w5", hit.id, ranking)
        assert explanation.score == hit.score
        assert sum(row.contribution for row in explanation) == pytest.approx(hit.score)
        assert explanation.rows[-1].kind == ("rescored" if hit.rank <= 4 else "below depth")
        assert "with longest, scores leave the scale of log P(q|d)" in str(explanation)


def test_a_rescorer_is_called_once_a_query_and_never_for_nothing(index):
    calls = []
    ranking = rescoring(lambda shortlist: calls.append(shortlist.query) or shortlist.scores)
    run = index.search_many(["w1", "absent", "w2"], ranking, threads=1)
    run["0"][0].explain()
    assert calls == ["w1", "w2"]


@pytest.mark.parametrize("model", [MODEL, "ml"], ids=str)
def test_rerank_reorders_the_best_of_the_given_documents(index, documents, model):
    ids = list(documents)[:30]
    before = index.rerank("w3", ids, model).ids
    hits = index.rerank("w3", ids, index.resolve(model) >> Longest(-1, depth=20))
    head = sorted(before[:20], key=lambda id: (-len(documents[id]), id), reverse=True)
    assert hits.ids == head + before[20:]
    assert [hit.explain().score for hit in hits] == hits.scores.tolist()


def test_stages_go_before_rescorers(index):
    with pytest.raises(ParameterError, match=r"rm3 changes .* must come before longest"):
        Longest() >> RM3()
    assert index.resolve(Longest(), preset="best").name.endswith("neighbours+rm3+longest")
    assert marking(MODEL >> Longest(), ["1"], []).name == "dirichlet+rm3+longest"


def test_an_experiment_takes_both_kinds():
    index = Index.build({"short": "elm oak", "long": "oak ash elm yew"})
    systems = {"plain": MODEL, "stage": MODEL >> Early(9), "rescorer": MODEL >> Longest()}
    means = experiment(index, {"q": "oak"}, {"q": {"long": 1}}, systems, "AP").means
    assert [means[name]["AP"] for name in systems] == [0.5, 1, 1]


@pytest.mark.parametrize("make", [adding, lambda compute: rescoring(lambda s: compute(s.ids))])
@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda ids: None, "one number for each"),
        (lambda ids: [1.0] * (len(ids) + 1), "one number for each"),
        (lambda ids: dict.fromkeys(ids, 1), "one number for each"),
        (lambda ids: [math.nan] * len(ids), "gave nan for the document"),
    ],
)
def test_bad_numbers_are_refused(index, make, compute, message):
    with pytest.raises(ParameterError, match=message):
        index.search("w1", make(compute))


def test_other_mistakes_are_named(index):
    class Forgetful(Stage):
        def apply(self, function):
            function.with_weights({})

    class Negative(Stage):
        def apply(self, function):
            return function.with_weights({"w1": -1})

    class Shallow(Longest):
        depth = 5

    @dataclass(frozen=True)
    class Declared(Longest):
        depth: int = 5

    with pytest.raises(ParameterError, match=r"Forgetful\.apply must return"):
        index.search("w1", Forgetful())
    with pytest.raises(InputError, match="0 or more"):
        index.search("w1", Negative())
    with pytest.raises(ParameterError, match="promised at most 1"):
        index.search("w1", adding(lambda ids: [2] * len(ids), at_most=1))
    with pytest.raises(ParameterError, match="at_most must be a number"):
        adding(len, at_most=math.nan).apply(index.search("w1").function)
    with pytest.raises(ParameterError, match="would be ignored"):
        Shallow()
    with pytest.raises(ParameterError, match="depth must be"):
        Declared(depth=0)
    assert Declared().depth == 5


@pytest.mark.parametrize(
    "ranking", [*WITHOUT_VECTORS, "prior:by=year", Early(), Expanding(), Longest()], ids=str
)
@pytest.mark.parametrize("operators", [False, True])
def test_an_empty_index_finds_nothing(ranking, operators):
    emptied = Index.build({"a": "oak elm"})
    emptied.delete("a")
    for index in (Index.build([]), emptied):
        for query in ("oak elm", '"oak elm" +ash title:yew', ""):
            hits = index.search(query, ranking, operators=operators)
            assert hits.ids == []
            assert hits.notice
        assert index.rerank("oak", [], ranking).ids == []
        assert len(index.score("oak", [], ranking)) == 0


def test_a_plain_init_may_set_the_depth_or_the_discount():
    class Shallow(Rescorer):
        def __init__(self, depth=1):
            self.depth = depth

        def rescore(self, shortlist):
            return shortlist.index.lengths(shortlist.ids)

    class Discounting(Smoothing):
        def __init__(self, delta=0.5):
            self.discount = delta

        def unseen_share(self, sizes, statistics):
            return self.discount * sizes.distinct / sizes.length

        def boost(self, sizes, statistics):
            return 1 / (self.discount * sizes.distinct)

    index = Index.build({"a": "sea", "b": "deep blue sea"})
    assert index.search("sea", Shallow(1)).ids == ["a", "b"]
    assert index.search("sea", Shallow(2)).ids == ["b", "a"]
    expected = index.search("sea", "absolute:delta=0.3").scores
    assert index.search("sea", Discounting(0.3)).scores == pytest.approx(expected)
