"""The client's side of a search: it divides the segments, asks the workers, and merges."""

import copy
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np

from ir_lm import progress
from ir_lm.errors import InputError, ParameterError
from ir_lm.integrations.cluster import worker as answering
from ir_lm.integrations.cluster.results import merge
from ir_lm.integrations.cluster.shard import Known, WordFrequencies, trust
from ir_lm.integrations.cluster.tasks import run_all, worker_threads
from ir_lm.integrations.cluster.worker import Job, Question
from ir_lm.jit.workers import MAX_THREADS, Workers
from ir_lm.ranking.catalogue import RankingLike, as_pipeline
from ir_lm.ranking.operators.detection import check_plain
from ir_lm.ranking.query.queries import Query, analyse, id_list
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.scorer.function import NO_ADDRESS, ScoredDocuments
from ir_lm.ranking.searcher import Options, Searcher, check_k
from ir_lm.strings import Lookup, Strings

Result = TypeVar("Result")

# A task costs Dask some milliseconds, so a batch should take a worker many more.
_PLAIN_AT_ONCE, _STAGED_AT_ONCE = 2048, 64
_RESULTS_AT_ONCE = 2**20


class Search:
    def __init__(
        self, searcher: Searcher, model: RankingLike, k: int, exclude_own_id: bool, options: Options
    ) -> None:
        snapshot, self._exclude_own_id = searcher.snapshot, exclude_own_id
        if snapshot.folder.path is None:
            raise ParameterError("workers cannot reach an index in memory; build it with a path")
        options, self._searcher = options.copy(), searcher
        if (ids := options.get("ids")) is not None:
            options["ids"] = id_list(ids)
        # The search starts later, and must see the filter and the model as they are at this call.
        if isinstance(where := options.get("where"), Iterator):
            options["where"] = list(where)
        elif where:
            options["where"] = copy.deepcopy(where)
        pinned = as_pipeline(model, options.pop("preset", None)).pinned()
        pipeline = pinned.resolve(snapshot.statistics)
        self._job = Job(
            secrets.token_hex(16),
            snapshot.folder.path,
            snapshot.encoded_manifest,
            searcher.analyzer,
            pipeline,
            options,
            check_k(k),
        )

    def run(
        self, connect: Callable[[], Any], queries: Mapping[str, Query]
    ) -> Iterator[tuple[str, Hits]]:
        if self._job.options.get("operators") is None:
            check_plain(queries.items())
        job, snapshot, names = self._job, self._searcher.snapshot, list(queries)
        shards = _Shards(connect(), job, [segment.data.nbytes for segment in snapshot.segments])
        shards.ask(answering.open_shard)
        trust(snapshot)
        prepared = self._searcher.prepare(job.pipeline, **job.options)
        skipped = snapshot.find(names) if self._exclude_own_id else np.full(len(names), NO_ADDRESS)
        questions = [
            Question(name, queries[name], own, Known())
            for name, own in zip(names, skipped.tolist(), strict=True)
        ]
        is_plain = prepared.is_plain(queries.values())
        most = _PLAIN_AT_ONCE if is_plain else _STAGED_AT_ONCE
        most = min(most, _RESULTS_AT_ONCE // (job.k * shards.count), len(names) // shards.width)
        size = max(most, 1)
        batches = [questions[start : start + size] for start in range(0, len(names), size)]
        search = partial(self._plain if is_plain else self._staged, shards)
        with Workers(shards.width) as threads, progress.task("Searching", len(names)) as advance:
            for batch, found in zip(batches, threads.map(search, batches), strict=True):
                for (name, query, own, _), (ranked, ids) in zip(batch, found, strict=True):
                    yield name, Hits(prepared.loan, query, *ranked, ids, own)
                advance(len(batch))

    def _plain(
        self, shards: "_Shards", batch: list[Question]
    ) -> list[tuple[ScoredDocuments, bytes]]:
        """One round sums the words' frequencies, and the next searches with the sums."""
        queries, skipped = [it.query for it in batch], np.array([it.skipped for it in batch])
        words = self._words(batch)
        totals = np.sum(shards.ask(answering.count_words, words), axis=0)
        frequencies = WordFrequencies(Lookup.of(words), *totals)
        found = shards.ask(answering.search_plain, queries, skipped, frequencies)
        return list(merge(found, [self._job.k] * len(batch)))

    def _words(self, batch: list[Question]) -> Strings:
        try:
            analysed = analyse(self._job.analyzer, [question.query for question in batch])
            return Strings.of(list(set(chain.from_iterable(each.weights for each in analysed))))
        except InputError:
            for question in batch:
                with answering.naming(question.name):
                    Strings.of(analyse(self._job.analyzer, [question.query])[0].positions)
            raise

    def _staged(
        self, shards: "_Shards", batch: list[Question]
    ) -> list[tuple[ScoredDocuments, bytes]]:
        finished: dict[str, tuple[ScoredDocuments, bytes]] = {}
        while waiting := [question for question in batch if question.name not in finished]:
            needs, rankings = zip(*shards.ask(answering.answer, waiting), strict=True)
            merged = merge(rankings, [need.k for need in needs[0] if not need.frequencies])
            for question, parts in zip(waiting, zip(*needs, strict=True), strict=True):
                for pattern in parts[0].frequencies:
                    df, cf = map(sum, zip(*(it.frequencies[pattern] for it in parts), strict=True))
                    question.known.frequencies[pattern] = df, cf
                if parts[0].is_last:
                    finished[question.name] = next(merged)
                elif not parts[0].frequencies:
                    question.known.tops.append(next(merged)[0])
        for question in batch:
            question.known.tops.clear()
        return [finished[question.name] for question in batch]


class _Shards:
    """Runs of segments of about equal size, one for each worker. Spare workers share a run."""

    def __init__(self, client: Any, job: Job, sizes: Sequence[int]) -> None:
        threads = worker_threads(client)
        self._client, self._runs = client, _runs(sizes, len(threads))
        self.count = len(self._runs)
        self._homes = [list(threads)[at :: self.count] for at in range(self.count)]
        self.width = min(-(-sum(threads.values()) // self.count) + 1, MAX_THREADS)
        """How many batches keep the workers busy while the client merges one."""
        # As a task's result it is sent to each worker once, and made again if a worker dies.
        self._job = client.submit(partial(_itself, job), pure=False)

    def ask(self, task: Callable[..., Result], *arguments: Any) -> list[Result]:
        tasks = [partial(task, *arguments, own) for own in self._runs]
        return run_all(self._client, tasks, self._job, homes=self._homes)


def _itself(job: Job) -> Job:
    return job


def _runs(sizes: Sequence[int], workers: int) -> list[range]:
    if len(sizes) <= workers:
        return [range(at, at + 1) for at in range(len(sizes))] or [range(0)]
    middles = np.cumsum(sizes) - np.array(sizes) / 2
    cuts = middles.searchsorted(np.arange(1, workers) * sum(sizes) / workers)
    return [range(*edges) for edges in pairwise(sorted({0, *cuts.tolist(), len(sizes)}))]
