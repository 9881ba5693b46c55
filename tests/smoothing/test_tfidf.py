"""What is particular to the cosine. The tests of exactness hold it to the naive formula."""

import math

import pytest

from ir_lm.errors import ParameterError
from ir_lm.smoothing import TfIdf
from tests import naive, samples

DOCUMENTS = {"a": list("xxxy"), "b": list("xxyy"), "c": list("zw"), "empty": []}


@pytest.fixture(scope="module")
def index():
    return samples.build(DOCUMENTS)


def test_documents_of_one_shape_have_their_own_norms(index):
    weight = 1 + math.log(3)
    expected = [weight / math.hypot(weight, 1), math.sqrt(0.5), 0, 0]
    assert index.score("x", DOCUMENTS, "tfidf").tolist() == pytest.approx(expected)


def test_a_document_has_a_cosine_of_one_with_itself_when_idf_is_even(index):
    (hit,) = index.search("x x x y", "tfidf", k=1)
    assert (hit.id, hit.score) == ("a", pytest.approx(1))


def test_a_word_that_every_document_has_matches_with_a_cosine_of_zero():
    hits = samples.build({"a": ["x"], "b": ["x", "y"]}).search("x", "tfidf")
    assert naive.results(hits) == [("b", 0), ("a", 0)]


def test_a_phrase_is_a_query_of_its_own(index):
    for exhaustive in (False, True):
        hits = index.search('"z w"', "tfidf", operators=True, exhaustive=exhaustive)
        assert naive.results(hits) == [("c", pytest.approx(math.sqrt(0.5)))]


@pytest.mark.parametrize("ranking", ["tfidf", "tfidf+rm3", "tfidf+sdm+prior"])
def test_an_explanation_adds_up(index, ranking):
    hits = index.search("x y z z", ranking)
    assert len(hits) == 3
    for hit in hits:
        rows = hit.explain()
        assert sum(row.contribution for row in rows) == pytest.approx(hit.score, abs=1e-7)


def test_a_boost_that_could_overflow_a_gain_is_refused(index):
    class Huge(TfIdf):
        def document_factors(self, sizes, statistics):
            return super().document_factors(sizes, statistics)._replace(boost=1e30)

    with pytest.raises(ParameterError, match="boost of 1e"):
        index.search("x", Huge())
