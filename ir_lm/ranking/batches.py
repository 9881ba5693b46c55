"""Running many named queries through a prepared search, on several threads and with progress."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Int64Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.judgements.ranked_lists import RankedIds
from ir_lm.jit.workers import Workers
from ir_lm.options import option
from ir_lm.ranking.prepared import PreparedSearch
from ir_lm.ranking.query.queries import Query, check_k, naming_query
from ir_lm.ranking.results.hits import Hits
from ir_lm.storage.addresses import NO_ADDRESS

# A larger batch saves calls. It costs memory, and makes progress and interruption coarser.
_PLAIN_AT_ONCE = 512
_STAGED_AT_ONCE = 16
_RESULTS_AT_ONCE = 2**16
_BATCHES_PER_THREAD = 16
"""With many batches each, threads finish at about the same time."""


def search_each(
    prepared: PreparedSearch,
    queries: Mapping[str, Query],
    k: int,
    threads: int | None,
    exclude_own_id: bool,
) -> Iterator[tuple[str, Hits]]:
    """Results in the order of the queries, a few batches being worked on at a time."""
    prepared.check_batch(queries.items())
    k = check_k(k)
    names = list(queries)
    texts = list(queries.values())
    skipped = own_addresses(prepared, names) if exclude_own_id else np.full(len(names), NO_ADDRESS)
    vectors = prepared.given_vectors(names)

    def search_batch(batch: slice) -> list[Hits]:
        if not vectors:
            with suppress(InputError):
                return prepared.search(texts[batch], k, skipped[batch])
        # One by one, to give each query its own vector, or to say which is at fault.
        return [search_alone(number) for number in range(len(names))[batch]]

    def search_alone(number: int) -> Hits:
        search = prepared.with_vector(vectors.get(names[number]))
        with naming_query(names[number]):
            own = skipped[number : number + 1]
            return search.search([texts[number]], k, own, is_batch=True)[0]

    with Workers(threads) as workers, progress.task("Searching", len(names)) as advance:
        size = _batch_size(prepared, len(names), k, workers.threads)
        batches = [slice(start, start + size) for start in range(0, len(names), size)]
        for batch, results in zip(batches, workers.map(search_batch, batches), strict=True):
            yield from zip(names[batch], results, strict=True)
            advance(len(results))


def rerank_each(
    prepared: PreparedSearch,
    queries: Mapping[str, Query],
    run: Mapping[str, RankedIds],
    depth: int | None,
) -> Iterator[tuple[str, Hits]]:
    """Each ranking of a run, cut to `depth` and reranked."""
    missing = [name for name in run if name not in queries]
    if missing:
        raise InputError(
            f"{len(missing):,} of the run's queries are not among the topics; "
            f"the first is {missing[0]!r}"
        )
    prepared.check_batch((name, queries[name]) for name in run)
    if depth is not None:
        depth = check_k(depth)
    vectors = prepared.given_vectors(queries)
    with progress.task("Reranking", len(run)) as advance:
        for name, ranking in run.items():
            search = prepared.with_vector(vectors.get(name))
            yield name, search.rerank(queries[name], ranking.ids[:depth])
            advance(1)


def own_addresses(prepared: PreparedSearch, names: Sequence[str]) -> Int64Array:
    """For each query's id, the address of the document that has it too, or `NO_ADDRESS`."""
    if prepared.snapshot.has_passages and not prepared.by_document:
        raise ParameterError(
            f"on an index of passages, {option('exclude_own_id', True)} needs"
            f" {option('by_document', True)}"
        )
    return prepared.snapshot.find_documents(names)


def _batch_size(prepared: PreparedSearch, queries: int, k: int, threads: int) -> int:
    batches = 1 if threads == 1 else _BATCHES_PER_THREAD * threads
    most = _STAGED_AT_ONCE if prepared.stages else min(_PLAIN_AT_ONCE, _RESULTS_AT_ONCE // k)
    return max(min(most, queries // batches), 1)
