"""Fusing the runs of any engines into one."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, get_args

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Float64Array
from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.judgements.ranked_lists import RankedIds, RankedList
from ir_lm.formats.judgements.runs import as_run
from ir_lm.messages import examples
from ir_lm.options import option
from ir_lm.parameters import LARGEST, checked
from ir_lm.ranking.fusion import RANK_CONSTANT, min_max, reciprocal_ranks, summed_votes
from ir_lm.ranking.query.queries import check_k
from ir_lm.ranking.results.runs import Run

FusionMethod = Literal["rrf", "sum"]

_NO_RESULTS = RankedList([], np.empty(0))


def fuse(
    runs: Sequence[object],
    method: FusionMethod = "rrf",
    *,
    weights: Iterable[float] | None = None,
    k: int | None = None,
    rank_constant: float | None = None,
) -> Run:
    """Fuse several runs into one. The order in which they are given makes no difference.

    A run that lacks a document, or a whole query, adds nothing to that document's score.

    Parameters
    ----------
    runs
        A list of two or more runs of any engine. Each is a `Run`, a file's path, a data frame, or
        a dict that gives each query a dict of scores or a list of ids.
    method
        With "rrf", each run adds 1 / (60 + rank), where ranks count from 1 in trec_eval's order.
        With "sum", it adds its score, stretched so that each query's run from 0 to 1.
    weights
        For each run, a number to multiply what it adds by. By default each is 1.
    k
        The most results to keep for each query. By default all are kept.
    rank_constant
        A number for "rrf" to use in place of 60.

    Returns
    -------
    Run
        Every query that any run has. Ties go to the greater id.

    Examples
    --------
    >>> from ir_lm import fuse
    >>> fuse([{"q1": ["a", "b"]}, {"q1": ["b", "c"]}])["q1"]
    Hits({'b': 0.0325, 'a': 0.0164, 'c': 0.0161})
    """
    if not isinstance(runs, list | tuple):
        raise ParameterError("give the runs in a list, as in fuse([first, second])")
    fusion = Fusion.checked(runs, method, weights, k, rank_constant)
    return Run.from_dict(dict(fusion.of([as_run(run) for run in runs])))


@dataclass(frozen=True)
class Fusion:
    """The settings of `fuse`. They are checked apart, since reading the runs may take long."""

    names: list[str]
    """What messages call each run."""
    method: FusionMethod
    weights: list[float]
    k: int | None
    rank_constant: float

    @classmethod
    def checked(
        cls,
        runs: Sequence[object],
        method: FusionMethod,
        weights: Iterable[float] | None,
        k: int | None,
        rank_constant: float | None,
    ) -> "Fusion":
        """The settings for fusing these runs, which are not read yet."""
        if len(runs) < 2:
            raise ParameterError(f"fusing needs at least two runs, not {len(runs)}")
        if method not in get_args(FusionMethod):
            raise ParameterError.unknown("method", method, get_args(FusionMethod))
        if rank_constant is None:
            rank_constant = RANK_CONSTANT
        elif method != "rrf":
            raise ParameterError(f"{option('rank_constant')} is for {option('method', 'rrf')}")
        names = [
            os.fspath(run) if isinstance(run, str | os.PathLike) else f"run {number}"
            for number, run in enumerate(runs, 1)
        ]
        return cls(
            names,
            method,
            _checked_weights(weights, names),
            None if k is None else check_k(k),
            checked("the rank constant", rank_constant, 0, LARGEST),
        )

    def of(self, runs: Sequence[Mapping[str, RankedIds]]) -> Iterator[tuple[str, RankedList]]:
        """Each query with its fused results. Shorter ids come first, so numbers are in order."""
        queries = sorted(set(chain.from_iterable(runs)), key=lambda query: (len(query), query))
        for name, run in zip(self.names, runs, strict=True):
            lacking = [query for query in queries if query not in run]
            if lacking:
                message = "%s lacks %d of the %d queries (%s), and adds nothing to those"
                notices.warning(message, name, len(lacking), len(queries), examples(lacking))
        with progress.task("Fusing", len(queries)) as advance:
            for query in queries:
                yield query, self._fused(query, [run.get(query, _NO_RESULTS) for run in runs])
                advance(1)

    def _fused(self, query: str, lists: Sequence[RankedIds]) -> RankedList:
        ids_by_list = [ranked.ids for ranked in lists]
        # Numbered from the greatest id down, so that a stable sort by score settles the ties.
        ids = sorted(set(chain.from_iterable(ids_by_list)), reverse=True)
        number_of = dict(zip(ids, range(len(ids)), strict=True)).__getitem__
        documents = [np.fromiter(map(number_of, listed), np.int64) for listed in ids_by_list]
        votes = [
            weight * self._votes(ranked.scores, name, query)
            for ranked, name, weight in zip(lists, self.names, self.weights, strict=True)
        ]
        _, sums = summed_votes(documents, votes)
        best = np.argsort(-sums, kind="stable")[: self.k]
        return RankedList([ids[number] for number in best.tolist()], sums[best])

    def _votes(self, scores: Float64Array, name: str, query: str) -> Float64Array:
        if self.method == "rrf":
            return reciprocal_ranks(len(scores), self.rank_constant)
        if not np.isfinite(scores).all():
            problem = f"query {query} has an infinite score, which cannot be normalised"
            raise InputError.at(name, None, f"{problem}; use {option('method', 'rrf')}")
        return min_max(scores)


def _checked_weights(weights: Iterable[float] | None, names: Sequence[str]) -> list[float]:
    if weights is None:
        return [1.0] * len(names)
    # A dict or a set would not say which run each weight is for.
    is_listed = isinstance(weights, Iterable) and not isinstance(weights, str | Mapping | set)
    listed = list(weights) if is_listed else []
    if len(listed) != len(names):
        raise ParameterError(
            f"{option('weights')} must list a number for each of the {len(names)} runs"
            f" ({examples(names)}), with commas between them"
        )
    listed = [checked("a weight", weight, 0, LARGEST) for weight in listed]
    if not any(listed):
        raise ParameterError("at least one weight must be above 0")
    return listed
