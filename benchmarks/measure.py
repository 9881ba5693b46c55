"""The method: kept indexes, each engine's fastest algorithm, and interleaved rounds."""

import math
import shutil
import sys
import timeit
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.engines import engine_class
from benchmarks.engines.base import Engine
from benchmarks.processes import Cost, Searcher, Timing, run_to_end, start_searcher
from benchmarks.workload import Batch, Workload, digest

TRIAL_QUERIES = 200
TRIAL_ROUNDS = 3
TRIAL_SHARE = 0.1
HOPELESS = 1.5
"""An algorithm that takes this many times the best one's time leaves the trial."""


@dataclass(frozen=True)
class Indexing:
    cost: Cost
    size: int


@dataclass(frozen=True)
class Searching:
    batch: Batch
    timing: Timing

    @property
    def queries_per_second(self) -> float:
        return self.batch.queries / self.timing.seconds


def note(message: str) -> None:
    print(message, file=sys.stderr)


def best_seconds(work: Callable[[], object], rounds: int = 3) -> float:
    return min(timeit.repeat(work, "import gc; gc.enable()", number=1, repeat=rounds))


def set_up(name: str, workload: Workload, work: Path) -> Engine:
    """The engine, in a folder of `work` that is its own for these index settings."""
    adapter = engine_class(name)
    if adapter.document_cap:
        workload = workload.capped(adapter.document_cap, work)
    settings = adapter(workload, work).index_settings()
    return adapter(workload, work / f"{name}-{digest(settings)}")


def make_ready(engine: Engine) -> bool:
    """False, with a note, if it cannot run its workload here."""
    if reason := engine.reason_to_skip():
        note(f"Skipped {engine.name}: {reason}.")
        return False
    engine.folder.mkdir(parents=True, exist_ok=True)
    engine.prepare()
    return True


def build(engine: Engine) -> Indexing:
    complete = engine.folder / "complete"
    complete.unlink(missing_ok=True)
    shutil.rmtree(engine.index, ignore_errors=True)
    cost = run_to_end(engine.build_command(), engine.log)
    complete.write_text(engine.fingerprint())
    note(f"{engine.name}: indexed in {cost.seconds:.1f} s")
    return Indexing(cost, engine.size())


def build_missing(engines: Sequence[Engine]) -> None:
    for engine in engines:
        complete = engine.folder / "complete"
        if not complete.exists() or complete.read_text() != engine.fingerprint():
            build(engine)


def time_indexing(engines: Sequence[Engine], rounds: int) -> dict[Engine, Indexing]:
    for engine in engines:
        (engine.folder / "complete").unlink(missing_ok=True)
        engine.rehearse_build()
    builds = [{engine: build(engine) for engine in engines} for _ in range(rounds)]
    return {
        engine: min((round_[engine] for round_ in builds), key=lambda built: built.cost.seconds)
        for engine in engines
    }


def time_searching(
    engines: Sequence[Engine], batches: Sequence[Batch], rounds: int
) -> list[dict[Engine, Searching]]:
    """For each batch, each engine's best round. Engines take turns, so noise hits them alike."""
    with ExitStack() as stack:
        searchers = {
            engine: stack.enter_context(start_searcher(engine.search_command(), engine.log))
            for engine in engines
        }
        for engine, searcher in searchers.items():  # No trial may run while another starts up.
            searcher.time(Batch(1, 1, 1, engine.algorithms(1)[0]))
        for engine, searcher in searchers.items():
            _warm_up(engine, searcher, batches)
        return [_best_rounds(searchers, batch, rounds) for batch in batches]


def _best_rounds(
    searchers: dict[Engine, Searcher], batch: Batch, rounds: int
) -> dict[Engine, Searching]:
    note(f"searching at k = {batch.k} on {batch.threads} thread(s)")
    tuned = {engine: _tune(engine, searcher, batch) for engine, searcher in searchers.items()}
    timings = [
        {engine: searcher.time(tuned[engine]) for engine, searcher in searchers.items()}
        for _ in range(rounds)
    ]
    return {
        engine: Searching(tuned[engine], min(round_[engine] for round_ in timings))
        for engine in searchers
    }


def _tune(engine: Engine, searcher: Searcher, batch: Batch) -> Batch:
    """The batch as this engine runs it fastest. The choice of algorithm is kept with the index."""
    batch = replace(batch, queries=min(batch.queries, engine.query_cap or batch.queries))
    choice = engine.folder / f"algorithm-{digest((engine.workload, batch))}"
    if not choice.exists():
        choice.write_text(_fastest_algorithm(engine, searcher, batch))
    return replace(batch, algorithm=choice.read_text())


def _warm_up(engine: Engine, searcher: Searcher, batches: Sequence[Batch]) -> None:
    samples = [_sample(batch, engine.algorithms(batch.threads)[0]) for batch in batches]
    spent = 0.0
    while samples and spent < engine.warm_up_seconds:
        spent += sum(searcher.time(sample).seconds for sample in samples)


def _sample(batch: Batch, algorithm: str) -> Batch:
    queries = min(math.ceil(batch.queries * TRIAL_SHARE), TRIAL_QUERIES)
    return replace(batch, queries=queries, algorithm=algorithm)


def _fastest_algorithm(engine: Engine, searcher: Searcher, batch: Batch) -> str:
    best = dict.fromkeys(engine.algorithms(batch.threads), math.inf)
    for round_ in range(TRIAL_ROUNDS):
        if len(best) == 1:
            break
        for algorithm, seconds in best.items():
            best[algorithm] = min(seconds, searcher.time(_sample(batch, algorithm)).seconds)
        if round_:  # The first round may have met cold pages.
            best = {name: it for name, it in best.items() if it <= HOPELESS * min(best.values())}
    return min(best, key=best.__getitem__)
