"""Against a real `dask scheduler` and two `dask worker` processes, all on loopback."""

import asyncio
import gzip
import json
import os
import random
import shutil
import signal
import ssl
import subprocess
import sys
import warnings
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest
from distributed import Client, Security
from distributed.core import rpc

from ir_lm import RM3, Dirichlet, Index, read_documents
from ir_lm.errors import DamagedError, InputError, MissingExtraError, ParameterError
from ir_lm.integrations.cluster import Cluster
from ir_lm.integrations.cluster import worker as answering
from ir_lm.integrations.cluster.tasks import ClusterError
from ir_lm.ranking.stages import STAGES
from ir_lm.ranking.stages.pipeline import Stage
from tests.encoders import Hashing, assert_vectors, stored_vectors
from tests.own_steps import AskingLate, Early, Expanding, Longest
from tests.samples import WITHOUT_VECTORS

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Processes:
    def __init__(self, stack, folder):
        self._stack, self._folder, self._file = stack, folder, folder / "scheduler.json"
        self._start("scheduler", "--port", "0")
        self.client = stack.enter_context(
            Client(scheduler_file=str(self._file), set_as_default=False)
        )
        self.address = self.client.scheduler.address

    def fill(self):
        for _ in range(2 - len(self.client.nthreads())):
            self._start("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "0")
        self.client.wait_for_workers(2, 60)

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK]
        log = self._stack.enter_context((self._folder / "log").open("a"))
        process = subprocess.Popen(
            [*command, "--scheduler-file", self._file],
            cwd=self._folder,
            stderr=log,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    with ExitStack() as stack:
        yield Processes(stack, tmp_path_factory.mktemp("dask"))


@pytest.fixture
def cluster(processes):
    processes.fill()
    return Cluster(processes.client)


@pytest.fixture(scope="module")
def single(files):
    return Index.build(files / "corpus.jsonl")


@pytest.fixture(scope="module")
def sharded(processes, files, tmp_path_factory):
    processes.fill()
    return Cluster(processes.client).build(
        files / "corpus.jsonl", tmp_path_factory.mktemp("x"), shards=5
    )


def test_passages_and_their_documents_are_ranked_as_on_one_machine(
    cluster, files, queries, exactly, tmp_path
):
    single = Index.build(files / "corpus.jsonl", passages=20)
    sharded = cluster.build(files / "corpus.jsonl", tmp_path, shards=3, passages=20)
    for options in (
        {},
        {"by_document": True},
        {"by_document": True, "model": "rm3", "exclude_own_id": True},
        {"by_document": True, "model": Longest()},
    ):
        found = cluster.search_many(sharded, queries, k=25, **options)
        assert exactly(found) == exactly(single.search_many(queries, k=25, **options))


def test_workers_encode_their_shares(cluster, files, tmp_path):
    options = {"encoder": Hashing(), "document_prompt": "d: "}
    index = cluster.build(files / "corpus.jsonl", tmp_path, shards=3, **options)
    assert options["encoder"].seen == []
    assert stored_vectors(index) == stored_vectors(Index.build(files / "corpus.jsonl", **options))
    assert index.add({"new": "w1"}).new == 1


def test_rankings_by_meaning_equal_those_of_one_machine(cluster, files, queries, exactly, tmp_path):
    single = Index.build(files / "corpus.jsonl", encoder=Hashing())
    sharded = cluster.build(files / "corpus.jsonl", tmp_path, shards=3, encoder=Hashing())
    few = {name: queries[name] for name in ("q1", "unknown", "none", "d1")}
    for options in (
        {"model": "semantic:depth=60,pool=30", "exclude_own_id": True},
        {"model": "semantic:depth=60,pool=30", "match": "all", "where": "year>=2000"},
        {"model": "bm25+hybrid:depth=60"},
    ):
        found = cluster.search_many(sharded, few, k=25, **options)
        assert exactly(found) == exactly(single.search_many(few, k=25, **options))


def test_ready_made_vectors_must_have_one_size_in_all_shards(cluster, tmp_path):
    for name, vector in {"a": [1, 2], "b": [3, 4], "c": [1, 2, 3]}.items():
        (tmp_path / f"{name}.jsonl").write_text(json.dumps({"id": name, "text": "x", "v": vector}))
    paths = sorted(tmp_path.iterdir())
    index = cluster.build(paths[:2], tmp_path / "good", shards=2, vector_field="v")
    assert_vectors(index, {"a": [1, 2], "b": [3, 4]})
    with pytest.raises(InputError, match="the vector of 'c' has 3 values"):
        cluster.build(paths, tmp_path / "bad", shards=3, vector_field="v")


def die_once(marker):
    """Kills the worker that first gets here, with no chance to tidy up."""
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


@dataclass(frozen=True)
class Deadly(Stage):
    name = "deadly"
    marker: Path
    spared: int

    def apply(self, function):
        if os.getpid() != self.spared and "w250" in function.asked:
            die_once(self.marker)
        return function


MODELS = [
    "auto",
    "jm",
    "bm25",
    "rm3+rm3",
    "sdm+rm3+neighbours",
    *set(WITHOUT_VECTORS) - {"fields"},
]


@pytest.mark.parametrize("model", sorted(MODELS))
def test_runs_equal_those_of_one_machine(cluster, sharded, single, queries, exactly, model):
    expected = exactly(single.search_many(queries, model, k=25))
    assert exactly(cluster.search_many(sharded, queries, model, k=25)) == expected
    assert exactly(sharded.search_many(queries, model, k=25)) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"k": 1},
        {"k": 5000, "exclude_own_id": True},
        {"exclude_own_id": True, "preset": "best", "where": "year>=2000"},
        {"ids": ["d1", "d2", "long", "absent"]},
        {"exhaustive": True, "k": 7},
        {"match": "all", "where": ["year!=2001", "id^=d"]},
        {"model": Dirichlet() >> RM3(relevant=["d1", "long"], exclude=True)},
        {"model": "fields", "k": 9},
    ],
    ids=str,
)
def test_every_option_gives_the_same(cluster, sharded, single, queries, exactly, options):
    if options.get("model") == "fields":
        options = options | {"model": Dirichlet() >> STAGES["fields"]("text:1,*:1")}
    found = cluster.search_many(sharded, queries, **options)
    expected = single.search_many(queries, **options)
    assert exactly(found) == exactly(expected)
    first = next(iter(queries))
    assert found[first].facet("year") == expected[first].facet("year")


