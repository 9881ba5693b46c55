"""Totals, offsets, sorting, counts by value, all-words matching and browsing."""

import json
import pickle
import random
from unittest import mock

import pytest

from ir_lm import ClosedError, Dirichlet, Document, Index, ParameterError, Rerank, StorageError
from ir_lm.ranking.matches import match_set, order
from tests import naive_pages, samples
from tests.encoders import Hashing


@pytest.fixture(scope="module")
def collection():
    chance = random.Random(0)
    documents = [
        Document(
            id,
            {"title": " ".join(tokens[:1]), "text": " ".join(tokens[1:])},
            {"year": chance.choice([None, 9, 10, 11]), "tags": chance.sample("abcD", len(id) % 3)},
        )
        for id, tokens in samples.zipf_documents(1, 700).items()
    ]
    with samples.windows_of(8):
        index = Index.build(documents[:600], stopwords="none", stemmer="none")
        index.add(documents[600:])
    index.delete(each.id for each in documents[::9])
    return index, [each for each in documents if each.id in index]


@pytest.fixture(autouse=True)
def few_are_many():
    """Has ties among a few documents settled as those among thousands are."""
    with mock.patch.object(order, "_FEW", 4):
        yield


@pytest.mark.parametrize("sort", [[], ["-year"], ["tags", "-title"]], ids=str)
@pytest.mark.parametrize(
    ("search", "needs"),
    [
        ({"query": "w0 w250"}, lambda words: {"w0", "w250"} & {*words}),
        ({"query": "w0 w3", "match": "all"}, lambda words: {"w0", "w3"} <= {*words}),
        ({"query": "w0 absent", "match": "all"}, lambda words: False),
        ({"query": ["w1", "w2"], "match": "all", "model": "rm3"}, lambda it: {"w1", "w2"} <= {*it}),
        ({"query": " "}, lambda words: True),
        ({"query": "", "model": "prior"}, lambda words: True),
        ({"query": "-w0", "operators": "lenient"}, lambda words: "w0" not in words),
        (
            {"query": "w1 {w2 w3} -w4", "operators": True, "match": "all"},
            lambda words: "w1" in words and {"w2", "w3"} & {*words} and "w4" not in words,
        ),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_pages_equal_a_naive_version(collection, search, needs, sort):
    index, documents = collection
    where = {"tags": {"not": "a"}}
    matching = [
        each for each in documents if needs(each.text.split()) and naive_pages.passes(each, where)
    ]
    naive_pages.assert_pages(index, matching, search, sort, size=7, where=where)


@pytest.mark.parametrize("model", ["tfidf", "sdm+prior", "fields", "mixture", "neighbours:pool=30"])
def test_what_a_stage_finds_is_counted_and_sorted(collection, model):
    index, documents = collection
    found = index.search("w20 w21", model, k=999)
    matching = [each for each in documents if each.id in found]
    assert 20 < len(matching) < len(documents)
    naive_pages.assert_pages(index, matching, {"query": "w20 w21"}, ["year"], model=model)


def test_a_rescorer_pages_and_counts_but_does_not_sort(collection):
    index, _ = collection
    ranking = Dirichlet() >> Rerank(lambda query, texts: list(map(len, texts)), depth=5)
    page = index.search("w5", ranking, k=4, offset=3)
    assert page == index.search("w5", ranking, k=7)[3:]
    assert page.total == index.search("w5").total
    assert index.search("", ranking, sort="year") == index.search("", sort="year")
    with pytest.raises(ParameterError, match="an order of their own"):
        index.search("w5", ranking, sort="year")


def test_nothing_is_counted_until_it_is_asked_for_and_then_only_once(collection):
    index, _ = collection
    with mock.patch.object(match_set, "_mark_postings", wraps=match_set._mark_postings) as marking:
        hits = index.search("w5", offset=2)
        hits.to_dicts()
        assert not marking.called
        assert hits.total == hits[1:].total >= sum(hits.facet("year").values())
        assert marking.call_count == index.info()["segments"]


def test_the_totals_of_other_results(collection):
    index, _ = collection
    first, *others = index.search("w5", k=999).ids
    assert index.search_many({first: "w5"}, k=1, exclude_own_id=True)[first].total == len(others)
    assert index.rerank("w6", others[:3]).total == 3
    assert index.search("").total == index.search("absent", where={}).total == 0
    with pytest.raises(StorageError, match="without their index"):
        pickle.loads(pickle.dumps(index.search("w5"))).facet("year")
    with Index.build({"a": "moon"}) as brief:
        hits = brief.search("moon")
    with pytest.raises(ClosedError):
        hits.facet("id")


def of_values(values):
    rows = [Document(f"d{n}", {"text": "x"}, {"key": value}) for n, value in enumerate(values)]
    index = Index.build([*rows[::2], Document("gone", {"text": "x"}, {"key": "31/12/1999"})])
    index.add(rows[1::2])
    index.delete("gone")
    return index


@pytest.mark.parametrize(
    ("key", "ascending", "missing"),
    [
        ("key", [-1.5, "9", 10, "$1,200.50", 2**53, 2**53 + 1], [None, "", "n/a"]),
        ("key", ["0,5", "12,5", "1.250"], []),
        ("key", [9, "10", "ask", "free"], [" "]),
        ("key", ["0ad", "2048", "300", "7kaa", "zsh"], []),
        ("key:text", ["3.1", "3.10", "3.9"], []),
        ("key", ["apple", "Banana", "Émile", "emu", "NA", "z" * 300 + "a", "z" * 300 + "b"], [[]]),
        ("key", [1999, "2 Jan 1999", "2019-07", "2019-07-23T12:00+05:00", "2019-07-23 10:00"], []),
        ("key", ["12/02/2020", "03/11/2020", "23/11/2020"], []),
        ("key:mdy", ["03/11/2020", "12/02/2020"], []),
        ("key", [False, True], [None]),
    ],
)
def test_values_sort_as_people_read_them(key, ascending, missing):
    index = of_values([*missing, *ascending])
    ids = [f"d{n}" for n in range(len(missing) + len(ascending))]
    last = ids[: len(missing)][::-1]
    assert index.search("x", k=99, sort=key).ids == ids[len(missing) :] + last
    assert index.search("x", k=99, sort=f"-{key}").ids == ids[len(missing) :][::-1] + last


def test_an_id_is_not_taken_for_a_number_or_a_date():
    index = Index.build(dict.fromkeys(["7", "7.0", "2019-07", "2019-07-23", "10"], "x"))
    assert index.search("", sort="id").ids == sorted(index.ids())
    assert index.delete(where=["id=7.0", "id=2019-07"]) == 2
    assert index.delete(where="id^=2019") == 1
    assert index.search("", sort="id").ids == ["7", "10"]


def test_values_are_counted_as_they_were_given():
    long = "a long text " * 30
    index = of_values([7, "7", [1.5, 1.5, True], long, [long, "x\0y"], {"inner": "z"}])
    hits = index.search("x", k=1)
    counts = hits.facet("KEY")
    assert list(counts.items()) == [(7, 2), (long, 2), (1.5, 1), (True, 1), ("x\0y", 1)]
    assert list(map(type, counts)) == [int, str, float, bool, str]
    assert {value: index.search("x", where={"key": value}).total for value in counts} == counts
    assert hits.facet("key.inner") == {"z": 1}
    assert index.search("", where={"key": {"prefix": "a long"}}).ids == ["d4", "d3"]
    assert of_values([1, True, True]).search("x").facet("key") == {"true": 2, 1: 1}


def test_all_words_leaves_out_function_words_and_takes_either_spelling_of_a_joined_form():
    texts = {"a": "the wifi router", "b": "a Wi-Fi router", "c": "wi fi router", "d": "fi router"}
    for minimal in (False, True):
        index = Index.build(texts, minimal=minimal)
        hits = index.search("the Wi-Fi routers", match="all")
        assert (sorted(hits.ids), hits.total) == (["a", "b", "c"], 3)
    assert index.score("wifi router", ["d"], match="all") == -float("inf")
    notice = index.search("router zeppelin", match="all").notice
    assert notice == "not in the collection: zeppelin; no document has all of the query's words"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda index: index.search("x", offset=-1), "offset must be a whole number"),
        (lambda index: index.search("x", sort="-"), "sort by a key"),
        (lambda index: index.search("x", sort=[3]), "sort by a key"),
        (lambda index: index.search("x", sort="key DESC"), "sort by a key"),
        (lambda index: index.search("x", sort="+key"), "sort by a key"),
        (lambda index: index.search("x", sort="id,-key"), "sort by a key"),
        (lambda index: index.search("x", sort="key"), "'key:dmy' or as 'key:mdy'"),
        (lambda index: index.search("x", match="most"), "choose from any, all"),
        (lambda index: index.search("x OR y", match="all", operators=True), "write \\+ before"),
        (lambda index: index.search("#combine(x)", match="all", operators=True), "write \\+"),
        (lambda index: index.search("x").facet(["key"]), "a key is a text"),
        (lambda index: index.search_many(["x"], sort="key"), "in order of score"),
        (lambda index: of_values([[0.5] * 40]).search("x").facet("key"), "holds vectors"),
        (lambda index: index.delete(), "by ids or by where="),
        (lambda index: index.delete("d0", where="key=1"), "by ids or by where="),
        (lambda index: index.delete(where={}), "at least one condition"),
        (lambda index: index.delete(where="kye!=1"), "unknown metadata key 'kye'"),
        (lambda index: index.delete(where="id^="), "would delete every document"),
        (lambda index: index.delete(where="key!="), "would delete every document"),
        (lambda index: index.delete(where={"id": {"not": []}}), "would delete every document"),
    ],
)
def test_mistakes_are_named(mistake, message):
    index = of_values(["12/02/2020", "03/11/2020"])
    with pytest.raises(ParameterError, match=message):
        mistake(index)
    assert len(index) == 2


