"""What a score means, and explanations that add up to it."""

import json
import math

import msgspec
import pytest

from ir_lm import (
    RM3,
    Bigram,
    Dirichlet,
    Fields,
    Index,
    JelinekMercer,
    MaximumLikelihood,
    MixtureFeedback,
    Neighbours,
    Prior,
    SequentialDependence,
)
from ir_lm.errors import ParameterError
from tests import naive, samples

DOCUMENTS = {"10": list("aab"), "9": list("aab"), "long": list("bcccccd"), "c": ["c"], "empty": []}


@pytest.fixture(scope="module")
def index():
    return samples.build(DOCUMENTS)


def test_a_score_is_the_log_likelihood_of_every_word_with_repeats_and_absent_ones(index):
    a, d = (2 + 7 * 4 / 14) / (3 + 7), (0 + 7 * 1 / 14) / (3 + 7)
    assert index.search("a d a", Dirichlet(7))[0].score == pytest.approx(math.log(a * a * d))


def test_lambda_is_the_weight_of_the_collection(index):
    (score,) = index.score("a", ["9"], JelinekMercer(0.1))
    assert score == pytest.approx(math.log(0.9 * 2 / 3 + 0.1 * 4 / 14))


def test_scores_are_never_floored(index):
    assert index.search("a " * 400 + "d", Dirichlet(1e-50))[-1].score < -40_000


def test_an_unknown_word_is_left_out_and_the_result_says_so(index):
    hits = index.search("zebra a yak zebra")
    assert hits == index.search("a")
    assert hits.unknown_terms == index.explain("zebra a yak", "9").unknown_terms == ("zebra", "yak")
    assert "zebra, yak" in hits.notice
    assert index.search_many({"q": "a zebra"})["q"].unknown_terms == ("zebra",)


def test_a_word_of_deleted_documents_is_unknown():
    index = samples.build(DOCUMENTS)
    index.delete("long")
    assert index.search("a d").unknown_terms == ("d",)


@pytest.mark.parametrize("model", [*samples.MODELS, JelinekMercer(1)], ids=str)
def test_the_candidates_hold_a_query_word_and_ties_go_to_the_greater_string(index, model):
    assert sorted(index.search("a d", model).ids) == ["10", "9", "long"]
    assert index.search("a", model).ids == ["9", "10"]
    assert index.search("a", model, k=1).ids == ["9"]


@pytest.mark.parametrize("model", [Dirichlet(7), JelinekMercer(0.1), "absolute", "ml"], ids=str)
def test_an_empty_documents_model_is_the_collections(index, model):
    assert index.score("a c", ["empty"], model)[0] == pytest.approx(math.log(4 / 14 * 6 / 14))


def test_maximum_likelihood_gives_minus_infinity_and_cannot_search(index):
    model, oracle = MaximumLikelihood(), naive.Collection(DOCUMENTS)
    hits = index.rerank("a b", DOCUMENTS, model)
    naive.assert_ranks(hits, {id: oracle.score(model, list("ab"), id) for id in DOCUMENTS}, 5)
    assert naive.results(hits)[-2:] == [("long", -math.inf), ("c", -math.inf)]
    assert json.loads(msgspec.json.encode(hits[-1].to_dict()))["score"] is None
    assert index.explain("a b", "c", model).score == -math.inf
    for exhaustive in (False, True):
        with pytest.raises(ParameterError, match="cannot search"):
            index.search("a", model, exhaustive=exhaustive)


@pytest.mark.parametrize("model", samples.MODELS, ids=str)
def test_search_score_rerank_and_explain_agree_to_the_bit(index, model):
    hits = index.search("a b c c", model)
    assert index.score("a b c c", hits.ids[::-1], model).tolist() == hits.scores.tolist()[::-1]
    assert index.rerank("a b c c", sorted(hits.ids) * 2, model) == hits
    assert [hit.explain().score for hit in hits] == hits.scores.tolist()


def test_an_explanation_has_a_row_for_absent_words_too(index):
    present, absent = index.explain("a d a", "9", Dirichlet(7))
    assert (present.term, present.weight, present.count) == ("a", 2, 2)
    assert (absent.term, absent.weight, absent.count) == ("d", 1, 0)
    assert (absent.background, absent.probability) == pytest.approx((1 / 14, 0.05))


STAGES = [RM3(3, 4, 0.5), MixtureFeedback(3, 4, 0.5), SequentialDependence(0.2, 0.1), Prior()]
LANGUAGE_STAGES = [Bigram(5), Fields({"text": 1, "title": 2}), Neighbours()]


@pytest.mark.parametrize(
    "ranker",
    [
        *samples.MODELS,
        *(Dirichlet(7) >> stage for stage in STAGES + LANGUAGE_STAGES),
        *(samples.BM25() >> stage for stage in STAGES),
        "jm+fields+bigram+sdm+mixture+neighbours+prior",
        "best",
    ],
    ids=str,
)
def test_the_rows_of_an_explanation_add_up_to_the_score(ranker):
    rows = samples.records(
        DOCUMENTS, {id: {"title": " ".join(it[-1:])} for id, it in DOCUMENTS.items()}
    )
    index = Index.build(rows, stopwords="none")
    queries = ["a a b c unknown", {"a": 3, "c": 1}, '"a b" #weight(1 c 3 #uw4(c d)) title:b']
    for query in queries:
        scores = index.score(query, DOCUMENTS, ranker, operators=True)
        for id, score in zip(DOCUMENTS, scores, strict=True):
            explanation = index.explain(query, id, ranker, operators=True)
            assert explanation.score == score
            assert sum(row.contribution for row in explanation) == pytest.approx(score, abs=1e-7)
        for hit in index.search(query, ranker, operators=True):
            assert hit.score == scores[list(DOCUMENTS).index(hit.id)]
