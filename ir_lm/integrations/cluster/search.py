"""The client's side of a search: it divides the segments, asks the workers, and merges."""

import copy
import math
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ir_lm import progress
from ir_lm.errors import ClusterError, InputError, ParameterError
from ir_lm.integrations.cluster import worker
from ir_lm.integrations.cluster.results import MergedRanking, merge
from ir_lm.integrations.cluster.shard import SharedAnswers, WordFrequencies
from ir_lm.integrations.cluster.tasks import reaching_scheduler, run_all, worker_threads
from ir_lm.integrations.cluster.worker import Contribution, Question, SearchJob
from ir_lm.jit.workers import MAX_THREADS, Workers
from ir_lm.ranking.batches import own_addresses
from ir_lm.ranking.operators.detection import check_plain
from ir_lm.ranking.prepared import PreparedSearch
from ir_lm.ranking.query.queries import Query, check_k, id_list, naming_query
from ir_lm.ranking.query.reader import QueryReader, ReadBatch
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.scorer.retrieval import OneMachine
from ir_lm.ranking.scorer.scanner import SnapshotScanner
from ir_lm.ranking.searcher import Options, Searcher
from ir_lm.ranking.spelling import RankingLike, as_pipeline
from ir_lm.ranking.stages.pipeline import Pipeline, stages_among
from ir_lm.ranking.stages.rescorer import needed_depth, rescorers_among
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.strings import Lookup, Strings

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")

# A task costs Dask some milliseconds, so a batch should take a worker many more. A larger one
# costs memory, here and there.
_PLAIN_AT_ONCE = 2048
_STAGED_AT_ONCE = 64
_RESULTS_AT_ONCE = 2**20


class Search:
    """A search on a cluster, with its model and options as they were when it was made."""

    def __init__(
        self, searcher: Searcher, model: RankingLike, k: int, exclude_own_id: bool, options: Options
    ) -> None:
        snapshot = searcher.snapshot
        if snapshot.folder.path is None:
            raise ParameterError("workers cannot reach an index in memory; build it with a path")
        self._searcher = searcher
        self._path = snapshot.folder.path
        self._k = check_k(k)
        self._exclude_own_id = exclude_own_id
        self._options = _pinned_options(options)
        pipeline = as_pipeline(model, self._options.pop("preset", None), trusted=True)
        self._pipeline = pipeline.pinned().resolve(snapshot.statistics)

    def run(
        self, connect: Callable[[], "Client"], queries: Mapping[str, Query]
    ) -> Iterator[tuple[str, Hits]]:
        """Results in the order of the queries, a few batches being worked on at a time."""
        if self._options.get("operators") is None:
            check_plain(queries.items())
        snapshot = self._searcher.snapshot
        job = self._job()
        shards = _Shards(connect(), job, [segment.nbytes for segment in snapshot.segments])
        shards.ask(worker.open_shard)
        # The workers have checked every file, and the client reads only a few pages of each.
        snapshot.trust_files()
        prepared = self._searcher.prepare(self._pipeline, **self._options)

        questions = self._questions(prepared, queries)
        is_plain = replace(prepared, stages=job.pipeline.stages).is_plain(queries.values())
        size = shards.batch_size(len(questions), _PLAIN_AT_ONCE if is_plain else _STAGED_AT_ONCE)
        batches = [questions[start : start + size] for start in range(0, len(questions), size)]
        search = (
            partial(shards.search_plain, prepared.reader) if is_plain else shards.search_in_rounds
        )
        with Workers(shards.width) as threads, progress.task("Searching", len(queries)) as advance:
            for batch, rankings in zip(batches, threads.map(search, batches), strict=True):
                for question, ranking in zip(batch, rankings, strict=True):
                    yield question.name, self._hits(prepared, question, ranking)
                advance(len(batch))

    def _job(self) -> SearchJob:
        """What the workers do: find enough documents for the rescorers, which run here."""
        steps = self._pipeline.stages
        return SearchJob(
            token=secrets.token_hex(16),
            path=self._path,
            manifest=self._searcher.snapshot.encoded_manifest,
            analyzer=self._searcher.analyzer,
            pipeline=Pipeline(self._pipeline.model, stages_among(steps)),
            options=self._options | Options(vector=None, vectors=None),
            k=needed_depth(rescorers_among(steps), self._k),
        )

    def _questions(self, prepared: PreparedSearch, queries: Mapping[str, Query]) -> list[Question]:
        names = list(queries)
        if self._exclude_own_id:
            skipped = own_addresses(prepared, names).tolist()
        else:
            skipped = [NO_ADDRESS] * len(names)
        vectors = prepared.given_vectors(names)
        if prepared.vectors and not vectors:
            for name, query in queries.items():
                with naming_query(name):
                    vectors[name] = prepared.query_vector(query)
        return [
            Question(name, queries[name], address, SharedAnswers(), vectors.get(name))
            for name, address in zip(names, skipped, strict=True)
        ]

    def _hits(self, prepared: PreparedSearch, question: Question, ranking: MergedRanking) -> Hits:
        _, query, skipped, _, vector = question
        prepared = prepared.with_vector(vector)
        if not prepared.rescorers:
            return Hits(prepared.loan, query, *ranking.documents, ranking.packed_ids, skipped)
        # Rescorers see only the query as it was typed, so the stages need not run again here.
        scanner = SnapshotScanner(prepared.scorer)
        function = prepared.first_function(query, skipped, scanner, OneMachine())
        return prepared.finish(function, ranking.documents, self._k)


