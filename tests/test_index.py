"""The Python interface as users call it, mistakes included."""

import inspect
import math

import numpy as np
import pytest

from ir_lm import BM25, RM3, Dirichlet, Document, Index, TwoStage, read_run
from ir_lm.errors import InputError, ParameterError, StorageError, UnknownDocumentError
from ir_lm.ranking.query import queries
from ir_lm.ranking.spelling import parse_ranking
from ir_lm.storage.build_options import BuildOptions
from tests import naive, samples

DOCUMENTS = {"1": "red apples", "2": "green apples and red pears", "3": "plums"}


@pytest.fixture(scope="module")
def index():
    return Index.build(DOCUMENTS, stopwords="function-words")


def test_hits_are_a_sequence(index):
    hits = index.search("red apple", model=Dirichlet(mu=1000), k=10**9)
    assert [(hit.rank, hit.id) for hit in hits] == [(1, "1"), (2, "2")]
    assert [hit.score for hit in hits] == list(hits.scores)
    assert (hits[-1].id, hits[:1]) == ("2", [hits[0]])
    assert hits[0].to_dict()["highlights"] == [(0, 3), (4, 10)]
    with pytest.raises(IndexError):
        hits[2]


def test_documents_come_back_as_they_were_given(tmp_path):
    ids = ["007", "7", "a#b", "é", "e\u0301", "with space", "x" * 4000, "😀"]
    metadata = {"year": 1999, "tags": ["a"], "deep": {"x": 1.5}}
    documents = [Document(id, {"title": " T\n", "text": f"word\0 {id}"}, metadata) for id in ids]
    Index.build(documents, tmp_path)
    index = Index.open(tmp_path)
    assert list(index.documents()) == [index.document(id) for id in ids] == documents
    assert index.ids() == ids
    assert sorted(index.search("word").ids) == sorted(ids)
    assert not any(id in index for id in ("07", "", "7\0", "\ud800"))


def test_integer_ids_are_their_digits():
    index = Index.build({1: "pear", 2: "plum"})
    assert 1 in index
    assert index.document(np.int64(2)).text == "plum"
    assert index.delete(np.array([1])) == 1


@pytest.mark.parametrize("model", samples.MODELS, ids=str)
def test_one_and_two_documents_rank_sensibly(model):
    assert Index.build({"a": "pear"}).search("pear", model).ids == ["a"]
    two = Index.build({"a": "pear pear plum", "b": "pear plum plum"})
    assert two.search("pear", model).ids == ["a", "b"]


@pytest.mark.parametrize(
    ("query", "notice"),
    [
        ("", "no words"),
        ("?!", "no words"),
        ("the who", "stopwords='none'"),
        ("yak", "left out: yak"),
    ],
)
@pytest.mark.parametrize("ranker", ["auto", "best"])
def test_a_query_with_nothing_to_find_gets_a_notice_and_its_batch_goes_on(
    index, query, notice, ranker
):
    run = index.search_many({"empty": query, "next": "plum"}, ranker)
    assert (run["empty"].ids, run["next"].ids) == ([], ["3"])
    assert notice in run["empty"].notice
    assert run["next"].notice is None


def test_batches_of_several_shapes(index):
    expected = index.search_many({"0": "plum", "1": "pear"})
    assert index.search_many(["plum", "pear"]) == expected
    assert index.search_many(iter([(0, "plum"), (1, ["pear"])])) == expected
    assert index.search_many({}) == {}


def test_a_run_knows_its_model_and_reads_back_in_order(index, tmp_path):
    run = index.search_many({"q": "red apple plum"})
    assert isinstance(run.model, TwoStage)
    assert run == index.search_many({"q": "red apple plum"}, run.model)
    run.write(tmp_path / "run")
    assert list(read_run(tmp_path / "run")["q"].ids) == run["q"].ids


def test_a_querys_own_id_can_be_left_out(index):
    run = index.search_many({"1": "red", "2": "red", "q": "red"}, k=1, exclude_own_id=True)
    assert [hits.ids for hits in run.values()] == [["2"], ["1"], ["1"]]


def test_weights_are_a_distribution_over_analysed_words(index):
    weighted = index.search({"Apples": 2, "the apple": 1, "pears": 1, "yak": 5, "plum": 0})
    plain = index.search("apple apple apple pear")
    assert weighted.ids == plain.ids
    assert weighted.scores == pytest.approx(plain.scores / 4)
    assert index.search({"plum": 0}).ids == index.search({}).ids == []


def test_models_by_name(index):
    assert parse_ranking("Dirichlet:mu=5+rm3:terms=3") == Dirichlet(5) >> RM3(terms=3)
    assert naive.results(index.search("red", "bm25")) == naive.results(index.search("red", BM25()))
    assert index.search("red", preset="best") == index.search("red", "best")


def test_statistics(index):
    facts = index.info()
    assert [facts[name] for name in ("documents", "tokens", "terms")] == [3, 7, 5]
    assert index.term_info("Apples") == [{"term": "appl", "df": 2, "cf": 2, "probability": 2 / 7}]
    assert index.collection_model().prob("red") == 2 / 7


