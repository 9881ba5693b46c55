from datetime import date

import numpy as np
import pytest

from ir_lm import Document, Index
from ir_lm.errors import InputError, ParameterError, StorageError

METADATA = {
    "a": {"lang": "en", "year": 1999, "tags": ["x", "y"], "open": True, "day": date(2020, 1, 5)},
    "b": {"lang": "de", "year": "2005", "tags": ["y"], "open": False, "day": "2021-03-01"},
    "c": {"lang": "EN", "year": 2010.0, "open": 1, "price": 1.5, "code": "007", "version": "1.10"},
    "d": {"year": None, "who": {"name": "Zoë"}, "price": 4.0, "code": "7", "version": "1.1"},
    "e": {"odd": "x\0y\x1fz", "big": 2**53 + 1, "price": -2, "sum": "1+1=2"},
    "f": {"big": 2**53},
}


@pytest.fixture(scope="module", params=["segments", "compacted"])
def index(request):
    documents = [Document(id, {"text": f"word {id}{id}"}, own) for id, own in METADATA.items()]
    index = Index.build([*documents[::2], Document("gone", {"text": "word"}, METADATA["a"])])
    index.add(documents[1::2])
    index.delete("gone")
    if request.param == "compacted":
        index.compact()
    return index


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({}, "abcdef"),
        ({"lang": "en"}, "a"),
        ({"lang": ["en", "de"]}, "ab"),
        ({"lang": []}, ""),
        (["lang=en", " lang == de "], "ab"),
        pytest.param({"lang": {"en", "de"}, "year": {">": 1999}}, "b", id="a set and a range"),
        ({"year": 2005}, "b"),
        ({"year": np.array([1999, 2010])}, "ac"),
        ("year=2010", "c"),
        (["year>=1999", "year<2010"], "ab"),
        ({"tags": "y"}, "ab"),
        ("tags=x", "a"),
        ({"open": True}, "a"),
        ({"open": 1}, "c"),
        ("open=false", "b"),
        ("day>2020-01-05", "b"),
        ({"day": {"<=": date(2020, 1, 5)}}, "a"),
        ("day>=2021", "b"),
        ("who.name=Zoë", "d"),
        ("price<0", "e"),
        ("price=4.0", "d"),
        ("price=1.50", "c"),
        ("code=007", "c"),
        ("version=1.10", "cd"),
        ("version:text=1.10", "c"),
        ({"version": "1.10"}, "c"),
        ("sum=1+1=2", "e"),
        ("lang!=en", "bcdef"),
        (["lang!=en", "lang!=de"], "cdef"),
        (["tags=y", "tags!=x"], "b"),
        ({"lang": {"not": ["en", "de"]}}, "cdef"),
        ({"year": {">=": 1999, "!=": 2005}}, "ac"),
        ({"year": {"not": {">=": 2000, "<": 2010}}}, "acdef"),
        ({"lang": {"not": {"not": "en"}}}, "a"),
        ("lang^=e", "a"),
        ("lang^=", "abc"),
        (["lang^=E", "lang=de"], "bc"),
        ("lang!^=e", "bcdef"),
        ({"year": {"prefix": 20}}, "bc"),
        ({"odd": {"prefix": ["x\0", "q"]}}, "e"),
        ({"version": {"not": {"prefix": "1.10"}}}, "abdef"),
        ("text=word bb", "b"),
        ("text=bb", ""),
        ({"Text": {"prefix": "word c"}}, "c"),
        ("text!=word aa", "bcdef"),
        (["id>=c", "id!=e"], "cdf"),
        ({"odd": "x\0y\x1fz"}, "e"),
        ({"big": 2**53 + 1}, "e"),
        (f"big={2**53 + 1}", "e"),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_a_filter_removes_documents_and_changes_no_score(index, where, ids):
    everything = [(hit.id, hit.score) for hit in index.search("word aa")]
    expected = [pair for pair in everything if pair[0] in ids]
    assert [(hit.id, hit.score) for hit in index.search("word aa", where=where)] == expected
    assert index.search("word aa", k=1, where=where).ids == [id for id, _ in expected[:1]]
    assert sorted(index.rerank("word", METADATA, where=where).ids) == list(ids)


def test_ids_and_conditions_combine(index):
    assert index.search("word", ids=["a", "c", "gone", "unknown"]).ids == ["c", "a"]
    assert index.search("word", ids=["a", "c"], where="year>2000").ids == ["c"]
    assert index.search("word", ids=[]).ids == []


@pytest.mark.parametrize("ranker", ["rm3", "sdm", "bigram", "best", "prior"])
def test_no_stage_brings_back_what_a_filter_removed(index, ranker):
    assert sorted(index.search("word cc", ranker, where="tags=y").ids) == ["a", "b"]


def test_an_unknown_key_gets_a_notice_that_lists_the_keys(index, caplog):
    assert index.search("word", where="language=en").ids == []
    assert "'language'" in caplog.text
    assert "lang, " in caplog.text


@pytest.mark.parametrize(
    "where",
    ["year", "year!3", "=3", {"year": {"~": 1}}, {"year": None}, {"year": {}}, [3], 3],
    ids=str,
)
def test_unreadable_conditions_are_refused(index, where):
    with pytest.raises(ParameterError):
        index.search("word", where=where)


@pytest.mark.parametrize("sign", ["=", "^=", ">"])
def test_a_value_must_be_valid_unicode(index, sign):
    with pytest.raises(InputError, match="not valid Unicode"):
        index.search("word", where=f"lang{sign}\udc80")


def test_a_value_that_is_not_unicode_is_refused(index):
    with pytest.raises(InputError, match="Unicode"):
        index.search("word", where="lang=\udcff")


def test_a_minimal_index_filters_by_id_only():
    index = Index.build({"a": "word", "b": "word"}, minimal=True)
    assert index.search("word", ids="a").ids == ["a"]
    with pytest.raises(StorageError, match="minimal"):
        index.search("word", where="year=1")