@pytest.mark.parametrize("model", ["fields", "best", "bigram", "mixture", "floor", "bm25"])
@pytest.mark.parametrize("query", ["", "-w1"])
def test_browsing_is_the_same_under_any_ranking(collection, model, query):
    index, _ = collection
    options = {"where": "year=10", "operators": "lenient"}
    hits = index.search(query, model, **options)
    assert len(hits) == 10
    assert hits == index.search(query, **options)


def test_ids_alone_browse():
    assert of_values([1, 2, 3]).search("", ids=["d0", "d2"]).ids == ["d2", "d0"]


def test_an_empty_index_has_empty_pages():
    hits = Index.build([]).search("", offset=5, sort="-year", where="tag!=x", match="all")
    assert (hits.ids, hits.total, hits.facet("tag")) == ([], 0, {})
    assert hits.facet("id") == {}


def test_deleting_by_a_filter_sees_the_latest_commit(tmp_path):
    index = Index.build([{"id": "a", "text": "x", "user": "ann"}], tmp_path)
    Index.open(tmp_path).add([{"id": id, "text": "x", "user": id} for id in ("ann", "bob")])
    assert index.delete(where={"user": "ann"}) == 2
    assert index.delete(where={"user": "ann"}) == 0
    assert index.ids() == ["bob"]


