"""What is kept between searches and commits gives the answers that a first search would."""

import math
import operator
import random
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from ir_lm import Index, Prior
from ir_lm.errors import InputError
from ir_lm.language.unigram.collection import IndexBackground
from ir_lm.storage.reader import value_orders
from ir_lm.storage.segment.metadata.reader import MetadataReader

SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
START = datetime(2020, 1, 1, tzinfo=UTC)


def moment(rng):
    zone = timezone(timedelta(hours=rng.randrange(-3, 4)))
    return (START + timedelta(hours=rng.randrange(900))).astimezone(zone)


MAKERS = {
    "size": lambda rng: rng.randrange(400) / 2,
    "name": lambda rng: "".join(rng.choices("abé", k=rng.randrange(1, 6))),
    "seen": moment,
}


def document(rng, number):
    words = [f"w{int(rng.paretovariate(0.4))}" for _ in range(rng.randrange(1, 12))]
    values = {
        key: [make(rng) for _ in range(rng.choice([0, 1, 1, 1, 3]))] for key, make in MAKERS.items()
    }
    return {"id": f"d{number}", "text": " ".join(["x", *words]), "cited": number + 0.1, **values}


def stored(document):
    return {**document, "seen": [each.isoformat() for each in document["seen"]]}


@pytest.fixture(scope="module")
def collection():
    """An index of two segments with deletions, and its live documents."""
    rng = random.Random(5)
    documents = [document(rng, number) for number in range(1500)]
    index = Index.build(map(stored, documents[:1400]), text_fields=["text"])
    index.add(map(stored, documents[1400:]), text_fields=["text"])
    index.delete([each["id"] for each in documents[::50]])
    del documents[::50]
    return index, documents


def passing(index, where):
    return set(index.search("x", k=2000, where=where).ids)


@pytest.mark.parametrize("key", MAKERS)
def test_ranges_of_values_in_order_are_those_of_a_scan(collection, key, monkeypatch):
    index, documents = collection
    rng = random.Random(key)
    monkeypatch.setattr(value_orders, "_SCANS", 0)
    for round in range(25):
        bounds = {sign: MAKERS[key](rng) for sign in rng.sample(list(SIGNS), rng.randrange(1, 3))}
        expected = {
            each["id"]
            for each in documents
            for value in each[key]
            if all(SIGNS[sign](value, bound) for sign, bound in bounds.items())
        }
        assert passing(index, {key: bounds}) == expected
        if not round:
            # From here on, no facet's documents are listed.
            monkeypatch.delattr(MetadataReader, "documents")


def test_values_prefixes_and_days_in_order_are_those_of_a_scan(collection, monkeypatch):
    index, documents = collection
    monkeypatch.setattr(value_orders, "_SCANS", 0)
    for where, key, passes in [
        (["size=7.50", "size=20"], "size", lambda size: size in (7.5, 20)),
        (["name^=aé", "name^=b"], "name", lambda name: name.startswith(("aé", "b"))),
        ("seen=2020-01-09", "seen", lambda seen: seen.isoformat().startswith("2020-01-09")),
        ("seen=2020-02", "seen", lambda seen: seen.month == 2),
    ]:
        expected = {each["id"] for each in documents if any(map(passes, each[key]))}
        assert expected
        assert passing(index, where) == expected


def test_a_prior_is_the_same_to_the_last_bit_whatever_the_history(collection):
    index, documents = collection
    fresh = Index.build(map(stored, documents), text_fields=["text"])
    given = Prior({each["id"]: each["cited"] for each in documents}).pinned()
    hits = index.search("w2", Prior("cited"))
    assert hits == fresh.search("w2", Prior("cited")) == index.search("w2", given)
    total = math.fsum(each["cited"] for each in documents)
    priors = [math.log((int(id[1:]) + 0.1) / total) for id in hits.ids]
    assert hits.scores == pytest.approx(index.score("w2", hits.ids) + np.array(priors))


def test_a_prior_passes_over_no_segment_twice_and_minds_only_the_live(monkeypatch):
    index = Index.build([{"id": str(n), "text": "x", "cited": n} for n in range(9)])
    with pytest.raises(InputError, match="'0' has 0"):
        index.search("x", Prior("cited"))
    monkeypatch.setattr(Prior, "_values", lambda *_: pytest.fail("it passed over the segment"))
    index.delete(["0", "8"])
    assert index.search("x", Prior("cited")).scores[0] == pytest.approx(math.log(7 / 28))


@pytest.mark.parametrize("model", ["auto", "dirichlet:mu=9000", "jm", "additive", "ml"])
def test_a_documents_likeliest_words_are_the_first_of_all_words(collection, model, monkeypatch):
    index, documents = collection
    for each in documents[::400]:
        everything = index.document_model(each["id"], model).top(10**6)
        for n in (1, 5, 20):
            assert index.document_model(each["id"], model).top(n) == everything[:n]
    monkeypatch.delattr(IndexBackground, "lexicon")
    assert index.document_model(each["id"], model).top(1) == everything[:1]


def test_counts_sorts_and_corrections_after_small_commits_are_those_of_a_new_index():
    rng = random.Random(8)
    documents = [stored(document(rng, number)) for number in range(100)]
    documents[0]["text"] = "x gannet gannet"
    index = Index.build(documents, text_fields=["text"])
    odd_sizes = [[0.25, 1000], "7", 7, [True, 1]]
    for step, size in enumerate([[], *odd_sizes]):
        new = {**stored(document(rng, 100 + step)), "size": size, "text": "x garnet garnet"}
        documents.append(new)
        index.add([new], text_fields=["text"])
        index.delete(documents.pop(2 - step if step < 3 else -2)["id"])
        fresh = Index.build(documents, text_fields=["text"])
        for key in MAKERS:
            counted, expected = (each.search("x").facet(key) for each in (index, fresh))
            assert list(counted.items()) == list(expected.items())
        for key, reading in [("size", "point"), ("-size", "point"), ("-seen", "dmy")]:
            assert index.search("x", k=200, sort=key) == fresh.search(
                "x", k=200, sort=f"{key}:{reading}"
            )
        assert index.search("gamnet").correction == fresh.search("gamnet").correction
    assert index.search("gannet").correction == "garnet"
