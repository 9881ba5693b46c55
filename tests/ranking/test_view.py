"""The view of an index agrees with naive counting, over several segments and after deletes."""

from collections import Counter

import pytest

from ir_lm import Index, InputError, StorageError, Term, UnknownDocumentError
from ir_lm.ranking import view as view_module
from tests import samples

TERMS = ["w0", "w3", "w20", "w0", "gone", "absent", ""]


@pytest.fixture(scope="module", params=[1, 3])
def collection(request):
    documents = samples.zipf_documents(5, 90, 25)
    doomed = list(documents)[::7]
    index = samples.build(documents | {"doomed": ["gone", "w0"]}, parts=request.param)
    index.delete(["doomed", *doomed])
    return index.searcher.view, {id: documents[id] for id in documents if id not in doomed}


def positions_of(term, tokens):
    return [position for position, token in enumerate(tokens) if token == term]


def test_terms(collection):
    view, documents = collection
    assert view.statistics.documents == len(documents)
    assert view.statistics.tokens == sum(map(len, documents.values()))
    for term in TERMS:
        postings = {id: tokens.count(term) for id, tokens in documents.items() if term in tokens}
        assert list(view.postings(term).items()) == sorted(postings.items())
        assert view.frequencies(term) == (len(postings), sum(postings.values()))


def test_documents_one_by_one(collection):
    view, documents = collection
    for id, tokens in documents.items():
        assert list(view.term_counts(id).items()) == sorted(Counter(tokens).items())
        assert view.length(id) == len(tokens)
        assert view.text(id) == " ".join(tokens)
        for term in TERMS:
            assert view.positions(term, id) == positions_of(term, tokens)


@pytest.mark.parametrize("size", [0, 1, 60])
def test_documents_in_bulk(collection, size, monkeypatch):
    monkeypatch.setattr(view_module, "MAX_DOCUMENTS_AT_ONCE", 16)
    view, documents = collection
    ids = sorted(documents)[:size] * 2
    chosen = [documents[id] for id in ids]
    assert view.lengths(ids).tolist() == list(map(len, chosen))
    assert view.texts(ids) == list(map(" ".join, chosen))
    assert view.counts(TERMS, ids).tolist() == [list(map(tokens.count, TERMS)) for tokens in chosen]
    assert view.positions_in(TERMS, ids) == [
        {term: positions_of(term, tokens) for term in TERMS if term in tokens} for tokens in chosen
    ]
    assert view.positions_in([], ids) == [{}] * len(ids)


def test_positions_count_stop_words_and_run_through_the_fields():
    records = [{"id": "a", "text": "the tides turn", "title": "Tides"}]
    view = Index.build(records, stopwords="function-words").searcher.view
    (term,) = view.analyze("the Tides")
    assert isinstance(term, Term)
    assert view.positions(term, "a") == [0, 2]
    assert view.length("a") == 3


def test_a_minimal_index_has_counts_but_no_positions_or_text():
    view = Index.build({"a": "oak elm oak"}, minimal=True).searcher.view
    assert view.term_counts("a") == {"elm": 1, "oak": 2}
    for read in (lambda: view.positions("oak", "a"), lambda: view.text("a")):
        with pytest.raises(StorageError, match="minimal"):
            read()


def test_mistakes_are_named(collection):
    view, _ = collection
    with pytest.raises(UnknownDocumentError, match="doomed"):
        view.length("doomed")
    with pytest.raises(InputError, match="expected terms"):
        view.counts("w0", [])
    with pytest.raises(InputError, match="NUL"):
        view.postings("w\0")
