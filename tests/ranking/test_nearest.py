"""The vector scan, against brute force and against itself under other histories."""

import numpy as np
import pytest

from ir_lm import Index
from ir_lm.arrays import frozen
from ir_lm.errors import InputError
from ir_lm.ranking.scorer import nearest as scanning
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.nearest import candidates_in, cosines, nearest, nearest_among
from ir_lm.ranking.view import ids_at
from ir_lm.storage.segment.vector_codes import code_documents, code_query, estimated_above
from ir_lm.vectors import LENGTH, in_fixed_point

DIMENSIONS = 141
COUNT = 2000


@pytest.fixture(scope="module")
def vectors():
    """Topics in a cone so narrow that all have the same signs, with copies that tie."""
    chance = np.random.default_rng(0)
    topics = chance.normal(size=(60, DIMENSIONS))
    made = 6 + topics[chance.integers(60, size=COUNT)] + chance.normal(size=(COUNT, DIMENSIONS))
    made[1800:] = made[chance.integers(10, size=200)]
    return made / np.linalg.norm(made, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def queries(vectors):
    return vectors[:20] + np.random.default_rng(1).normal(size=(20, DIMENSIONS)) / 100


def records(vectors, numbers):
    return [{"id": f"d{it}", "text": "w " * (it % 7), "v": vectors[it]} for it in numbers]


@pytest.fixture(scope="module")
def fresh(vectors):
    return Index.build(records(vectors, range(COUNT)), vector_field="v").snapshot


@pytest.fixture(scope="module")
def changed(vectors):
    order = np.random.default_rng(2).permutation(COUNT).tolist()
    index = Index.build(records(vectors, order[:900]), vector_field="v")
    doomed = [it | {"id": f"x{it['id']}"} for it in records(-vectors, range(200))]
    index.add([*doomed, *records(-vectors, order[:50]), *records(vectors, order[900:1700])],
              duplicates="replace")  # fmt: skip
    index.add(records(vectors, order[1700:] + order[:50]), duplicates="replace")
    index.delete([it["id"] for it in doomed])
    assert index.info()["segments"] == 3 and index.info()["deleted_documents"] == 300
    return index.snapshot


@pytest.fixture
def approximate(monkeypatch):
    monkeypatch.setattr(scanning, "_MOST_EXACT_VALUES", 0)
    monkeypatch.setattr(scanning, "_SHORTEST_LIST", 60)


def named(snapshot, found):
    return list(zip(ids_at(snapshot, found.addresses), found.scores.tolist(), strict=True))


def narrowed(snapshot):
    """A filter and a skipped address, which leave the odd documents but the first."""
    odd = snapshot.locate([f"d{number}" for number in range(1, COUNT, 2)])
    return DocumentFilter(snapshot).only(odd), int(odd[0])


def test_an_exact_scan_equals_brute_force_with_ties_by_id(vectors, queries, changed):
    document_filter, skipped = narrowed(changed)
    for query in queries[:4]:
        exact = vectors @ query / np.linalg.norm(query)
        ids = [f"d{number}" for number in range(3, COUNT, 2)]
        scores = cosines(changed, query, changed.locate(ids))
        assert np.abs(scores - exact[3::2]).max() < 1e-4
        expected = sorted(zip(scores.tolist(), ids, strict=True), reverse=True)
        for k in (3, 5000):
            found = named(changed, nearest(document_filter, query, k, skipped))
            assert found == [(id, score) for score, id in expected[:k]]


@pytest.mark.usefixtures("approximate")
def test_a_short_list_holds_the_nearest_even_in_a_narrow_cone(queries, fresh):
    everything = DocumentFilter(fresh)
    kept = []
    for query in queries:
        assert 60 <= len(candidates_in(range(1), everything, query, 10).addresses) < 100
        exact = nearest(everything, query, 10, exhaustive=True).addresses
        kept += np.isin(exact, nearest(everything, query, 10).addresses).tolist()
    assert np.mean(kept) >= 0.95


@pytest.mark.usefixtures("approximate")
@pytest.mark.parametrize("margin", [0.01, 1.4])
def test_the_scan_depends_on_no_history_shards_k_or_floor(queries, fresh, changed, margin):
    document_filter, skipped = narrowed(fresh)
    expected = [named(fresh, nearest(document_filter, it, 200, skipped)) for it in queries]
    document_filter, skipped = narrowed(changed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "_SAMPLE_MARGIN", margin)
        for query, whole in zip(queries, expected, strict=True):
            assert named(changed, nearest(document_filter, query, 7, skipped)) == whole[:7]
            shards = [range(0), range(1), range(1, 3)]
            parts = [candidates_in(it, document_filter, query, 200, skipped) for it in shards]
            assert named(changed, nearest_among(changed, parts, 200)) == whole


def test_estimates_follow_their_formula(vectors, queries, fresh):
    centre = fresh.vectors.centre
    documents = frozen(in_fixed_point(vectors[:100]))
    query = in_fixed_point(queries[0])
    difference = (query - centre.astype(float)) / LENGTH
    step = np.abs(difference).max() / 7
    signs = np.where(documents > centre, 1, -1)
    distances = np.linalg.norm(documents / LENGTH - centre / LENGTH, axis=1)
    rest = signs @ np.rint(difference / step) * step * np.sqrt(np.pi / 2 / DIMENSIONS) * distances
    excluded = frozen(np.zeros(100, bool))
    codes = code_documents(documents, centre)
    numbers, found = estimated_above(codes, code_query(query, centre), excluded, -np.inf, 1)
    assert numbers.tolist() == list(range(100))
    assert found == pytest.approx(documents / LENGTH @ centre / LENGTH + rest, abs=2e-5)


@pytest.mark.usefixtures("approximate")
def test_a_query_of_the_wrong_size_is_refused_and_an_empty_index_finds_nothing(fresh):
    with pytest.raises(InputError, match="has 150 values"):
        nearest(DocumentFilter(fresh), np.ones(150), 5)
    empty = Index.build([], vector_field="v").snapshot
    assert len(nearest(DocumentFilter(empty), np.ones(3), 5).addresses) == 0