def _pinned_options(options: Options) -> Options:
    """A copy that later changes to the user's filters cannot reach, as the search starts later."""
    pinned = options.copy()
    ids = options.get("ids")
    if ids is not None:
        pinned["ids"] = id_list(ids)
    pinned["vector"] = copy.deepcopy(options.get("vector"))
    pinned["vectors"] = copy.deepcopy(options.get("vectors"))
    where = options.get("where")
    if where:
        pinned["where"] = list(where) if isinstance(where, Iterator) else copy.deepcopy(where)
    return pinned


class _Shards:
    """Runs of segments of about equal size, one for each worker. Spare workers share a run."""

    def __init__(self, client: "Client", job: SearchJob, sizes: Sequence[int]) -> None:
        threads = worker_threads(client)
        self._client = client
        self._job = job
        self._runs = _runs(sizes, len(threads))
        count = len(self._runs)
        self._homes = [list(threads)[number::count] for number in range(count)]
        self.width = min(math.ceil(sum(threads.values()) / count) + 1, MAX_THREADS)
        """How many batches keep the workers busy while the client merges one."""
        # As a task's result it is sent to each worker once, and made again if a worker dies.
        with reaching_scheduler(client):
            self._sent_job = client.submit(partial(_itself, job), pure=False)
        self._failure: ClusterError | None = None

    def batch_size(self, queries: int, most: int) -> int:
        """How many queries to send at once, so that all workers have some and results fit."""
        fitting = _RESULTS_AT_ONCE // (self._job.k * len(self._runs))
        return max(min(most, fitting, queries // self.width), 1)

    def ask(self, task: Callable[..., Result], *arguments: object) -> list[Result]:
        """Run one of the workers' tasks on every shard."""
        # The batches that are still in line would each wait as long as the first that failed.
        if self._failure:
            raise self._failure
        tasks = [partial(task, *arguments, segments) for segments in self._runs]
        try:
            return run_all(self._client, tasks, self._sent_job, homes=self._homes)
        except ClusterError as error:
            self._failure = error
            raise

    def search_plain(self, reader: QueryReader, batch: list[Question]) -> list[MergedRanking]:
        """Search for queries by their words, except the few with collocations, which need more."""
        read = _read(reader, batch)
        bags = read.all_weights()
        collocated = read.collocations
        plain = [number for number in range(len(batch)) if number not in collocated]
        rankings = self._search_bags([bags[n] for n in plain], [batch[n].skipped for n in plain])
        others = self.search_in_rounds([batch[number] for number in collocated])
        by_number = dict(zip([*plain, *collocated], rankings + others, strict=True))
        return [by_number[number] for number in range(len(batch))]

    def _search_bags(self, bags: list[dict[str, float]], skipped: list[int]) -> list[MergedRanking]:
        """One round sums the words' frequencies, and the next searches with the sums."""
        if not bags:
            return []
        words = Strings.of(list(set(chain.from_iterable(bags))))
        df, cf = np.sum(self.ask(worker.count_words, words), axis=0)
        frequencies = WordFrequencies(Lookup.of(words), df, cf)
        by_shard = self.ask(worker.search_plain, bags, np.array(skipped), frequencies)
        return list(merge(by_shard, [self._job.k] * len(bags)))

    def search_in_rounds(self, batch: list[Question]) -> list[MergedRanking]:
        """Ask again and again, sharing what the shards find, until every query has its results."""
        finished: dict[str, MergedRanking] = {}
        waiting = batch
        while waiting:
            by_shard, rankings = zip(*self.ask(worker.answer, waiting), strict=True)
            # All shards come to the same point, so the first speaks for them.
            merged = merge(rankings, [part.k for part in by_shard[0] if part.is_ranking])
            for question, parts in zip(waiting, zip(*by_shard, strict=True), strict=True):
                if parts[0].frequencies:
                    _share_frequencies(parts, question.answers)
                elif not parts[0].is_ranking:
                    question.answers.replies.append([each.part for each in parts])
                elif parts[0].is_last:
                    finished[question.name] = next(merged)
                    question.answers.replies.clear()
                else:
                    question.answers.replies.append(next(merged).documents)
            waiting = [question for question in waiting if question.name not in finished]
        return [finished[question.name] for question in batch]


def _read(reader: QueryReader, batch: list[Question]) -> ReadBatch:
    """Read a batch's queries, and refuse any that has a term which cannot be looked up."""
    try:
        return reader.read_many([question.query for question in batch])
    except InputError:
        # One by one, to say which query is at fault.
        for question in batch:
            with naming_query(question.name):
                Strings.of(reader.read(question.query).positions)
        raise


def _share_frequencies(parts: Sequence[Contribution], answers: SharedAnswers) -> None:
    for pattern in parts[0].frequencies:
        dfs, cfs = zip(*(part.frequencies[pattern] for part in parts), strict=True)
        answers.frequencies[pattern] = sum(dfs), sum(cfs)


def _itself(job: SearchJob) -> SearchJob:
    return job


def _runs(sizes: Sequence[int], workers: int) -> list[range]:
    """Divide segments of these sizes into at most one run for each worker, and at least one."""
    if len(sizes) <= workers:
        return [range(number, number + 1) for number in range(len(sizes))] or [range(0)]
    # A segment goes to the worker in whose equal share of the bytes its middle lies.
    middles = np.cumsum(sizes) - np.array(sizes) / 2
    cuts = middles.searchsorted(np.arange(1, workers) * sum(sizes) / workers)
    return [range(start, stop) for start, stop in pairwise(sorted({0, *cuts.tolist(), len(sizes)}))]
