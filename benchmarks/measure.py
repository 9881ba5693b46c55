"""The method: kept indexes, each engine's fastest algorithm, and rounds of unseen queries."""

import math
import shutil
import sys
import timeit
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from statistics import median_high

from benchmarks.engines import engine_class
from benchmarks.engines.base import Engine
from benchmarks.processes import Cost, Searcher, Timing, run_to_end, start_searcher
from benchmarks.workload import Batch, Workload, digest

ROUNDS = 5
TRIAL_SHARE = 0.1
TRIAL_QUERIES = 100
"""The first queries, up to this share and number, warm engines up and try their algorithms."""
TRIAL_ROUNDS = 3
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
    """For each batch, each engine's median round. All must have the same queries.

    Engines take turns, so noise hits them alike. With no rounds, they are only made ready.
    """
    with ExitStack() as stack:
        searchers = {
            engine: stack.enter_context(start_searcher(engine.search_command(), engine.log))
            for engine in engines
        }
        for engine, searcher in searchers.items():  # No trial may run while another starts up.
            searcher.time(Batch(1, 1, 1, engine.algorithms(1)[0]))
        contest = _Contest(searchers, len(engines[0].workload.query_texts()))
        return [contest.median_rounds(batch, rounds) for batch in batches]


class _Contest:
    """Engines with their indexes open, none of which is timed on a query that it has seen."""

    def __init__(self, searchers: dict[Engine, Searcher], queries: int) -> None:
        self._searchers = searchers
        self._queries = queries
        self._trial_queries = min(math.ceil(queries * TRIAL_SHARE), TRIAL_QUERIES)
        self._first_unseen = self._trial_queries

    def median_rounds(self, batch: Batch, rounds: int) -> dict[Engine, Searching]:
        note(f"searching at k = {batch.k} on {batch.threads} thread(s)")
        size = min(batch.queries, self._queries - self._trial_queries)
        batch = replace(batch, queries=size)
        tuned = {engine: self._tuned(engine, batch) for engine in self._searchers}
        timings: dict[Engine, list[Timing]] = {}
        for engine, own in tuned.items() if rounds else ():
            self._compile(engine, own, engine.warm_up_seconds)
        for round_ in range(rounds):
            has_run_out = self._first_unseen + size > self._queries
            if has_run_out:
                self._forget_queries()
            if has_run_out or round_ == 0:
                for engine, own in tuned.items():
                    self._searchers[engine].time(self._trial(own, own.algorithm))
            for engine, own in tuned.items():
                unseen = replace(own, first=self._first_unseen)
                timings.setdefault(engine, []).append(self._searchers[engine].time(unseen))
            self._first_unseen += size
        return {it: Searching(tuned[it], median_high(own)) for it, own in timings.items()}

    def _compile(self, engine: Engine, batch: Batch, seconds: float) -> None:
        """Let an engine that compiles as it runs meet queries of every kind. It remembers none."""
        firsts = cycle(range(0, self._queries - batch.queries + 1, batch.queries))
        spent = 0.0
        while spent < seconds:
            spent += self._searchers[engine].time(replace(batch, first=next(firsts))).seconds

    def _forget_queries(self) -> None:
        for searcher in self._searchers.values():
            searcher.reopen()
        self._first_unseen = self._trial_queries

    def _trial(self, batch: Batch, algorithm: str) -> Batch:
        return replace(batch, queries=self._trial_queries, algorithm=algorithm)

    def _tuned(self, engine: Engine, batch: Batch) -> Batch:
        """The batch as this engine runs it fastest. The algorithm is kept with the index."""
        batch = replace(batch, queries=min(batch.queries, engine.query_cap or batch.queries))
        # How the queries reach an engine changes only which algorithms it has.
        work = (replace(engine.workload, interface="batch"), engine.algorithms(batch.threads))
        choice = engine.folder / f"algorithm-{digest((work, batch.k))}"
        if not choice.exists():
            choice.write_text(self._fastest_algorithm(engine, batch))
        return replace(batch, algorithm=choice.read_text())

    def _fastest_algorithm(self, engine: Engine, batch: Batch) -> str:
        best = dict.fromkeys(engine.algorithms(batch.threads), math.inf)
        for algorithm in best:
            trial = replace(batch, algorithm=algorithm)
            self._compile(engine, trial, engine.warm_up_seconds / len(best))
        for round_ in range(TRIAL_ROUNDS):
            if len(best) == 1:
                break
            for algorithm, seconds in best.items():
                timing = self._searchers[engine].time(self._trial(batch, algorithm))
                best[algorithm] = min(seconds, timing.seconds)
            if round_:  # The first round may have met cold pages.
                limit = HOPELESS * min(best.values())
                best = {name: seconds for name, seconds in best.items() if seconds <= limit}
        return min(best, key=best.__getitem__)