def test_field_weights_on_prefixes_and_phrases_give_the_same(cluster, sharded, single, exactly):
    queries = ["w1* w7", '"w0 w1" w2']
    options = {"model": "fields:weights=text:1,*:1+neighbours", "k": 9, "operators": "lenient"}
    expected = single.search_many(queries, **options)
    assert all(expected.values())
    assert exactly(cluster.search_many(sharded, queries, **options)) == exactly(expected)


@pytest.mark.parametrize(
    "ranking",
    [
        Early(2) >> Expanding() >> Early(1, bounded=False),
        Dirichlet() >> Longest(-1, depth=40),
        RM3() >> Longest(depth=5),
    ],
    ids=lambda ranking: ranking.name,
)
def test_a_users_own_steps_give_the_same(cluster, sharded, single, queries, exactly, ranking):
    found = cluster.search_many(sharded, queries, ranking, k=12, exclude_own_id=True)
    expected = single.search_many(queries, ranking, k=12, exclude_own_id=True)
    assert exactly(found) == exactly(expected)
    hit = next(hits for hits in found.values() if hits)[0]
    assert hit.explain().score == hit.score


def test_best_is_refused_outside_apply(cluster, sharded):
    with pytest.raises(ParameterError, match="only within apply"):
        cluster.search_many(sharded, {"q": "w1"}, AskingLate())


