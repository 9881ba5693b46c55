"""The tasks of a search, as workers run them.

A query with stages takes several rounds. In each, every shard goes as far as it can alone, and
answers with its part of what is needed next: frequencies of patterns, its best documents, or what
a stage that uses vectors asks for. The client joins the parts and asks again. A question holds all
that is known, so any worker can answer it; one that has met the query before only saves the time of
its finished stages.

Under `sdm+rm3`, the first round sums the phrases' frequencies, the second finds the documents for
feedback, and the third finds the results.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import ClusterError
from ir_lm.integrations.cluster.results import Rankings
from ir_lm.integrations.cluster.shard import (
    NeedsOtherParts,
    NeedsOtherShards,
    PatternFrequencies,
    Shard,
    ShardedCollection,
    ShardScanner,
    SharedAnswers,
    WordFrequencies,
)
from ir_lm.ranking.query.queries import Query, naming_query
from ir_lm.ranking.results.loans import Lender
from ir_lm.ranking.scorer.best_passages import packed_result_ids
from ir_lm.ranking.scorer.function import ScoredDocuments, ScoringFunction
from ir_lm.ranking.scorer.retrieval import best_scanned
from ir_lm.ranking.searcher import Options, Searcher
from ir_lm.ranking.stages.pipeline import Pipeline, apply_stage, stages_among
from ir_lm.strings import Strings

_REMEMBERED = 4
"""How many shards, and how many searches, a worker keeps ready. Each holds files open."""


@dataclass(frozen=True)
class SearchJob:
    """Everything about a search but its queries. The manifest pins it to one commit."""

    token: str
    """Stands for all the rest where jobs are compared."""
    path: Path = field(compare=False)
    manifest: bytes = field(compare=False)
    analyzer: Analyzer = field(compare=False)
    pipeline: Pipeline = field(compare=False)
    """The model and its stages. Rescorers stay with the client."""
    options: Options = field(compare=False)
    k: int = field(compare=False)


class Question(NamedTuple):
    """One query in one round."""

    name: str
    query: Query
    skipped: int
    answers: SharedAnswers
    vector: Float64Array | None = None
    """The client finds it, so that workers need no encoder."""


class Contribution(NamedTuple):
    """What a shard's reply is a part of: any frequencies, else any `part`, else the best `k`."""

    frequencies: PatternFrequencies
    k: int = 0
    is_last: bool = False
    """Whether those best are the query's results."""
    part: object = None
    """What is to be passed on to every shard as it is."""

    @property
    def is_ranking(self) -> bool:
        """Whether the shard's best documents come with it."""
        return not self.frequencies and self.part is None


@dataclass
class _Checkpoint:
    """How far a query has come on this worker, without any stand-in frequencies."""

    collection: ShardedCollection
    function: ScoringFunction | None = None
    stages_done: int = 0
    replies_used: int = 0


class _ShardSearch:
    """One job on one shard."""

    def __init__(self, job: SearchJob, segments: range) -> None:
        self.shard = _opened(job.path, job.manifest, segments)
        searcher = Searcher(self.shard.whole, job.analyzer, Lender())
        self.prepared = searcher.prepare(job.pipeline, **job.options)
        self.scanner = ShardScanner(self.shard, self.prepared.scorer.model)
        self._k = job.k
        self._unfinished: dict[str, _Checkpoint] = {}

    def answer(self, question: Question) -> tuple[Contribution, ScoredDocuments | None]:
        """This shard's part of the next thing that the query needs."""
        checkpoint = self._unfinished.pop(question.name, None)
        if checkpoint is None:
            checkpoint = _Checkpoint(ShardedCollection(self.shard.segments))
        collection = checkpoint.collection
        collection.resume(question.answers, checkpoint.replies_used)
        try:
            function = self._run_stages(checkpoint, question)
            contribution = Contribution({}, self._k, is_last=True)
        except NeedsOtherShards as needed:
            function = needed.function
            contribution = Contribution({}, needed.k)
        except NeedsOtherParts as needed:
            contribution = Contribution({}, part=needed.part)
        collection.stages_are_running = False

        # A function that was made with stand-ins is of no use, so frequencies come first.
        if collection.unshared:
            contribution = Contribution(collection.unshared)
        if not contribution.is_last:
            self._unfinished[question.name] = checkpoint
        if not contribution.is_ranking:
            return contribution, None
        # A stage always works on passages. No document has passages in two shards.
        best = self.prepared.best if contribution.is_last else best_scanned
        return contribution, best(function, contribution.k)

    def _run_stages(self, checkpoint: _Checkpoint, question: Question) -> ScoringFunction:
        """Go on from the checkpoint, and move it, until the stages end or one needs frequencies."""
        collection = checkpoint.collection
        prepared = self.prepared.with_vector(question.vector)
        function = checkpoint.function or prepared.first_function(
            question.query, question.skipped, self.scanner, collection
        )
        stages = stages_among(self.prepared.stages)
        for number in range(checkpoint.stages_done, len(stages)):
            if collection.unshared:
                break
            checkpoint.function = function
            checkpoint.stages_done = number
            checkpoint.replies_used = collection.replies_used
            function = apply_stage(stages[number], function)
        return function


@lru_cache(_REMEMBERED)
def _opened(path: Path, manifest: bytes, segments: range) -> Shard:
    try:
        return Shard.open(path, manifest, segments)
    except FileNotFoundError as error:
        raise ClusterError(
            f"a worker cannot find {error.filename}; the index must be on storage that every"
            " machine has at the same path. If it has been changed since it was opened, run again"
        ) from None


_shard_search = lru_cache(_REMEMBERED)(_ShardSearch)


def open_shard(segments: range, job: SearchJob) -> None:
    """Open a shard and check its files, before any worker reads them for a search."""
    _opened(job.path, job.manifest, segments)


def count_words(words: Strings, segments: range, job: SearchJob) -> Int64Array:
    """The words' frequencies in a shard: a row of df and a row of cf."""
    terms = _shard_search(job, segments).shard.part.look_up(words)
    return np.array([terms.df, terms.cf])


def search_plain(
    bags: Sequence[dict[str, float]],
    skipped: Int64Array,
    frequencies: WordFrequencies,
    segments: range,
    job: SearchJob,
) -> Rankings:
    """A shard's best documents for queries that are only terms with weights."""
    search = _shard_search(job, segments)
    document_filter = search.prepared.document_filter
    return search.scanner.rank_plain(bags, frequencies, document_filter, skipped, job.k)


def answer(
    questions: Sequence[Question], segments: range, job: SearchJob
) -> tuple[list[Contribution], Rankings]:
    """A shard's part in one round. The rankings are of the questions that ask for one."""
    search = _shard_search(job, segments)
    contributions = []
    rankings = []
    packed_ids = []
    for question in questions:
        with naming_query(question.name):
            contribution, ranked = search.answer(question)
        contributions.append(contribution)
        if ranked is not None:
            by_document = contribution.is_last and search.prepared.by_document
            rankings.append(ranked)
            packed_ids.append(packed_result_ids(search.shard.whole, ranked.addresses, by_document))
    return contributions, Rankings.of(rankings, b"".join(packed_ids))
