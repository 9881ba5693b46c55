"""The tasks of a search, as workers run them.

A query with stages takes several rounds. In each, every shard goes as far as it can alone, and
answers with its part of what is needed next: frequencies of patterns, or its best documents. The
client joins the parts and asks again. A question holds all that is known, so any worker can answer
it; one that has met the query before only saves the time of its finished stages.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.arrays import Array
from ir_lm.errors import InputError
from ir_lm.integrations.cluster.results import Rankings
from ir_lm.integrations.cluster.shard import (
    Frequencies,
    Known,
    NeedsOtherShardsError,
    ShardFunction,
    ShardScorer,
    ShardSnapshot,
    ShardTables,
    WordFrequencies,
)
from ir_lm.integrations.cluster.tasks import ClusterError
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.results.loans import Lender
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.searcher import Options, Searcher
from ir_lm.ranking.stages.pipeline import Pipeline
from ir_lm.strings import Strings

_REMEMBERED = 4


@dataclass(frozen=True)
class Job:
    """Everything about a search but its queries. The manifest pins it to one commit."""

    token: str
    path: Path = field(compare=False)
    manifest: bytes = field(compare=False)
    analyzer: Analyzer = field(compare=False)
    pipeline: Pipeline = field(compare=False)
    options: Options = field(compare=False)
    k: int = field(compare=False)


class Question(NamedTuple):
    name: str
    query: Query
    skipped: int
    known: Known


class Need(NamedTuple):
    """What a shard's answer is a part of: frequencies if it has any, or else the best `k`."""

    frequencies: Frequencies
    k: int
    is_last: bool


@dataclass
class _Progress:
    scorer: ShardScorer
    function: ScoringFunction | None = None
    stages_done: int = 0
    tops_used: int = 0


class _Shard:
    def __init__(self, job: Job, own: range) -> None:
        self.snapshot, self._k = _opened(job.path, job.manifest, own), job.k
        searcher = Searcher(self.snapshot, job.analyzer, Lender())
        self.prepared = searcher.prepare(job.pipeline, **job.options)
        self.tables = ShardTables(self.snapshot, self.prepared.scorer.model)
        self._unfinished: dict[str, _Progress] = {}

    def answer(self, question: Question) -> tuple[Need, Hits | None]:
        progress = self._unfinished.pop(question.name, None)
        progress = progress or _Progress(ShardScorer(self.snapshot, self.tables))
        scorer = progress.scorer
        scorer.known, scorer.tops_used, scorer.unshared = question.known, progress.tops_used, {}
        try:
            function, k, is_last = self._advance(progress, question), self._k, True
        except NeedsOtherShardsError as needed:
            function, k, is_last = needed.function, needed.k, False
        if scorer.unshared or not is_last:
            self._unfinished[question.name] = progress
        if scorer.unshared:
            return Need(scorer.unshared, 0, False), None
        return Need({}, k, is_last), self.prepared.hits(question.query, function.own_top(k))

    def _advance(self, progress: _Progress, question: Question) -> ShardFunction:
        """Only a formula made without stand-ins is kept for the next round."""
        scorer, function = progress.scorer, progress.function
        if function is None:
            prepared = replace(self.prepared, scorer=scorer, stages=())
            plain = prepared.function(question.query, question.skipped)
            function = ShardFunction(**{it.name: getattr(plain, it.name) for it in fields(plain)})
        for number in range(progress.stages_done, len(self.prepared.stages)):
            if scorer.unshared:
                break
            progress.function, progress.stages_done = function, number
            progress.tops_used = scorer.tops_used
            function = self.prepared.stages[number].apply(function)
        assert isinstance(function, ShardFunction)
        return function


@lru_cache(_REMEMBERED)
def _opened(path: Path, manifest: bytes, own: range) -> ShardSnapshot:
    try:
        return ShardSnapshot(path, manifest, own)
    except FileNotFoundError as error:
        raise ClusterError(
            f"a worker cannot find {error.filename}; the index must be on storage that every"
            " machine has at the same path. If it has been changed since it was opened, run again"
        ) from None


_shard = lru_cache(_REMEMBERED)(_Shard)


def open_shard(own: range, job: Job) -> None:
    _opened(job.path, job.manifest, own)


def count_words(words: Strings, own: range, job: Job) -> Array:
    """A row of df and a row of cf."""
    return np.array(_shard(job, own).snapshot.part.look_up(words)[1:])


def search_plain(
    queries: Sequence[Query], skipped: Array, words: WordFrequencies, own: range, job: Job
) -> Rankings:
    shard = _shard(job, own)
    scorer = ShardScorer(shard.snapshot.knowing(words), shard.tables)
    return Rankings.of(replace(shard.prepared, scorer=scorer).search(queries, job.k, skipped))


def answer(questions: Sequence[Question], own: range, job: Job) -> tuple[list[Need], Rankings]:
    """The rankings are those of the questions that need no frequencies."""
    shard, answers = _shard(job, own), []
    for question in questions:
        with naming(question.name):
            answers.append(shard.answer(question))
    rankings = [hits for _, hits in answers if hits is not None]
    return [need for need, _ in answers], Rankings.of(rankings)


@contextmanager
def naming(query: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"query {query}: {error}") from None
