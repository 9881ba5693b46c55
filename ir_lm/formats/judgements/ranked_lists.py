"""Putting a run's rows in trec_eval's order: by score, and then by id descending."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from operator import gt
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ir_lm.errors import InputError

Lines = Sequence[int | None]


class RankedIds(Protocol):
    """Documents and their scores, best first."""

    @property
    def ids(self) -> Sequence[str]: ...

    @property
    def scores(self) -> NDArray[np.float64]: ...


def pack(ids: Sequence[str]) -> bytes:
    """The ids in UTF-8, each ended by NUL."""
    return ("\0".join(ids) + "\0").encode(errors="surrogatepass") if ids else b""


def unpack(packed_ids: bytes) -> list[str]:
    ids = str(packed_ids, "utf-8", "surrogatepass").split("\0")
    ids.pop()
    return ids


class RankedList(Mapping[str, float]):
    """The score of each of a query's documents, best first.

    Ids are kept packed, as a run has millions, until a score is asked for by id.
    """

    __slots__ = ("_by_id", "packed_ids", "scores")

    def __init__(self, ids: Sequence[str], scores: NDArray[np.float64]) -> None:
        self.packed_ids, self.scores = pack(ids), scores
        self._by_id: dict[str, float] | None = None

    @property
    def ids(self) -> list[str]:
        return unpack(self.packed_ids)

    def __getitem__(self, document: str) -> float:
        if self._by_id is None:
            self._by_id = dict(zip(self.ids, self.scores.tolist(), strict=True))
        return self._by_id[document]

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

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
        self._rankings: dict[str, RankedList] = {}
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

    def finish(self) -> dict[str, RankedList]:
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
        _order_ties(ids, scores)
        ranking = self._rankings[query] = RankedList(ids, scores)
        if np.count_nonzero(np.frombuffer(ranking.packed_ids, np.uint8) == 0) > len(ids):
            raise InputError.at(self.source, None, f"query {query} has an id that holds a NUL")

    def _refuse_repeat(self, query: str, rows: _Rows) -> None:
        seen: dict[str, int | None] = {}
        for document, line in zip(rows.ids, chain(*rows.lines), strict=True):
            if document in seen:
                where = f" on line {seen[document]}" if seen[document] else ""
                problem = f"query {query} already has document {document}{where}; keep one"
                raise InputError.at(self.source, line, problem)
            seen[document] = line


def _order_ties(ids: list[str], scores: NDArray[np.float64]) -> None:
    ties_next = scores[:-1] == scores[1:]
    tied = ties_next.tobytes()
    if all(map(gt, compress(ids, tied), compress(ids[1:], tied))):
        return
    edges = np.flatnonzero(np.diff(ties_next, prepend=False, append=False))
    for first, last in edges.reshape(-1, 2).tolist():
        ids[first : last + 1] = sorted(ids[first : last + 1], reverse=True)
