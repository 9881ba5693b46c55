"""The two kinds of row in which engines meet on the same work: searching and indexing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchmarks import measure
from benchmarks.engines import OURS
from benchmarks.engines.base import Engine
from benchmarks.inputs import Inputs
from benchmarks.results import Line
from benchmarks.tables import MEGABYTE
from benchmarks.workload import Batch, Workload, write_queries


@dataclass(frozen=True)
class Bench:
    inputs: Inputs
    rounds: int

    def workload(self, corpus: str, queries: Sequence[str] = (), **settings: Any) -> Workload:
        query_file = write_queries(list(queries), self.inputs.work)
        return Workload(str(self.inputs.corpus(corpus)), query_file, **settings)

    def engine(self, name: str, corpus: str, queries: Sequence[str], **settings: Any) -> Engine:
        """`name` is ENGINE or ENGINE:MODEL. Without a model it is BM25, most peers' fastest."""
        name, _, model = name.partition(":")
        workload = self.workload(corpus, queries, model=model or "bm25", **settings)
        return measure.set_up(name, workload, self.inputs.work)

    def ours(self, corpus: str, queries: Sequence[str] = (), **settings: Any) -> Engine:
        """With its index built."""
        engine = self.engine(f"{OURS}:dirichlet", corpus, queries, **settings)
        built({OURS: engine})
        return engine


def ready(engines: dict[str, Engine]) -> dict[str, Engine]:
    return {name: engine for name, engine in engines.items() if measure.make_ready(engine)}


def built(engines: dict[str, Engine]) -> dict[str, Engine]:
    engines = ready(engines)
    measure.build_missing(list(engines.values()))
    return engines


@dataclass(frozen=True, kw_only=True)
class Row:
    peers: tuple[str, ...] = ()

    def prepare(self, bench: Bench, peers: Sequence[str]) -> None:
        """Make the inputs and indexes that `time` would otherwise make first."""

    def time(self, bench: Bench, peers: Sequence[str]) -> Iterator[Line]:
        raise NotImplementedError


@dataclass(frozen=True)
class Task(Row):
    timing: Callable[[Bench, Sequence[str]], Iterator[Line]]

    def time(self, bench: Bench, peers: Sequence[str]) -> Iterator[Line]:
        return self.timing(bench, peers)


@dataclass(frozen=True)
class Searching(Row):
    title: str
    """Its {} is filled with each of `models`."""
    corpus: str = "passages"
    queries: str = "questions"
    count: int = 200
    """How many queries a round has."""
    models: tuple[str, ...] = ("dirichlet",)
    depths: tuple[int, ...] = (10, 1000)
    threads: int = 1
    engine: str = OURS
    settings: dict[str, Any] = field(default_factory=dict)
    """Of the `Workload`."""
    our_settings: dict[str, Any] = field(default_factory=dict)

    def prepare(self, bench: Bench, peers: Sequence[str]) -> None:
        ours, theirs = self._engines(bench, peers)
        # Some peers merge or compress when an index is first opened. Algorithms are chosen too.
        measure.time_searching([*ours.values(), *theirs.values()], self._batches, rounds=0)

    def time(self, bench: Bench, peers: Sequence[str]) -> Iterator[Line]:
        ours, theirs = self._engines(bench, peers)
        engines = [*ours.values(), *theirs.values()]
        timed = measure.time_searching(engines, self._batches, bench.rounds)
        for k, results in zip(self.depths, timed, strict=True):
            for name, engine in (ours | theirs).items():
                measure.note(f"k = {k}, {name}: {results[engine]}")
        for model, own in ours.items():
            for k, results in zip(self.depths, timed, strict=True):
                speeds = {name: results[it].queries_per_second for name, it in theirs.items()}
                workload = f"{self.title.format(model)}, k = {k}"
                yield Line(workload, "queries/s", results[own].queries_per_second, speeds)

    @property
    def _batches(self) -> list[Batch]:
        return [Batch(self.count, k, self.threads) for k in self.depths]

    def _engines(
        self, bench: Bench, peers: Sequence[str]
    ) -> tuple[dict[str, Engine], dict[str, Engine]]:
        texts = bench.inputs.queries(self.queries)
        settings = self.settings | self.our_settings
        ours = {
            model: bench.engine(f"{self.engine}:{model}", self.corpus, texts, **settings)
            for model in self.models
        }
        theirs = {name: bench.engine(name, self.corpus, texts, **self.settings) for name in peers}
        return built(ours), built(theirs)


@dataclass(frozen=True)
class Indexing(Row):
    title: str
    corpus: str = "passages"
    rounds: int = 1
    settings: dict[str, Any] = field(default_factory=dict)

    def prepare(self, bench: Bench, peers: Sequence[str]) -> None:
        bench.inputs.corpus(self.corpus)

    def time(self, bench: Bench, peers: Sequence[str]) -> Iterator[Line]:
        workload = bench.workload(self.corpus, **self.settings)
        apart = bench.inputs.work / "indexing"  # The searching rows' merged indexes are spared.
        engines = ready({name: measure.set_up(name, workload, apart) for name in (OURS, *peers)})
        timed = measure.time_indexing(list(engines.values()), self.rounds)
        for engine, result in timed.items():
            size, peak = result.size / MEGABYTE, result.cost.peak_private_bytes / MEGABYTE
            measure.note(f"{engine.name}: {size:,.0f} MB on disk, {peak:,.0f} MB of private memory")
        seconds = {name: timed[engine].cost.seconds for name, engine in engines.items()}
        yield Line(self.title, "s", seconds.pop(OURS), seconds)
