"""The cluster that users hold. It hands building and searching to the modules beside it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, Self, Unpack

from distributed import Client

from ir_lm.formats.io.sources import PathLike
from ir_lm.index import Index
from ir_lm.integrations.cluster.build import build_in_shards
from ir_lm.integrations.cluster.search import Search
from ir_lm.integrations.cluster.tasks import LOCAL, check_installation, connected
from ir_lm.ranking.query.queries import Query, query_mapping
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.results.runs import Run
from ir_lm.ranking.searcher import Options
from ir_lm.ranking.spelling import RankingLike
from ir_lm.storage.build_options import BuildKeywords, BuildOptions
from ir_lm.storage.reader.index_encoder import IndexEncoder


class Cluster:
    """The workers of a Dask cluster, which build and search an index on storage that they share.

    Nothing is started or reached until it is needed, so mistakes in the arguments are found first.
    Use it in a `with` block, or call `close`.

    Parameters
    ----------
    scheduler
        A scheduler's address, a `distributed.Client`, or "local". The last starts processes on this
        machine, which listen on loopback and obey only this cluster's own client.
    workers
        How many processes "local" starts. By default there is one for each processor.
    """

    def __init__(self, scheduler: object = LOCAL, *, workers: int | None = None) -> None:
        self._scheduler = scheduler
        self._workers = workers
        self._stack = ExitStack()
        self._client: Client | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect, and stop a local cluster's processes. A client that was given stays open."""
        self._client = None
        self._stack.close()

    def client(self) -> Client:
        """Connect if need be, and check that every process has this version of ir-lm.

        Returns
        -------
        distributed.Client
            Dask's own client.
        """
        if self._client is None:
            client = self._stack.enter_context(connected(self._scheduler, self._workers))
            check_installation(client)
            self._client = client
        return self._client

    def build(
        self,
        documents: object,
        path: PathLike,
        *,
        shards: int | None = None,
        **options: Unpack[BuildKeywords],
    ) -> Index:
        """Build an index of files, which the workers read.

        Parameters
        ----------
        documents
            One path or several, the result of `read_documents`, or a data set's documents.
        path
            The index's folder, which every machine must see at this path.
        shards
            Into how many parts the work is divided. By default, one for each thread of the workers.
        **options
            The options of `Index.build`. Here `memory` and `threads` are those of each task, and
            `threads` is 1 by default.

        Returns
        -------
        Index
            An ordinary index, with a segment or more for each shard.
        """
        chosen = BuildOptions.of(options, BuildKeywords)
        snapshot = build_in_shards(self.client, documents, path, shards, chosen)
        return Index(snapshot, chosen.tokenizer, IndexEncoder(chosen.encoder))

    def search_many(
        self,
        index: Index,
        queries: Mapping[str, Query] | Iterable[Any],
        model: RankingLike = None,
        k: int = 1000,
        *,
        exclude_own_id: bool = False,
        **options: Unpack[Options],
    ) -> Run:
        """Search for many queries, with each worker scanning some of the segments.

        Parameters
        ----------
        index
            An index on the shared storage.
        queries, model, k, exclude_own_id, **options
            As for `Index.search_many`.

        Returns
        -------
        Run
            The same run as `index.search_many` gives, to the last bit.
        """
        found = self.search_each(index, queries, model, k, exclude_own_id=exclude_own_id, **options)
        return Run(found, index.resolve(model, preset=options.get("preset")))

    def search_each(
        self,
        index: Index,
        queries: Mapping[str, Query] | Iterable[Any],
        model: RankingLike = None,
        k: int = 1000,
        *,
        exclude_own_id: bool = False,
        **options: Unpack[Options],
    ) -> Iterator[tuple[str, Hits]]:
        """Search as `search_many` does, without holding all the results at once.

        Parameters
        ----------
        index, queries, model, k, exclude_own_id, **options
            As for `search_many`.

        Returns
        -------
        Iterator[tuple[str, Hits]]
            Each query's id and hits as they arrive, in the order of the queries.
        """
        search = Search(index.searcher, model, k, exclude_own_id, options)
        return search.run(self.client, query_mapping(queries))
