"""A term that is handed out means the same when it is handed back."""

import json
import math
import pickle

import pytest

from ir_lm import Dirichlet, Document, Index, UnigramModel
from ir_lm.analysis.terms import Term

# Stemmed again, "acceler" becomes "accel" and "agre" becomes "agr"; "be" is a stop word.
TEXT = "acceleration agreed beings"
TERMS = {"acceler", "agre", "be"}


@pytest.fixture(scope="module")
def index():
    return Index.build({"a": TEXT, "b": "acceleration"}, stopwords="function-words")


SOURCES = {
    "analyze": lambda index: index.analyze(TEXT),
    "expansion": lambda index: index.search("agreed", "rm3").expansion,
    "top": lambda index: [term for term, _ in index.collection_model().top()],
    "sample": lambda index: index.collection_model().sample(60, seed=1),
    "distinctive": lambda index: [term for term, _ in index.document_model("a").distinctive()],
    "counts": lambda index: index.document_model("a").counts,
    "matrix": lambda index: index.count_matrix().terms,
    "rows": lambda index: [row.term for row in index.explain(TEXT, "a")],
    "term_info": lambda index: [row["term"] for row in index.term_info(TEXT)],
    "unknown": lambda _: Index.build({"z": "oak"}).search(TEXT).unknown_terms,
    "unexplained": lambda _: Index.build({"z": "oak"}).explain(TEXT, "z").unknown_terms,
    "pickled": lambda index: pickle.loads(pickle.dumps(index.analyze(TEXT))),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_term_is_not_analysed_again(index, source):
    terms = set(SOURCES[source](index))
    assert {"agre", "be"} <= {term.stem for term in terms} <= TERMS
    for term in terms:
        cf = 2 if term.stem == "acceler" else 1
        expected = pytest.approx(math.log((1 + 4 * cf / 4) / (3 + 4)))
        assert index.analyze(term) == [term.stem]
        assert index.term_info(term)[0]["cf"] == cf
        assert index.collection_model().prob(term) == cf / 4
        assert index.document_model("a", Dirichlet(4)).logprob(term) == expected
        for query in (term, {term: 2}, [term]):
            assert index.score(query, ["a"], Dirichlet(4))[0] == expected
            assert "a" in index.search(query)
            assert "a" in index.search(query, operators=True)


def test_typed_words_are_analysed_beside_terms(index):
    expected = index.search({"accelerations": 2, "agreed": 1})
    assert expected.unknown_terms == ()
    assert index.search({"accelerations": 2, Term("agre"): 1}) == expected


def test_terms_are_marked_again_after_json(index):
    expansion = index.search("agreed", "rm3").expansion
    saved = json.loads(json.dumps({word.stem: share for word, share in expansion.items()}))
    marked = {Term(term): weight for term, weight in saved.items()}
    assert index.search(marked) == index.search(expansion)


def test_terms_can_be_indexed_and_trained_on(index, tmp_path):
    terms = index.analyze(TEXT)
    built = Index.build([Document("a", {"text": terms}, {"labels": terms})])
    assert built.search(terms, where={"labels": terms[0]}).ids == ["a"]
    model = UnigramModel.train([terms])
    model.save(tmp_path / "model")
    assert model.counts == dict.fromkeys(TERMS, 1)


def test_the_shell_prints_terms_as_json_and_takes_them_back(cli, tmp_path):
    Index.build({"a": TEXT}, tmp_path)
    assert "acceler" in cli("analyze", tmp_path, "acceleration", "--json").out
    assert "acceler" in cli("info", tmp_path, "--term", "acceleration", "--json").out
    found = cli("search", tmp_path, "#term(acceler)", "--operators", "--explain", "--json")
    assert [hit["id"] for hit in json.loads(found.out)] == ["a"]