def test_operators_and_weighted_queries(cluster, sharded, single, exactly):
    queries = {
        "phrases": '"w0 w1" w2 "cafés running" "w250 w251 w252"',
        "signs": "+w1 -w2 w3",
        "indri": "#weight(2 #uw8(w0 w5) 1 #wsum(1 w7 2 #1(w1 w0)) 1 #syn(w8 w9))",
        "beliefs": "#or(w30 #max(w7 #1(w1 w0))) #wsyn(0.3 w8 0.7 #1(w0 w8) 1 nowhere) w2",
        "context": "#combine[text](w40 #wsyn(0.1 w9 1 w41)) w50.(text)",
        "weights": {"w1": 0.2, "w40": 3},
        "tokens": ["w1", "w2"],
    }
    for model in ("dirichlet", "rm3"):
        found = cluster.search_many(sharded, queries, model, operators=True)
        assert exactly(found) == exactly(single.search_many(queries, model, operators=True))
    assert found["signs"][0].document == single.document(found["signs"].ids[0])
    with pytest.raises(InputError, match="query bad: at character"):
        cluster.search_many(sharded, {"bad": "#uw(a"}, operators=True)
    with pytest.raises(InputError, match="query big: a query may have"):
        cluster.search_many(sharded, {"fine": "w1", "big": "x" * 1_000_001})


@pytest.mark.parametrize("model", ["auto", "bm25", "best"])
def test_kept_function_words_and_joined_forms(cluster, exactly, tmp_path, model):
    rng = random.Random(3)
    words = ["the", "a", "will", "down", "mine", "sea", "hill", "sea-hill", "seahill", "vitamin"]
    lines = [
        json.dumps({"id": str(number), "text": " ".join(rng.choices(words, k=rng.randint(1, 12)))})
        for number in range(400)
    ]
    (tmp_path / "corpus.jsonl").write_text("\n".join(lines))
    divided = cluster.build(tmp_path / "corpus.jsonl", tmp_path / "index", shards=3)
    whole = Index.build(tmp_path / "corpus.jsonl")
    queries = ["sea mine hill", "the sea", "vitamin a", '"the sea"', "sea-hill", "the will", "hill"]
    expected = whole.search_many(queries, model, k=20)
    assert exactly(cluster.search_many(divided, queries, model, k=20)) == exactly(expected)


def test_each_worker_scans_only_its_own_shards(cluster, sharded, queries):
    def spy():
        from ir_lm.ranking.scorer.index_scorer import IndexScorer
        from ir_lm.storage.segment.segment import Segment

        top, postings, scanned = IndexScorer.top, Segment.live_postings, set()

        def spied_top(self, *arguments, **options):
            scanned.update(each.entry.data.name for each in self.snapshot.segments)
            return top(self, *arguments, **options)

        def spied_postings(self, *arguments):
            scanned.add(self.entry.data.name)
            return postings(self, *arguments)

        def finish():
            IndexScorer.top, Segment.live_postings = top, postings
            return scanned

        IndexScorer.top, Segment.live_postings, answering.finish = spied_top, spied_postings, finish

    cluster.client().run(spy)
    for model in ("auto", "sdm+bigram+rm3+neighbours"):
        cluster.search_many(sharded, queries, model)
    one, other = cluster.client().run(lambda: answering.finish()).values()
    assert not one & other and sorted(map(len, (one, other))) == [2, 3]


