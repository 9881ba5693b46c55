"""Putting a run's rows in trec_eval's order: by score, and then by id descending."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ir_lm.errors import InputError

Lines = Sequence[int | None]


class Ranked(Protocol):
    """Documents and their scores, best first."""

    @property
    def ids(self) -> Sequence[str]: ...

    @property
    def scores(self) -> NDArray[np.float64]: ...


class Ranking:
    """A query's documents, best first. Ids are kept in one string: a run has millions."""

    __slots__ = ("_ids", "scores")

    def __init__(self, ids: list[str], scores: NDArray[np.float64]) -> None:
        joined = "\n".join(ids)
        self._ids = joined if joined.count("\n") == len(ids) - 1 else ids
        self.scores = scores

    @property
    def ids(self) -> list[str]:
        return self._ids.split("\n") if isinstance(self._ids, str) else self._ids

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<Ranking of {len(self):,} documents>"


@dataclass(slots=True)
class _Rows:
    ids: list[str] = field(default_factory=list)
    scores: list[Sequence[float]] = field(default_factory=list)
    lines: list[Lines] = field(default_factory=list)


class RunBuilder:
    """Takes rows in any order. A query is packed as soon as the next one starts."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._rankings: dict[str, Ranking] = {}
        self._open: dict[str, _Rows] = {}
        self._newest: str | None = None

    def add(self, query: str, ids: Sequence[str], scores: Sequence[float], lines: Lines) -> None:
        if query not in self._open:
            self._begin(query)
        rows = self._open[query]
        rows.ids += ids
        rows.scores.append(scores)
        rows.lines.append(lines)

    def _begin(self, query: str) -> None:
        if query in self._rankings:
            # Its rows are scattered, so it stays open to the end.
            known = self._rankings[query]
            self._open[query] = _Rows(known.ids, [known.scores.tolist()], [[None] * len(known)])
            return
        if self._newest is not None:
            self._close(self._newest)
        self._open[query], self._newest = _Rows(), query

    def finish(self) -> dict[str, Ranking]:
        for query in list(self._open):
            self._close(query)
        if not self._rankings:
            raise InputError.at(self.source, None, "holds no results")
        return self._rankings

    def _close(self, query: str) -> None:
        rows = self._open.pop(query)
        if len(set(rows.ids)) < len(rows.ids):
            self._refuse_repeat(query, rows)
        ids, scores = rows.ids, np.fromiter(chain(*rows.scores), np.float64, len(rows.ids))
        if (scores[1:] > scores[:-1]).any():
            order = np.argsort(-scores, kind="stable")
            ids, scores = [ids[place] for place in order.tolist()], scores[order]
        tied = np.concatenate([[False], scores[1:] == scores[:-1], [False]])
        for first, last in np.flatnonzero(tied[1:] != tied[:-1]).reshape(-1, 2).tolist():
            ids[first : last + 1] = sorted(ids[first : last + 1], reverse=True)
        self._rankings[query] = Ranking(ids, scores)

    def _refuse_repeat(self, query: str, rows: _Rows) -> None:
        seen: dict[str, int | None] = {}
        for document, line in zip(rows.ids, chain(*rows.lines), strict=True):
            if document in seen:
                where = f" on line {seen[document]}" if seen[document] else ""
                problem = f"query {query} already has document {document}{where}; keep one"
                raise InputError.at(self.source, line, problem)
            seen[document] = line
