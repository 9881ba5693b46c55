"""What the harness needs from an engine."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar

from benchmarks.workload import Batch, Workload

Search = Callable[[list[str], Batch], Iterable[Sequence[str]]]
"""From the text of queries to each one's ranked ids."""


class Engine(ABC):
    name: ClassVar[str]
    models: ClassVar[tuple[str, ...]] = ()
    """The models it has besides BM25."""
    features: ClassVar[tuple[str, ...]] = ()
    """What it can be timed with, of the features in `reason_to_skip`."""
    document_cap: ClassVar[int | None] = None
    query_cap: ClassVar[int | None] = None
    warm_up_seconds: ClassVar[float] = 0

    def __init__(self, workload: Workload, folder: Path) -> None:
        self.workload = workload
        self.folder = folder
        self.index = folder / "index"
        self.log = folder / "log.txt"

    @property
    def model(self) -> str:
        return self.workload.model if self.workload.model in self.models else "bm25"

    @property
    def parameters(self) -> dict[str, float]:
        return self.workload.parameters_of(self.model)

    def index_settings(self) -> tuple[object, ...]:
        """Workloads that agree on these share an index."""
        workload = self.workload
        contents = (workload.full, workload.filter and workload.filter.key)
        return (workload.corpus_identity(), workload.language, workload.stopwords, contents)

    def reason_to_skip(self) -> str | None:
        needed = {
            "positions": self.workload.full,
            "phrases": self.workload.phrases,
            "filters": self.workload.filter is not None,
            "other languages": self.workload.language != "en",
            "Chinese": self.workload.language == "zh",
        }
        for feature, is_needed in needed.items():
            if is_needed and feature not in self.features:
                return f"not set up for {feature}"
        return self.missing_software()

    def algorithms(self, threads: int) -> tuple[str, ...]:
        """Ways to get the same ranking. The harness tries each and times the fastest."""
        return ("default",)

    def prepare(self) -> None:  # noqa: B027
        """Untimed work that is done once for a machine, such as compiling."""

    def rehearse_build(self) -> None:  # noqa: B027
        """Untimed work before a timed build, so that it finds its code compiled."""

    def fingerprint(self) -> str:
        """A kept index is rebuilt when this changes."""
        return ""

    def size(self) -> int:
        return sum(file.stat().st_size for file in self.index.rglob("*") if file.is_file())

    @abstractmethod
    def missing_software(self) -> str | None: ...

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def build_command(self) -> list[str]:
        """A process that makes `self.index` from the corpus."""

    @abstractmethod
    def search_command(self) -> list[str]:
        """A process that answers batches as `benchmarks.worker` describes."""


class PythonEngine(Engine):
    """An engine whose `build` and `open` are called by `benchmarks.worker`."""

    distribution: ClassVar[str]

    def missing_software(self) -> str | None:
        if any(metadata.distributions(name=self.distribution)):
            return None
        return f'{self.distribution} is not installed (pip install ".[bench]")'

    def version(self) -> str:
        return metadata.version(self.distribution)

    def build_command(self) -> list[str]:
        return self._worker_command("build")

    def search_command(self) -> list[str]:
        return self._worker_command("search")

    def _worker_command(self, action: str) -> list[str]:
        worker = [sys.executable, "-m", "benchmarks.worker"]
        return [*worker, self.name, action, str(self.folder), self.workload.as_json()]

    def build(self) -> None:
        """Make `self.index`. An engine with a `build_command` of its own needs none."""
        raise NotImplementedError

    @abstractmethod
    def open(self) -> Search: ...


def one_by_one(search_one: Callable[[str, int], Sequence[str]]) -> Search:
    """A batch search for a library that has no batch call."""

    def search(queries: list[str], batch: Batch) -> Iterable[Sequence[str]]:
        if batch.threads == 1:
            return [search_one(query, batch.k) for query in queries]
        with ThreadPoolExecutor(batch.threads) as pool:
            return pool.map(lambda query: search_one(query, batch.k), queries)

    return search


def as_retriever(make: Callable[[Batch], Any]) -> Search:
    """A batch search through a PyTerrier retriever, from a data frame to a data frame."""
    import pandas as pd

    retriever = cache(make)

    def search(queries: list[str], batch: Batch) -> Iterable[Sequence[str]]:
        topics = pd.DataFrame({"qid": list(map(str, range(len(queries)))), "query": queries})
        return [retriever(batch)(topics)["docno"]]

    return search


def singly(search: Search) -> Search:
    """A batch search, called once for each query."""
    return lambda queries, batch: [ids for query in queries for ids in search([query], batch)]
