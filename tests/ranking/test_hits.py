"""Results behave as a list of hits would, without its costs."""

import itertools
import math
import pickle

import pytest

from ir_lm import Hits, Index
from ir_lm.ranking.results import hits as hits_module


@pytest.fixture(scope="module")
def index():
    names = ["1", "11", "é", "b c", "😀"]
    return Index.build(
        [{"id": id, "text": "oak " * n + "elm", "size": n} for n, id in enumerate(names, 1)]
    )


def test_every_slice_is_that_of_the_list(index):
    hits = index.search("oak yew")
    listed, edges = list(hits), [None, -7, -2, 0, 1, 3, 9]
    for start, stop, step in itertools.product(edges, edges, [None, 2, 3]):
        part, expected = hits[start:stop:step], listed[start:stop:step]
        assert isinstance(part, Hits)
        assert part == expected == pickle.loads(pickle.dumps(part))
        assert part[1:] == expected[1:]
        assert [part[at] for at in range(len(part))] == expected
        assert [hit.document.id for hit in part] == part.ids
        assert [part.index(hit) for hit in expected] == list(range(len(expected)))
        assert [hit in part for hit in listed] == [hit in expected for hit in listed]
        assert part.notice == hits.notice
    assert hits[:2] + hits[2:] == listed[:2] + hits[2:] == listed
    assert hits[2:4].to_pandas()["rank"].tolist() == [3, 4]


def test_ids_are_among_hits(index):
    hits = index.search("oak")
    assert [hits.index(id) for id in hits.ids] == [0, 1, 2, 3, 4]
    assert 11 in hits
    assert hits.count("1") == 1
    for absent in ("", "b", "111", "\0".join(hits.ids[:2]), "\ud800", None, 1.5):
        assert absent not in hits
    with pytest.raises(ValueError, match="not among"):
        hits.index(hits.ids[0], 1)


def test_reaching_one_hit_never_unpacks_all_the_ids(index, monkeypatch):
    hits = index.search("oak")
    listed = list(hits)
    monkeypatch.delattr(hits_module, "read_ids")
    assert list(reversed(hits)) == listed[::-1]
    assert hits[1:4][2] == hits[hits.index(listed[3])] == listed[3]


@pytest.mark.parametrize("model", ["dirichlet", "bm25", "rm3", "ml"])
def test_score_rerank_and_explain_agree_under_a_filter(index, model):
    ids, where = index.ids(), {"size": {">": 3}}
    kept = {hit.id: hit.score for hit in index.rerank("oak", ids, model, where=where)}
    assert kept.keys() == {"b c", "😀"}
    expected = [kept.get(id, -math.inf) for id in ids]
    assert index.score("oak", ids, model, where=where).tolist() == expected
    for id, score in zip(ids, expected, strict=True):
        explanation = index.explain("oak", id, model, where=where)
        assert explanation.score == score
        assert sum(row.contribution for row in explanation) == pytest.approx(score)


def test_a_backwards_slice_is_a_list_since_hits_are_best_first():
    hits = Index.build({"a": "sea", "b": "blue sea", "c": "deep blue sea"}).search("sea", "jm")
    assert type(hits[::-1]) is list
    assert [(hit.rank, hit.id) for hit in hits[::-1]] == [(3, "c"), (2, "b"), (1, "a")]
    assert hits[2:0:-2] == [hits[2]]