def test_a_search_stays_on_its_commit(cluster, files, queries, exactly, tmp_path):
    before = cluster.build(files / "docs.tsv", tmp_path, shards=3)
    many = {f"{copy}-{name}": text for copy in range(20) for name, text in queries.items()}
    under_way = cluster.search_each(before, many, "rm3", k=20)
    first, latest = next(under_way), Index.open(tmp_path)
    latest.add({"new": "w1 w2 w3"})
    superseded = Index.open(tmp_path)
    latest.delete(["d1", "long"])
    assert exactly(dict([first, *under_way])) == exactly(before.search_many(many, "rm3", k=20))
    found = cluster.search_many(latest, queries, "rm3")
    assert exactly(found) == exactly(latest.search_many(queries, "rm3"))
    with pytest.raises(ClusterError, match="changed since it was opened"):
        cluster.search_many(superseded, queries)


def test_no_queries_and_no_documents(cluster, sharded, tmp_path):
    assert cluster.search_many(sharded, {}) == {}
    emptied = Index.build({"d": "w1"}, tmp_path)
    emptied.delete("d")
    for model in ("auto", "best"):
        assert cluster.search_many(emptied, {"q": "w1"}, model) == {"q": []}


def test_a_damaged_shard_stops_the_search(cluster, files, queries, tmp_path):
    cluster.build(files / "docs.tsv", tmp_path, shards=2)
    with next(tmp_path.glob("*.segment")).open("r+b") as file:
        file.seek(-500, os.SEEK_END)
        file.write(b"damage")
    with pytest.raises(DamagedError):
        cluster.search_many(Index.open(tmp_path), queries)


