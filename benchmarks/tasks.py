"""The suite's rows that each need a method of their own."""

import asyncio
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import evaluating, measure, reading, serving
from benchmarks.contests import Bench, built, ready
from benchmarks.engines import OURS
from benchmarks.engines.base import Engine
from benchmarks.engines.ir_lm import COMMAND
from benchmarks.inputs import GIVEN_QUERIES
from benchmarks.measure import best_seconds
from benchmarks.processes import run_to_end, start_searcher
from benchmarks.results import Line
from benchmarks.tables import MEGABYTE
from benchmarks.workload import Batch
from ir_lm import Dirichlet, Index

Peers = Sequence[str]

ADDED_DOCUMENTS = 100
THREADED_QUERIES = 2000
READ_DOCUMENTS = 100_000
CONNECTIONS, SETTLING_SECONDS, LOAD_SECONDS = 16, 2, 4


def speed_up(bench: Bench, peers: Peers) -> Iterator[Line]:
    queries = bench.inputs.queries("questions")
    ours = bench.ours("passages", queries)
    batches = [Batch(THREADED_QUERIES, k, threads) for k in (10, 1000) for threads in (1, 2)]
    timed = [results[ours] for results in measure.time_searching([ours], batches, bench.rounds)]
    for one, two in zip(timed[::2], timed[1::2], strict=True):
        alone = {"ir-lm, one thread": one.queries_per_second}
        workload = f"Two threads against one, k = {one.batch.k}"
        yield Line(workload, "queries/s", two.queries_per_second, alone)
    index, topics = Index.open(ours.index), {str(at): text for at, text in enumerate(queries)}
    first, second = (
        len(topics) / best_seconds(partial(index.search_many, topics, Dirichlet(), threads=n), 3)
        for n in (1, 2)
    )
    workload = "The same, without making the ids strings, which takes one thread"
    yield Line(workload, "queries/s", second, {"ir-lm, one thread": first})


def run_command(bench: Bench, peers: Peers) -> Iterator[Line]:
    ours, queries = bench.ours("passages"), bench.inputs.queries("questions")
    index, topics = Index.open(ours.index), {str(at): text for at, text in enumerate(queries)}
    for threads, label in ((1, "one thread"), (2, "two threads")):
        alone = best_seconds(partial(index.search_many, topics, threads=threads), rounds=2)
        whole = best_seconds(partial(_write_run, bench, ours, threads), rounds=2)
        workload = f"`ir-lm run`, {len(queries):,} queries, k = 1000, {label}"
        yield Line(workload, "s", whole, {"ir-lm, the search alone": alone})


def _write_run(bench: Bench, ours: Engine, threads: int) -> Path:
    topics, run = bench.inputs.data / GIVEN_QUERIES["questions"], bench.inputs.work / "run.txt"
    options = ["--output", str(run), "--threads", str(threads)]
    run_to_end([COMMAND, "run", str(ours.index), str(topics), *options], ours.log)
    return run


def search_command(bench: Bench, peers: Peers) -> Iterator[Line]:
    queries = bench.inputs.queries("questions")[:1]
    ours = bench.ours("passages", full=True)
    theirs = built({name: bench.engine(name, "passages", queries) for name in peers})

    def start_and_search(engine: Engine) -> None:
        with start_searcher(engine.search_command(), engine.log) as searcher:
            searcher.time(Batch(1, 10, 1, engine.algorithms(1)[0]))

    own = partial(run_to_end, [COMMAND, "search", str(ours.index), *queries], ours.log)
    seconds = {name: best_seconds(partial(start_and_search, it)) for name, it in theirs.items()}
    yield Line("`ir-lm search`, a whole process", "s", best_seconds(own), seconds)


def compiling(bench: Bench, peers: Peers) -> Iterator[Line]:
    with TemporaryDirectory() as folder:
        index, corpus = f"{folder}/index", str(bench.inputs.corpus("cranfield"))
        program = ["env", f"NUMBA_CACHE_DIR={folder}/cache", COMMAND]
        steps = [["index", corpus, "--index", index, "--overwrite"], ["search", index, "wing lift"]]
        cold, warm = (
            sum(run_to_end([*program, *step], Path(folder, "log.txt")).seconds for step in steps)
            for _ in range(2)
        )
    yield Line("The first `index` and `search`, which compile", "s", cold, {"ir-lm, again": warm})


