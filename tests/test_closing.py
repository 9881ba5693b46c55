"""Closing an index, or dropping it, releases its files with no help from the garbage collector."""

import gc
import threading
from pathlib import Path

import pytest

from ir_lm import RM3, Index, Prior
from ir_lm.errors import ClosedError
from ir_lm.ranking.stages.pipeline import Stage

MAPS = Path("/proc/self/maps")
pytestmark = pytest.mark.skipif(not MAPS.exists(), reason="only Linux lists a process's mappings")


@pytest.fixture
def folder(tmp_path):
    records = [{"id": f"d{n}", "title": "oak", "text": "oak elm ash", "n": n} for n in range(9)]
    gc.disable()
    Index.build(records, tmp_path).delete("d0")
    yield tmp_path
    gc.enable()


def is_mapped(folder):
    return str(folder) in MAPS.read_text()


def use(index):
    """Everything that a user may keep."""
    prior = Prior({"d1": 2}, default=1)
    searches = [
        index.search("oak", model, **options)
        for model in (None, "spud", "best", "fields", "bigram", prior)
        for options in ({}, {"where": "n>2"}, {"operators": True})
    ]
    searches += [index.search(it, operators=True) for it in ('"oak elm"', "+oak #uw3(elm ash)")]
    searches += [index.rerank("oak", ["d1"]), index.search("oak")[2:]]
    runs = [index.search_many(["oak", "elm"], model, threads=2) for model in (None, RM3())]
    kept = [[hits[0], hits[0].explain(), hits.to_dicts(), hits.notice] for hits in searches]
    model, documents = index.document_model("d1"), index.documents()
    kept += [model.top(), next(documents), index.count_matrix(), index.suggest("oa"), index.info()]
    index.add({"new": "fir"}, duplicates="replace")
    index.compact()
    index.verify()
    return searches, runs, model, documents, kept, prior


def test_closing_releases_the_files_while_results_are_held(folder):
    with Index.open(folder) as index:
        searches, runs, model, documents, *_ = use(index)
        before = [list(hits) for hits in searches]
        assert is_mapped(folder)
    assert not is_mapped(folder)
    index.close()
    assert searches == before
    assert "closed" in repr(index)
    assert searches[0].ids[0] in repr(searches[0])
    assert len(runs[0].to_pandas()) == 16
    for call in (
        lambda: index.search("oak"),
        lambda: index.add({"late": "oak"}),
        index.refresh,
        lambda: len(index),
        lambda: searches[0][0].title,
        lambda: searches[-1][0].explain(),
        lambda: runs[1]["0"].expansion,
        lambda: model.prob("oak"),
        lambda: next(documents),
    ):
        with pytest.raises(ClosedError, match="closed"):
            call()


def test_dropping_the_index_and_its_results_releases_the_files(folder):
    use(Index.open(folder))
    assert not is_mapped(folder)
    hits = Index.open(folder).search("oak")
    assert hits[0].title == "oak"
    del hits
    assert not is_mapped(folder)


def test_a_search_on_another_thread_finishes_and_then_releases_the_files(folder):
    begun, closed, found = threading.Event(), threading.Event(), []

    class Waiting(Stage):
        name = "waiting"

        def apply(self, formula):
            begun.set()
            closed.wait(60)
            return formula

    index = Index.open(folder)
    expected = index.search("oak")
    thread = threading.Thread(target=lambda: found.append(index.search("oak", Waiting())))
    thread.start()
    begun.wait(60)
    index.close()
    assert is_mapped(folder)
    closed.set()
    thread.join()
    assert found == [expected]
    assert not is_mapped(folder)