def test_one_file_of_any_format_is_divided(cluster, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (files / "corpus.jsonl").read_bytes()
    Path("packed.jsonl.gz").write_bytes(gzip.compress(lines))
    Path("windows.jsonl").write_bytes(b"\xef\xbb\xbf" + lines.replace(b"\n", b"\r\n").rstrip())
    Path("array.json").write_text(json.dumps(list(map(json.loads, lines.splitlines())), indent=1))
    names = ["packed.jsonl.gz", "windows.jsonl", "array.json", files / "docs.tsv"]
    for source in [*map(read_documents, names), read_documents("windows.jsonl", numbered=True)]:
        built = cluster.build(source, "index", shards=3, overwrite=True)
        assert list(built.documents()) == list(source) and built.info()["segments"] == 3


def test_sync_follows_a_folder_that_was_built_in_shards(cluster, files, tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    corpus = folder / "corpus.jsonl"
    corpus.write_bytes((files / "corpus.jsonl").read_bytes())
    (folder / "page.txt").write_text("moon")
    index = cluster.build(folder, tmp_path / "index", shards=3)
    assert index.sync(folder) == (0, 0, 0, 2)
    corpus.write_text('{"id": "only", "text": "tide"}')
    assert index.sync(folder) == (0, 1, 0, 1)
    assert sorted(index.ids()) == ["only", "page"]


def test_ids_are_checked_across_shards_and_nothing_is_lost(cluster, files, tmp_path, caplog):
    lines = (files / "corpus.jsonl").read_text().splitlines()
    first, source, path = json.loads(lines[0]), tmp_path / "a.jsonl", tmp_path / "index"
    last = {"id": first["id"], "text": "again", "note": "some words " * 20}
    source.write_text("\n".join([*lines, json.dumps(last)]))
    for policy, text in {"skip": first["text"], "replace": "again"}.items():
        built = cluster.build(source, path, shards=4, duplicates=policy, overwrite=True)
        assert built.document(first["id"]).text == text and len(built) == len(lines)
    assert "looks like prose" in caplog.text
    with pytest.raises(InputError, match=f"line {len(lines) + 1}: the id .* already in .*line 1;"):
        cluster.build(source, path, shards=4, overwrite=True)
    assert Index.open(path).document(first["id"]).text == "again"
    assert len(list(path.glob("*.segment"))) == 4
    named = read_documents(source, metadata_fields=["note"])
    assert cluster.build(named, tmp_path / "named", duplicates="replace").info()[
        "metadata_keys"
    ] == ["note"]
    with pytest.raises(InputError, match="no document has"):
        cluster.build(
            read_documents(source, metadata_fields=["nte"]), tmp_path / "no", duplicates="skip"
        )
    source.write_text("\n".join([*lines[:500], "{broken", *lines[500:]]))
    with pytest.raises(InputError, match="line 501: the record is not valid JSON"):
        cluster.build(source, tmp_path / "broken", shards=4)


def test_a_data_set_is_divided(cluster, files, single, tmp_path):
    import ir_datasets

    from ir_lm.integrations.datasets import Dataset

    copy = shutil.copy(files / "docs.tsv", tmp_path)

    def register():
        ir_datasets.registry.register("on-all", ir_datasets.create_dataset(copy))

    register()
    cluster.client().run(register)
    cluster.client().run_on_scheduler(register)
    built = cluster.build(Dataset("on-all").documents(), tmp_path / "index", shards=3)
    assert built.ids() == single.ids() and built.info()["segments"] == 3


def test_the_commands(processes, cluster, cli, files, tmp_path):
    on_cluster = ["--scheduler", processes.address]
    assert cli("index", files / "corpus.jsonl", "--index", tmp_path / "one").status == 0
    built = cli(
        "index", files / "corpus.jsonl", "--index", tmp_path / "many", *on_cluster, "--shards", 4
    )
    assert built.out.startswith("indexed 643 documents")
    for ranking in ([], ["--model", "dirichlet+rm3"], ["--preset", "best"]):
        asked = [files / "queries.tsv", "--output", "-", *ranking]
        assert cli("run", tmp_path / "many", *asked, *on_cluster) == cli(
            "run", tmp_path / "one", *asked
        )
    assert "needs --scheduler" in cli("index", files, "--index", tmp_path / "x", "--shards", 2).err
    assert "only files" in cli("index", "-", "--index", tmp_path / "x", *on_cluster).err


def test_mistakes_are_found_before_a_cluster_starts(index, files, tmp_path):
    unreachable = Cluster("nonsense://")
    with pytest.raises(ParameterError, match="in memory"):
        unreachable.search_many(index, ["w1"])
    with pytest.raises(ParameterError, match="shards must be"):
        unreachable.build(files / "docs.tsv", tmp_path, shards=0)
    with pytest.raises(InputError, match="give paths"):
        unreachable.build({"d": "text"}, tmp_path)
    with pytest.raises(ClusterError, match="is empty"):
        Cluster("").build(files / "docs.tsv", tmp_path)
    with pytest.raises(ClusterError, match="cannot reach"):
        unreachable.build(files / "docs.tsv", tmp_path)


def test_a_worker_killed_while_indexing(cluster, texts, queries, exactly, tmp_path):
    source, path, marker = tmp_path / "a.jsonl", tmp_path / "index", tmp_path / "died"
    documents = {f"{copy}-{name}": text for copy in range(3) for name, text in texts.items()}
    source.write_text(
        "".join(json.dumps({"id": k, "text": v}) + "\n" for k, v in documents.items())
    )

    def die_after_writing():
        from ir_lm.storage.files.folder import DiskFolder

        write = DiskFolder._write
        DiskFolder._write = lambda *arguments: (write(*arguments), die_once(marker))

    cluster.client().run(die_after_writing)
    built = cluster.build(source, path, shards=6)
    assert marker.exists() and len(cluster.client().nthreads()) == 1
    assert built.ids() == list(documents) and len(list(path.glob("*.segment"))) == 6
    built.verify()
    assert exactly(built.search_many(queries)) == exactly(
        Index.build(documents).search_many(queries)
    )


def test_a_worker_killed_while_searching(cluster, sharded, single, queries, exactly, tmp_path):
    model = Dirichlet() >> RM3() >> Deadly(tmp_path / "died", os.getpid()) >> RM3()
    found = cluster.search_many(sharded, queries, model)
    assert (tmp_path / "died").exists() and len(cluster.client().nthreads()) == 1
    assert exactly(found) == exactly(single.search_many(queries, model))


def listening(processes):
    """The addresses that these processes listen on."""
    sockets = [each for process in processes for each in process.net_connections()]
    return {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}


def worker_processes(client):
    return list(map(psutil.Process, client.run(os.getpid).values()))


def command_addresses(client):
    """Those of the scheduler, the one worker and its nanny."""
    [(worker, details)] = client.scheduler_info()["workers"].items()
    return [client.scheduler.address, worker, details["nanny"]]


def identity(address, connection_args):
    """What kind of process answers there. A refused connection is an OSError."""

    async def ask():
        async with rpc(address, connection_args=connection_args, timeout=1) as remote:
            return (await remote.identity())["type"]

    return asyncio.run(ask())


def http_get(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", path)
    with connection.sock, connection.getresponse() as response:
        return response.status, response.read()


class TestALocalCluster:
    @pytest.fixture(scope="class")
    @staticmethod
    def before():
        """What this process listened on, and imported from, without the cluster."""
        return listening([psutil.Process()]), list(sys.path)

    @pytest.fixture(scope="class")
    @staticmethod
    def local(before):
        with Cluster("local", workers=1) as local:
            with warnings.catch_warnings(action="error", category=UserWarning):
                local.client()
            yield local
            workers = worker_processes(local.client())
        assert not psutil.wait_procs(workers, 10)[1]
        assert sys.path == before[1]

    def test_it_gives_the_same_run(self, local, sharded, single, queries, exactly):
        assert exactly(local.search_many(sharded, queries)) == exactly(single.search_many(queries))

    def test_every_process_refuses_a_client_without_its_credentials(self, local):
        own = local.client().security.get_connection_args("client")
        addresses = command_addresses(local.client())
        assert [identity(each, own) for each in addresses] == ["Scheduler", "Worker", "Nanny"]
        no_key = ssl.create_default_context()
        another_key = Security.temporary().get_connection_args("client")["ssl_context"]
        for context in (no_key, another_key):
            # These clients accept any server, so a refusal can only be the server's.
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        for address in addresses:
            for context in (no_key, another_key):
                with pytest.raises(OSError):
                    identity(address, {"ssl_context": context})
            with pytest.raises(OSError):
                identity(address.replace("tls://", "tcp://"), {})

    @pytest.mark.parametrize("restarted", [False, True])
    def test_its_other_ports_are_on_loopback_and_have_no_pages(self, local, before, restarted):
        client = local.client()
        if restarted:
            client.restart()
        opened = listening([psutil.Process(), *worker_processes(client)]) - before[0]
        assert {each.ip for each in opened} == {"127.0.0.1"}
        secured = {int(each.rpartition(":")[2]) for each in command_addresses(client)}
        others = {each.port for each in opened} - secured
        assert len(others) == 2
        for port in others:
            assert json.loads(http_get(port, "/sitemap.json")[1]) == {"paths": ["/sitemap.json"]}
            for path in ("/info/main/logs.html", "/json/identity.json", "/metrics", "/status"):
                assert http_get(port, path)[0] == 404

    def test_its_key_and_its_folders_are_private(self, local):
        client = local.client()
        line_of_key = client.security.tls_worker_key.splitlines()[1]
        [worker] = worker_processes(client)
        assert line_of_key not in str([worker.cmdline(), worker.environ()])
        folders = [
            client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.local_directory),
            *client.run(lambda dask_worker: dask_worker.local_directory).values(),
        ]
        [scratch] = {Path(folder).parents[1] for folder in folders}
        assert scratch.stat().st_mode & 0o777 == 0o700
        files = [path for path in scratch.rglob("*") if path.is_file()]
        assert not any(line_of_key.encode() in path.read_bytes() for path in files)


def test_a_local_cluster_does_not_start_without_tls(monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    with pytest.raises(MissingExtraError, match=r"needs cryptography.*\[dask\]"):
        Cluster().client()
