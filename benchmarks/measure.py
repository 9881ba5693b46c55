"""The method: kept indexes, each engine's fastest algorithm, and interleaved rounds."""

import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.engines import OURS, engine_class
from benchmarks.engines.base import Engine
from benchmarks.processes import Cost, Searcher, Timing, run_to_end, start_searcher
from benchmarks.workload import Batch, Workload, digest

TRIAL_QUERIES = 200
TRIAL_ROUNDS = 3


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


def set_up(name: str, workload: Workload, work: Path) -> Engine:
    """The engine, in a folder of `work` that is its own for these index settings."""
    adapter = engine_class(name)
    if adapter.document_cap:
        workload = workload.capped(adapter.document_cap, work)
    settings = adapter(workload, work).index_settings()
    return adapter(workload, work / f"{name}-{digest(settings)}")


def build(engine: Engine) -> Indexing:
    complete = engine.folder / "complete"
    complete.unlink(missing_ok=True)
    shutil.rmtree(engine.index, ignore_errors=True)
    cost = run_to_end(engine.build_command(), engine.log)
    complete.touch()
    note(f"{engine.name}: indexed in {cost.seconds:.1f} s")
    return Indexing(cost, engine.size())


def build_missing(engines: Sequence[Engine]) -> None:
    """Peers' indexes are reused. Ours is not, as the code that wrote it may have changed."""
    for engine in engines:
        if engine.name == OURS or not (engine.folder / "complete").exists():
            build(engine)


def time_indexing(engines: Sequence[Engine], rounds: int) -> dict[Engine, Indexing]:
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
    batch = replace(batch, algorithm=choice.read_text())
    _repeat_until_warm(engine, searcher, batch)
    return batch


def _repeat_until_warm(engine: Engine, searcher: Searcher, batch: Batch) -> None:
    spent = 0.0
    while spent <= engine.warm_up_seconds:
        spent += searcher.time(batch).seconds


def _fastest_algorithm(engine: Engine, searcher: Searcher, batch: Batch) -> str:
    algorithms = engine.algorithms(batch.threads)
    if len(algorithms) == 1:
        return algorithms[0]
    sample = replace(batch, queries=min(batch.queries, TRIAL_QUERIES))
    _repeat_until_warm(engine, searcher, replace(sample, algorithm=algorithms[0]))
    trials = [
        (searcher.time(replace(sample, algorithm=algorithm)), algorithm)
        for algorithm in algorithms * TRIAL_ROUNDS
    ]
    return min(trials)[1]
