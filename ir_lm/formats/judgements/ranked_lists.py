"""Putting a run's rows in trec_eval's order: by score, and then by id descending."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from operator import gt
from typing import NamedTuple, Protocol

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.errors import InputError
from ir_lm.formats.io.spreadsheets import spreadsheet_remark
from ir_lm.records import Origin


class RankedIds(Protocol):
    """One query's results, whether they are our hits or come from a file."""

    @property
    def ids(self) -> Sequence[str]:
        """The documents' ids, best first."""

    @property
    def scores(self) -> Float64Array:
        """Their scores."""


def pack_ids(ids: Sequence[str]) -> bytes:
    """The ids in UTF-8, each ended by a NUL byte."""
    if not ids:
        return b""
    return ("\0".join(ids) + "\0").encode(errors="surrogatepass")


def unpack_ids(packed_ids: bytes) -> list[str]:
    """The ids that `pack_ids` was given."""
    ids = str(packed_ids, "utf-8", "surrogatepass").split("\0")
    # Nothing follows the last NUL.
    ids.pop()
    return ids


class RankedList(Mapping[str, float]):
    """One query's results in a run, as a mapping from each id to its score, best first.

    A run has millions of ids, so they are kept packed until a score is asked for by id.

    Attributes
    ----------
    scores
        The scores, as an array.
    """

    __slots__ = ("_score_by_id", "packed_ids", "scores")

    def __init__(self, ids: Sequence[str], scores: Float64Array) -> None:
        self.packed_ids = pack_ids(ids)
        self.scores = scores
        self._score_by_id: dict[str, float] | None = None

    @property
    def ids(self) -> list[str]:
        """The documents' ids, best first."""
        return unpack_ids(self.packed_ids)

    def __getitem__(self, document: str) -> float:
        if self._score_by_id is None:
            self._score_by_id = dict(zip(self.ids, self.scores.tolist(), strict=True))
        return self._score_by_id[document]

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<RankedList of {len(self):,} documents>"


class _Stretch(NamedTuple):
    """Rows of one query that came together."""

    ids: list[str]
    scores: Float64Array
    origin: Origin


class RunBuilder:
    """Takes a run's rows in any order, and gives each query's ranked list.

    Most files keep a query's rows together. So a query is sorted and packed as soon as a new one
    starts, and the strings of only one query are held at a time.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        self._closed: dict[str, RankedList] = {}
        self._open: dict[str, list[_Stretch]] = {}
        self._newest: str | None = None

    def add(self, query: str, ids: list[str], scores: Float64Array, origin: Origin) -> None:
        """Take some of a query's rows."""
        if query not in self._open:
            self._begin(query)
        self._open[query].append(_Stretch(ids, scores, origin))

    def finish(self) -> dict[str, RankedList]:
        """The ranked lists, in the order in which their queries first came."""
        for query in list(self._open):
            self._close(query)
        if not self._closed:
            raise InputError.at(self.source, None, "holds no results")
        return self._closed

    def _begin(self, query: str) -> None:
        if query in self._closed:
            # Its rows are scattered, so it stays open to the end.
            earlier = self._closed[query]
            self._open[query] = [_Stretch(earlier.ids, earlier.scores, Origin(self.source))]
            return
        if self._newest is not None:
            self._close(self._newest)
        self._open[query] = []
        self._newest = query

    def _close(self, query: str) -> None:
        stretches = self._open.pop(query)
        ids: list[str] = []
        for stretch in stretches:
            ids += stretch.ids
        if len(set(ids)) < len(ids):
            _refuse_repeat(query, stretches)
        scores = np.concatenate([stretch.scores for stretch in stretches])
        if (scores[1:] > scores[:-1]).any():
            order = np.argsort(-scores, kind="stable")
            ids = [ids[row] for row in order.tolist()]
            scores = scores[order]
        _order_ties(ids, scores)
        ranked = RankedList(ids, scores)
        # NumPy counts the NULs several times faster than bytes.count.
        if np.count_nonzero(np.frombuffer(ranked.packed_ids, np.uint8) == 0) > len(ids):
            raise InputError.at(self.source, None, f"query {query} has an id that holds a NUL")
        self._closed[query] = ranked


def _refuse_repeat(query: str, stretches: list[_Stretch]) -> None:
    earlier: dict[str, str] = {}
    for ids, _, origin in stretches:
        for row, document in enumerate(ids):
            if document in earlier:
                cure = spreadsheet_remark([query, document]) or "keep one"
                problem = f"query {query} already has document {document}{earlier[document]}"
                raise origin.error(row, f"{problem}; {cure}")
            earlier[document] = f" on line {origin.line(row)}" if origin.line(row) else ""


def _order_ties(ids: list[str], scores: Float64Array) -> None:
    """Sort the ids within each stretch of equal scores, descending and in place."""
    ties_with_next = scores[:-1] == scores[1:]
    # Most runs have their ties in order already. As bytes, the flags are quick to step through.
    flags = ties_with_next.tobytes()
    if all(map(gt, compress(ids, flags), compress(ids[1:], flags))):
        return
    # The flags change at the first and at the last document of each stretch.
    edges = np.flatnonzero(np.diff(ties_with_next, prepend=False, append=False))
    for first, last in edges.reshape(-1, 2).tolist():
        ids[first : last + 1] = sorted(ids[first : last + 1], reverse=True)
