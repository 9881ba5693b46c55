"""Any number of terms, such as all that begin with `s`, without a Python string for each."""

from collections.abc import Collection, Iterable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ir_lm.arrays import Int64Array, UInt64Array
from ir_lm.ranking.matches.match_set import MatchSet
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.segment import Segment
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT

STOP_WORD = 0
"""The term number of every stop word, in any segment."""

_HEAD_BYTES = 8
"""How much of each term fits in the one integer that a prefix is first compared with."""

_GROUP_SHIFT = 48
"""What is left of a head after this shift is its first two bytes."""


class _Heads(NamedTuple):
    """A segment's terms, grouped by their first two bytes, which takes only a counting sort."""

    heads: UInt64Array
    """The first bytes of each, as a big-endian integer, which sorts as the bytes do."""
    terms: Int64Array
    group_starts: Int64Array


class TermPool:
    """Some terms of a snapshot. Each segment has a list of its own numbers for them."""

    def __init__(self, snapshot: Snapshot, by_segment: list[Int64Array]) -> None:
        self._snapshot = snapshot
        self.by_segment = by_segment

    @classmethod
    def of(cls, snapshot: Snapshot, terms: list[str], prefixes: Collection[str] = ()) -> "TermPool":
        """These terms, of which an empty one is a stop word, and all that have these prefixes."""
        others = [term for term in set(terms) if not term.startswith(tuple(prefixes))]
        # No term is listed twice, so a prefix that begins with another adds nothing.
        shortest = [one for one in prefixes if sum(map(one.startswith, prefixes)) == 1]
        by_segment = []
        for segment, numbers in zip(snapshot.segments, numbers_of(snapshot, others).T, strict=True):
            starting = (_starting_with(prefix, segment) for prefix in shortest)
            by_segment.append(np.concatenate([numbers[numbers != ABSENT], *starting]))
        return cls(snapshot, by_segment)

    def without(self, others: list[Int64Array]) -> "TermPool":
        """The pool without a few terms, which are listed by segment."""
        pairs = zip(self.by_segment, others, strict=True)
        return TermPool(self._snapshot, [own[np.isin(own, few, invert=True)] for own, few in pairs])

    @cached_property
    def postings(self) -> int:
        """The sum of the terms' document frequencies."""
        return sum(int(segment.frequencies[own, 0].sum()) for segment, own in self._pairs())

    @cached_property
    def holders(self) -> MatchSet:
        """The documents, live or dead, that have any of the terms."""
        return MatchSet.holding(self._snapshot, self.by_segment)

    def _pairs(self) -> Iterable[tuple[Segment, Int64Array]]:
        return zip(self._snapshot.segments, self.by_segment, strict=True)


def numbers_of(snapshot: Snapshot, terms: list[str]) -> Int64Array:
    """The rows of `Terms.numbers` for these terms, of which an empty one is a stop word."""
    numbers = snapshot.look_up(Strings.of(terms)).numbers
    if "" in terms:
        numbers[[not term for term in terms]] = STOP_WORD
    return numbers


def _starting_with(prefix: str, segment: Segment) -> Int64Array:
    heads, terms, group_starts = segment.file_memo.recall(_Heads, (), partial(_heads_of, segment))
    encoded = prefix.encode()
    lowest = int.from_bytes(encoded[:_HEAD_BYTES].ljust(_HEAD_BYTES, b"\0"))
    highest = int.from_bytes(encoded[:_HEAD_BYTES].ljust(_HEAD_BYTES, b"\xff"))
    groups = slice(
        group_starts[lowest >> _GROUP_SHIFT], group_starts[(highest >> _GROUP_SHIFT) + 1]
    )
    found = terms[groups][(heads[groups] >= lowest) & (heads[groups] <= highest)]
    if len(encoded) <= _HEAD_BYTES:
        return found
    return found[[term.startswith(prefix) for term in segment.terms.strings.take(found).tolist()]]


def _heads_of(segment: Segment) -> _Heads:
    terms = segment.terms.strings
    first_bytes = sliding_window_view(terms.blob, _HEAD_BYTES)[terms.starts[:-1]]
    heads = first_bytes.view(">u8")[:, 0].astype(np.uint64)
    groups = (heads >> _GROUP_SHIFT).astype(np.uint16)
    order = groups.argsort(kind="stable")
    sizes = np.bincount(groups, minlength=2**16)
    return _Heads(heads[order], order, np.concatenate([[0], sizes.cumsum()]))