def http(bench: Bench, peers: Peers) -> Iterator[Line]:
    paths = cycle(serving.search_paths(bench.inputs.queries("questions"), 10, "auto"))
    with serving.serving(bench.ours("passages", full=True).index) as (_, port):
        asyncio.run(serving.load(port, paths, CONNECTIONS, SETTLING_SECONDS))
        tally = asyncio.run(serving.load(port, paths, CONNECTIONS, LOAD_SECONDS))
    if tally.errors:
        raise SystemExit(f"The server gave {tally.errors} errors.")
    workload = f"HTTP with snippets, {CONNECTIONS} connections, k = 10"
    yield Line(workload, "queries/s", len(tally.latencies) / LOAD_SECONDS)


def readers(bench: Bench, peers: Peers) -> Iterator[Line]:
    from pyarrow import csv, json, parquet

    tabs = csv.ParseOptions(delimiter="\t", quote_char=False)
    arrow: dict[str, Callable[[Any], object]] = {
        "csv": csv.read_csv,
        "tsv": partial(csv.read_csv, parse_options=tabs),
        "jsonl": json.read_json,
        "parquet": parquet.read_table,
    }
    pairs = reading.first_pairs(bench.inputs.corpus("passages"), READ_DOCUMENTS)
    with TemporaryDirectory() as folder:
        for name, source in reading.inputs(pairs, Path(folder)):
            own = len(pairs) / best_seconds(partial(reading.read, source))
            theirs = {
                peer: len(pairs) / best_seconds(partial(arrow[name], source))
                for peer in peers
                if name in arrow
            }
            yield Line(f"Reading {name}", "documents/s", own, theirs)


def evaluate(bench: Bench, peers: Peers) -> Iterator[Line]:
    """On the questions' run, with every thousandth result judged relevant."""
    run, qrels = _write_run(bench, bench.ours("passages"), 2), bench.inputs.work / "qrels.txt"
    lines = run.read_bytes().splitlines()
    judged = map(bytes.split, lines[::1000])
    qrels.write_bytes(b"".join(b"%s 0 %s 1\n" % (fields[0], fields[2]) for fields in judged))
    commands = evaluating.commands(str(qrels), str(run))
    seconds = {name: evaluating.seconds(commands[name], rounds=1) for name in (OURS, *peers)}
    yield Line(
        f"`ir-lm evaluate`, {len(lines) / 1e6:.0f} million lines", "s", seconds.pop(OURS), seconds
    )


def adding(bench: Bench, peers: Peers) -> Iterator[Line]:
    pairs = reading.first_pairs(bench.inputs.corpus("passages"), ADDED_DOCUMENTS)
    source, commits = bench.ours("passages", full=True).index, count()
    with TemporaryDirectory(dir=bench.inputs.work) as folder:
        # Links make a quick copy, as an index never writes to a file that it has committed.
        index = Index.open(shutil.copytree(source, f"{folder}/index", copy_function=os.link))

        def add_and_search() -> None:
            commit = next(commits)
            index.add({f"added-{commit}-{name}": text for name, text in pairs})
            index.search("the first query after a commit")

        seconds = best_seconds(add_and_search)
    yield Line(f"Adding {len(pairs)} documents to the passages, and the next search", "s", seconds)


def tenfold_indexing(bench: Bench, peers: Peers) -> Iterator[Line]:
    """Leaves the index that the `tenfold` row searches."""
    engines = ready({it: bench.engine(OURS, it, (), full=True) for it in ("passages", "tenfold")})
    once, tenfold = (it.cost for it in measure.time_indexing([*engines.values()], 1).values())
    title = "Indexing ten times the passages, in full"
    yield Line(title, "s", tenfold.seconds, {"ir-lm, the passages × 10": 10 * once.seconds})
    peak = {"ir-lm, the passages": once.peak_private_bytes / MEGABYTE}
    yield Line(f"{title}: peak private memory", "MB", tenfold.peak_private_bytes / MEGABYTE, peak)
