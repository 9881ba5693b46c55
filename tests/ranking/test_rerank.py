import math

import pytest

from ir_lm import (
    CrossEncoder,
    Dirichlet,
    Index,
    NeuralQueryLikelihood,
    ParameterError,
    Rerank,
    StorageError,
    parse_ranking,
)
from ir_lm.testing import check_stage

RECORDS = [
    {"id": f"d{number}", "title": "Seas", "text": "sea " + "x" * number + " wave" * number}
    for number in range(1, 9)
]


@pytest.fixture(scope="module")
def index():
    return Index.build(RECORDS)


def longest_first(query, texts):
    return [len(text) - 1000 for text in texts]


def test_the_function_gets_the_query_as_typed_and_the_stored_texts_once(index):
    calls = []

    def noting(query, texts):
        calls.append((query, texts))
        return longest_first(query, texts)

    before = index.search("The SEAS!", Dirichlet()).ids
    hits = index.search("The SEAS!", Dirichlet() >> Rerank(noting, 3))
    hits[0].explain()
    hits.to_dicts()
    assert not index.search("zebra", Rerank(noting))
    assert calls == [("The SEAS!", [index.document(id).text for id in before[:3]])]
    assert hits.ids == before[2::-1] + before[3:]
    assert hits.scores.tolist() == sorted(hits.scores, reverse=True)
    assert index.search("The SEAS!", Dirichlet() >> Rerank(noting, 3), k=1) == hits[:1]


@pytest.mark.parametrize("lowest", [-1e3, -1e17, -3.4e38])
def test_the_scores_below_the_depth_tell_their_order_however_far_they_are_lowered(index, lowest):
    ranking = Dirichlet() >> Rerank(lambda query, texts: [0, lowest], depth=2)
    hits = index.search("sea", ranking)
    assert hits.ids == index.search("sea", Dirichlet()).ids
    assert hits.scores.tolist() == sorted(set(hits.scores), reverse=True)
    assert index.search("sea", ranking, k=3, offset=2) == hits[2:5]


def test_an_error_of_the_function_reaches_the_caller_unchanged(index):
    with pytest.raises(ZeroDivisionError):
        index.search_many(["sea", "wave"], Rerank(lambda query, texts: 1 / 0), threads=2)


def test_it_keeps_the_contract_of_a_rescorer():
    check_stage(Rerank(longest_first, depth=5))


def test_mistakes_are_named(index):
    with pytest.raises(ParameterError, match="one number for each of the 8"):
        index.search("sea", Rerank(lambda query, texts: [1]))
    with pytest.raises(ParameterError, match="finite"):
        index.search("sea", Rerank(lambda query, texts: [math.nan] * len(texts)))
    with pytest.raises(ParameterError, match="use CrossEncoder"):
        Rerank("some/model")
    with pytest.raises(ParameterError, match="depth must be"):
        Rerank(longest_first, depth=0)
    with pytest.raises(ParameterError, match=r"must have \{text\} once"):
        NeuralQueryLikelihood("some/model", prompt="Write a question.")
    with pytest.raises(ParameterError, match="needs a value, as in cross-encoder:model="):
        index.search("sea", "cross-encoder")
    with pytest.raises(StorageError, match="rerank needs an index built without minimal"):
        Index.build(RECORDS, minimal=True).search("sea", Rerank(longest_first))


@pytest.mark.parametrize("model", ["org/Mini-L6.v2", "../my models/a+b,c=d", "C:\\models\\007"])
def test_a_reranker_is_read_back_as_it_prints_but_only_from_trusted_text(model):
    for reranker in (CrossEncoder(model, depth=7), NeuralQueryLikelihood(model)):
        ranking = Dirichlet() >> reranker
        assert parse_ranking(str(ranking), trusted=True) == ranking
        with pytest.raises(ParameterError, match="loads a model"):
            parse_ranking(str(ranking))