def test_the_shell(cli, tmp_path):
    rows = [{"id": f"d{n}", "text": "sea" + " air" * (n % 2), "size": n // 2} for n in range(6)]
    Index.build(rows, tmp_path)
    page = ["--sort", "-size", "--offset", 1, "-k", 1, "--match", "all", "--facet", "size"]
    answer = json.loads(cli("search", tmp_path, "sea air", *page, "--json").out)
    assert [(hit["rank"], hit["id"]) for hit in answer["hits"]] == [(2, "d3")]
    assert answer["total"] == 3
    assert answer["facets"] == {"size": [{"value": size, "count": 1} for size in range(3)]}
    printed = cli("search", tmp_path, "", "--facet", "size", "--facet-values", 1).out
    assert printed.endswith("documents: 6\nby size:\n        2  0\n           … of 3 values\n")
    assert "choose from size" in cli("search", tmp_path, "sea", "--sort", "sise").err
    assert cli("delete", tmp_path, "--where", "size!=1").out == "deleted 4; 2 documents\n"


@pytest.mark.parametrize("model", ["semantic", "dense", "hybrid"])
def test_a_search_by_meaning_is_sorted_and_counted_and_browses(model):
    rows = [{"id": f"d{n}", "text": f"w{n % 3} w{n % 7}", "year": n % 4 + 1} for n in range(40)]
    index = Index.build(rows, encoder=Hashing())
    found = index.search("w5", model, k=99)
    matching = list(map(index.document, found.ids))
    naive_pages.assert_pages(index, matching, {"query": "w5"}, ["-year"], model=model)
    assert index.search("", model, where="year=2") == index.search("", where="year=2")
