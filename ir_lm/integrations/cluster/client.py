"""The cluster that users hold. It delegates."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self, Unpack

from ir_lm.analysis import Analyzer, Tokenizer
from ir_lm.analysis.languages import StopwordChoice
from ir_lm.formats.io.sources import PathLike
from ir_lm.index import Index
from ir_lm.integrations.cluster import build, tasks
from ir_lm.integrations.cluster import search as searching
from ir_lm.ranking.catalogue import RankingLike
from ir_lm.ranking.query.queries import query_mapping
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.results.runs import Run
from ir_lm.ranking.searcher import Options
from ir_lm.storage.writer.builder import WriteOptions
from ir_lm.storage.writer.duplicates import Policy


class Cluster:
    """Takes a scheduler's address, a `distributed.Client`, or "local".

    "local" starts `workers` processes on loopback, by default one for each processor, which
    obey only this cluster's own client. Nothing is started or reached until it is needed, so
    mistakes in the arguments are found first.
    """

    def __init__(self, scheduler: Any = tasks.LOCAL, *, workers: int | None = None) -> None:
        self._scheduler, self._workers = scheduler, workers
        self._stack, self._client = ExitStack(), None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client = None
        self._stack.close()

    def client(self) -> Any:
        """The `distributed.Client`."""
        if self._client is None:
            client = self._stack.enter_context(tasks.connected(self._scheduler, self._workers))
            tasks.check_installation(client)
            self._client = client
        return self._client

    def build(
        self,
        documents: Any,
        path: PathLike,
        *,
        shards: int | None = None,
        language: str | None = None,
        stopwords: StopwordChoice = None,
        stemmer: str | None = None,
        tokenizer: Tokenizer | None = None,
        minimal: bool = False,
        overwrite: bool = False,
        duplicates: Policy = "error",
        memory: int | str = "1GB",
        threads: int | None = None,
    ) -> Index:
        """As `Index.build`, of files that the workers read; by default a shard for each thread.

        `memory` and `threads` (by default 1) are those of each task.
        """
        analyzer = Analyzer.create(language, stopwords, stemmer, tokenizer)
        options = WriteOptions(memory, 1 if threads is None else threads, duplicates)
        plan = build.Plan(analyzer, options, minimal)
        return Index(build.build(self.client, documents, path, plan, shards, overwrite), tokenizer)

    def search_many(
        self,
        index: Index,
        queries: Any,
        model: RankingLike = None,
        k: int = 1000,
        *,
        exclude_own_id: bool = False,
        **options: Unpack[Options],
    ) -> Run:
        """The same run as `index.search_many` gives."""
        found = self.search_each(index, queries, model, k, exclude_own_id=exclude_own_id, **options)
        return Run(found, index.resolve(model, preset=options.get("preset")))

    def search_each(
        self,
        index: Index,
        queries: Any,
        model: RankingLike = None,
        k: int = 1000,
        *,
        exclude_own_id: bool = False,
        **options: Unpack[Options],
    ) -> Iterator[tuple[str, Hits]]:
        """Each query's id and hits as they arrive, in order."""
        search = searching.Search(index.searcher, model, k, exclude_own_id, options)
        return search.run(self.client, query_mapping(queries))
