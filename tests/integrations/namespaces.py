"""A cluster across three network namespaces, whole and with links cut. It needs Linux and root.

    python -m tests.integrations.namespaces CORPUS.jsonl TOPICS [TRIAL...]

`head` has the scheduler and a bridge, and `one` and `two` have a worker each. A link is cut by
taking the bridge's end of it down, so its packets vanish and no reset arrives. Each trial has
namespaces of its own, which are removed afterwards. A few tens of thousands of documents will do.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from ir_lm import Index, read_topics
from ir_lm.integrations.cluster import Cluster
from ir_lm.ranking.stages import PRESETS, STAGES
from ir_lm.smoothing import MODELS
from tests.encoders import Hashing

ADDRESSES = {"head": "10.77.0.1", "one": "10.77.0.2", "two": "10.77.0.3"}
SCHEDULER = f"tcp://{ADDRESSES['head']}:8786"
IR_LM = [sys.executable, "-m", "ir_lm"]
HANG_SECONDS = 400
QUERIES_OF_EACH_RANKING = 100


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


class Network:
    """The three hosts, with Dask running on them until `stack` closes."""

    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        self._names = {host: f"ir-lm-{os.getpid()}-{host}" for host in ADDRESSES}
        for name in self._names.values():
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
            ip(f"-n {name} link set lo up")
        head = self._names["head"]
        ip(f"-n {head} link add eth0 type bridge")
        for host in ("one", "two"):
            ip(f"-n {head} link add {host} type veth peer eth0 netns {self._names[host]}")
            ip(f"-n {head} link set {host} master eth0 up")
        for host, name in self._names.items():
            ip(f"-n {name} address add {ADDRESSES[host]}/24 dev eth0")
            ip(f"-n {name} link set eth0 up")

        self._start_dask("head", "scheduler")
        for host in ("one", "two"):
            self._start_dask(host, "worker", SCHEDULER, "--nthreads=1", "--memory-limit=0")
        assert self.start("head", sys.executable, "-m", __spec__.name, "wait").wait() == 0

    def _start_dask(self, host, *arguments):
        log = self._stack.enter_context((self._folder / f"{host}.log").open("w"))
        command = [sys.executable, "-m", "dask", *arguments, "--no-dashboard"]
        self.start(host, *command, "--host", ADDRESSES[host], stderr=log)

    def start(self, host, *command, **options):
        inside = ["ip", "netns", "exec", self._names[host], *map(str, command)]
        process = subprocess.Popen(inside, **options)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def cut(self, *hosts):
        for host in hosts:
            ip(f"-n {self._names['head']} link set {host} down")

    def isolate_workers(self):
        """Let each worker reach the scheduler, but not the other worker."""
        for host in ("one", "two"):
            ip(f"-n {self._names['head']} link set {host} type bridge_slave isolated on")


def wait_for_workers():
    with Cluster(SCHEDULER) as cluster:
        cluster.client().wait_for_workers(2, HANG_SECONDS)


def exactly(run):
    return {name: (hits.packed_ids, hits.scores.tobytes()) for name, hits in run.items()}


def compare_every_ranking(corpus, topics, path):
    queries = dict(islice(read_topics(topics).items(), QUERIES_OF_EACH_RANKING))
    single = Index.build(corpus, encoder=Hashing())
    models = [name for name in MODELS if name != "ml"]  # That one cannot search.
    with Cluster(SCHEDULER) as cluster:
        sharded = cluster.build(corpus, path, shards=5, encoder=Hashing())
        for ranking in [*models, *STAGES, *PRESETS]:
            expected = single.search_many(queries, ranking)
            found = cluster.search_many(sharded, queries, ranking)
            assert any(expected.values()) and exactly(found) == exactly(expected), ranking
            print(ranking, end=" ", flush=True)


def every_ranking(network, corpus, topics, folder):
    command = [sys.executable, "-m", __spec__.name, "compare", corpus, topics, folder / "index"]
    assert network.start("head", *command).wait() == 0
    return "all equal those of one process"


def interrupted(network, client, command, is_under_way, hosts):
    """Cut the hosts off in mid-command. Returns whether it succeeded, and a line that says how."""
    command = [*IR_LM, *command, "--scheduler", SCHEDULER]
    process = network.start(client, *command, stderr=subprocess.PIPE, text=True)
    while not is_under_way():
        assert process.poll() is None, f"it ended before the cut: {process.stderr.read()}"
        time.sleep(0.01)
    network.cut(*hosts)
    start = time.monotonic()
    _, errors = process.communicate(timeout=HANG_SECONDS)
    assert "Traceback" not in errors, errors
    outcome = f"stopped with {errors.splitlines()[-1]!r}" if process.returncode else "was right"
    return process.returncode == 0, f"{outcome} after {time.monotonic() - start:.0f} s"


def searching(*hosts, client="head", isolated=False):
    def trial(network, corpus, topics, folder):
        index, expected, found = folder / "index", folder / "expected", folder / "found"
        build = [*IR_LM, "index", corpus, "--index", index, "--scheduler", SCHEDULER]
        assert network.start("head", *build).wait() == 0
        search = ["run", index, topics, "--model", "sdm+rm3", "-k", "100", "--output"]
        subprocess.run([*IR_LM, *search, expected], check=True)
        if isolated:
            network.isolate_workers()

        def is_under_way():
            # Results go to a hidden draft.
            return isolated or any(draft.stat().st_size for draft in folder.glob(".ir-lm-*"))

        succeeded, report = interrupted(network, client, [*search, found], is_under_way, hosts)
        if succeeded:
            assert found.read_bytes() == expected.read_bytes()
        else:
            assert not found.exists() and not list(folder.glob(".ir-lm-*"))
        return report

    return trial


def building(*hosts, client="head"):
    def trial(network, corpus, topics, folder):
        path = folder / "index"
        Index.build({"old": "the index that was there"}, path)
        command = ["index", corpus, "--index", path, "--shards", "40", "--overwrite"]

        def is_under_way():
            return len(list(path.glob("*.segment"))) > 5

        succeeded, report = interrupted(network, client, command, is_under_way, hosts)
        index = Index.open(path)
        index.verify()
        if succeeded:
            queries, single = read_topics(topics), Index.build(corpus)
            assert index.ids() == single.ids()
            assert exactly(index.search_many(queries)) == exactly(single.search_many(queries))
        else:
            assert index.ids() == ["old"]
        return report

    return trial


TRIALS = {
    "whole": every_ranking,
    "search-worker": searching("two"),
    "search-workers": searching("one", "two"),
    "search-client": searching("two", client="two"),
    "search-isolated": searching(isolated=True),
    "build-worker": building("two"),
    "build-workers": building("one", "two"),
    "build-client": building("two", client="two"),
}


def main(corpus, topics, *names):
    for name in names or TRIALS:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            report = TRIALS[name](Network(stack, folder), corpus, topics, folder)
            print(f"{name}: {report}", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["wait"]:
            wait_for_workers()
        case ["compare", *arguments]:
            compare_every_ranking(*arguments)
        case [_, _, *_]:
            main(*sys.argv[1:])
        case _:
            sys.exit(__doc__)