MISTAKES = [
    (lambda it: it.search("red", k=0), ParameterError, "k must be"),
    (lambda it: it.search_many(["red"], k=2.5), ParameterError, "k must be"),
    (lambda it: it.search("red", 5), ParameterError, "not a model"),
    (lambda it: it.search("red", Dirichlet), ParameterError, r"Dirichlet\(\)"),
    (lambda it: it.search("red", "dirichlett"), ParameterError, "choose from auto, dirichlet"),
    (lambda it: it.search("red", "jm+rm4"), ParameterError, "choose from rm3"),
    (lambda it: it.search("red", preset="fast"), ParameterError, "choose from best"),
    (lambda it: it.search("red", mu=5), ParameterError, "unknown option 'mu'"),
    (lambda it: parse_ranking("jm:mu=5"), ParameterError, "belongs to model='dirichlet'"),
    (lambda it: it.search(None), InputError, "a query is text"),
    (lambda it: it.search(b"red"), InputError, "a query is text"),
    (lambda it: it.search([1]), InputError, "strings"),
    (lambda it: it.search("\ud800"), InputError, "not valid Unicode"),
    (lambda it: it.search(["\ud800"]), InputError, "not valid Unicode"),
    (lambda it: it.search({"red": -1}), InputError, "weight"),
    (lambda it: it.search({"red": math.nan}), InputError, "weight"),
    (lambda it: it.search("x" * (queries.MAX_CHARACTERS + 1)), InputError, "characters"),
    (lambda it: it.search("x " * (queries.MAX_TERMS + 1)), InputError, "words"),
    (lambda it: it.search_many("red"), InputError, "several queries"),
    (lambda it: it.search_many({"a": "red", "b": math.nan}), InputError, "query b"),
    (lambda it: it.search_many([("a", "red"), ("a", "red")]), InputError, "given twice"),
    (lambda it: it.score("red", ["1", "9"]), UnknownDocumentError, "'9'"),
    (lambda it: it.explain("red", "9"), UnknownDocumentError, "'9'"),
    (lambda it: it.document_model("9"), UnknownDocumentError, "'9'"),
    (lambda it: it.delete(["1", "9"]), UnknownDocumentError, "'9'"),
    (lambda it: it.add({"4": "fig", "1": "fig"}), InputError, "already in the index"),
]


@pytest.mark.parametrize(("call", "error", "message"), MISTAKES)
def test_a_mistake_is_named_and_changes_nothing(index, call, error, message):
    with pytest.raises(error, match=message):
        call(index)
    assert index.ids() == list(DOCUMENTS)


def test_the_longest_query_does_not_overflow(index):
    model, oracle = (
        Dirichlet(1e-100),
        naive.Collection({k: index.analyze(v) for k, v in DOCUMENTS.items()}),
    )
    query = ["red", "plum"] * (queries.MAX_TERMS // 2)
    naive.assert_ranks(index.search(query, model), oracle.search(model, query), 10)


def test_opening_what_is_no_index_creates_nothing(tmp_path):
    for path in (tmp_path, tmp_path / "missing"):
        with pytest.raises(StorageError, match="there is no index"):
            Index.open(path)
    assert not list(tmp_path.iterdir())


def test_a_minimal_index_scores_the_same_and_says_what_it_lacks(index):
    minimal = Index.build(DOCUMENTS, minimal=True, stopwords="function-words")
    hits = minimal.search("red apple")
    assert hits == index.search("red apple")
    assert hits[0].to_dict().keys() == {"rank", "id", "score"}
    stems = [(word.stem, probability) for word, probability in index.document_model("2").top(5)]
    assert minimal.document_model("2").top(5) == stems
    with pytest.raises(StorageError, match="minimal=True"):
        minimal.document("1")


def test_a_researcher_reads_counts_by_word_or_by_term():
    index = Index.build(
        {"a": "The acceleration of wings", "b": "wing after wing", "c": "wing"},
        stopwords="function-words",
    )
    index.delete("c")
    assert index.postings("Wings") == {"a": 1, "b": 2}
    assert index.positions("wings", "b") == [0, 2]
    assert index.term_counts("a") == {"acceler": 1, "wing": 1}
    assert [index.postings(term)["a"] for term in index.term_counts("a")] == [1, 1]
    assert index.length("a") == 2
    assert (index.postings("the"), index.postings("yak"), index.positions("the", "a")) == (
        {},
        {},
        [],
    )
    with pytest.raises(InputError, match="several terms"):
        index.postings("wing acceleration")
    with pytest.raises(UnknownDocumentError):
        index.positions("the", "c")


def test_build_names_every_build_option_with_its_default():
    arguments = inspect.signature(Index.build).parameters.values()
    keywords = {each.name: each.default for each in arguments if each.kind == each.KEYWORD_ONLY}
    assert keywords == vars(BuildOptions())
