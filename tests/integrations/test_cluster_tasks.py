"""Running tasks on a cluster within this process, and losing parts of it.

A link that is cut looks to Dask, half a minute later, like these closed ones. The script
`namespaces.py` cuts real links.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from ir_lm import Index
from ir_lm.errors import ClusterError
from ir_lm.options import option, spelling_options

pytest.importorskip("distributed")

import distributed

from ir_lm.integrations.cluster import Cluster, search, tasks
from ir_lm.integrations.cluster.tasks import run_all


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setattr(tasks, "_CHECK_SECONDS", 0.01)
    options = {"processes": False, "n_workers": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", protocol="tcp", **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_task_runs_under_the_callers_spelling(client):
    spelt = [partial(option, "duplicates", "skip")]
    with spelling_options("--{} {}".format):
        assert run_all(client, spelt) == ["--duplicates skip"]
    assert run_all(client, spelt) == ["duplicates='skip'"]


def test_a_tasks_own_error_is_not_blamed_on_the_scheduler(client, tmp_path):
    with pytest.raises(FileNotFoundError):
        run_all(client, [(tmp_path / "absent").read_text])


def test_a_search_that_loses_every_worker_stops(client, texts, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_PLAIN_AT_ONCE", 1)
    found = Cluster(client).search_each(Index.build(texts, tmp_path), ["w1"] * 50)
    next(found)
    client.cluster.scale(0)
    monkeypatch.setattr(tasks, "STALL_SECONDS", 0.1)
    with pytest.raises(ClusterError, match="no worker has run a task"):
        list(found)


def test_a_lost_scheduler_stops_the_work_and_all_that_follows(client):
    client.cluster.scale(0)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(run_all, client, [int])
        client.cluster.close()
        with pytest.raises(ClusterError, match="scheduler was lost"):
            waiting.result()
    client.close()
    for call in (partial(run_all, client, [int]), partial(tasks.worker_threads, client)):
        with pytest.raises(ClusterError, match="scheduler was lost"):
            call()


def test_a_query_with_a_collocation_is_searched_once(client, exactly, tmp_path, monkeypatch):
    index = Index.build({"a": "down syndrome", "b": "syndrome of the sea"}, tmp_path)
    queries = ["sea", '"down syndrome"', "syndrome"]
    by_words = []

    def spied(client, asked, *arguments, **options):
        if asked[0].func is search.worker.search_plain:
            by_words.extend(asked[0].args[0])
        return run_all(client, asked, *arguments, **options)

    monkeypatch.setattr(search, "run_all", spied)
    for some in (queries, queries[1:2]):
        assert exactly(Cluster(client).search_many(index, some)) == exactly(index.search_many(some))
    assert sorted(map(list, by_words)) == [["sea"], ["syndrom"]]
