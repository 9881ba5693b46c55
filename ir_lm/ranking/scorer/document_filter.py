"""Which documents a search may return, and the prior that each starts from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import or_
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import BoolArray, Int64Array
from ir_lm.jit import Bundle, pack
from ir_lm.ranking.scorer.sets import by_segment
from ir_lm.ranking.topk.gains import UNIT, check_part
from ir_lm.ranking.topk.inputs import FILTERED_OUT, SegmentFilter
from ir_lm.storage.document_set import DocumentSet
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.segment import Segment

_SELECTIVE_SHARE = 0.25
"""With more excluded than this, checking every candidate costs less than probing those excluded."""


class SegmentPriors(NamedTuple):
    """The log priors of one segment's documents in fixed point, less a part that all share."""

    of_documents: Int64Array
    max_of_blocks: Int64Array

    @classmethod
    def of(cls, segment: Segment, priors: Int64Array) -> "SegmentPriors":
        """These priors, with the largest in each block."""
        return cls(priors, np.maximum.reduceat(priors, segment.block_starts))


@dataclass(frozen=True, eq=False)
class Priors:
    """Every document's log prior.

    The part that all share changes with each commit, since the priors must add up to 1. The rest is
    kept apart from it, so that a segment's serves for as long as the segment does.
    """

    segments: Sequence[SegmentPriors]
    shared: float


class DocumentFilter:
    """A filter never changes: each method that narrows it gives a new one.

    `excluded` has a set for each segment, which must cover its deleted documents. Without it, only
    those are excluded.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        excluded: Sequence[DocumentSet] | None = None,
        priors: Priors | None = None,
    ) -> None:
        self.snapshot = snapshot
        self.priors = priors
        self.is_narrowed = excluded is not None
        """Whether it may exclude a live document."""
        self.excluded_sets = excluded or [segment.dead_set for segment in snapshot.segments]
        self._last_with_priors: tuple[Priors, DocumentFilter] | None = None

    @cached_property
    def excluded(self) -> list[BoolArray]:
        """For each segment, whether each document is excluded."""
        return [excluded.mask for excluded in self.excluded_sets]

    @property
    def shared_prior(self) -> float:
        """The part of the log prior that is the same for every document."""
        return self.priors.shared if self.priors else 0.0

    def without(self, addresses: Int64Array) -> "DocumentFilter":
        """The filter that also excludes these documents."""
        return self._also_excluding(self._as_sets(addresses))

    def only(self, addresses: Int64Array) -> "DocumentFilter":
        """The filter that also excludes all other documents."""
        return self._also_excluding(~documents for documents in self._as_sets(addresses))

    def with_priors(self, priors: Priors) -> "DocumentFilter":
        """The filter with these log priors added to its own."""
        last = self._last_with_priors
        if last is None or last[0] is not priors:
            last = (priors, DocumentFilter(self.snapshot, self.excluded_sets, self._plus(priors)))
            self._last_with_priors = last
        return last[1]

    def part(self, snapshot_part: Snapshot, segments: range) -> "DocumentFilter":
        """The same filter for a snapshot that holds only these of the segments."""
        chosen = slice(segments.start, segments.stop)
        priors = self.priors and Priors(self.priors.segments[chosen], self.priors.shared)
        return DocumentFilter(snapshot_part, self.excluded_sets[chosen], priors)

    def admits(self, addresses: Int64Array) -> BoolArray:
        """Whether each document may be returned."""
        return np.logical_not(self.snapshot.gather(addresses, self.excluded))

    def priors_of(self, addresses: Int64Array) -> Int64Array:
        """Each document's log prior in fixed point, less the `shared_prior`."""
        if self.priors is None:
            return np.zeros(len(addresses), np.int64)
        return self.snapshot.gather(addresses, [own.of_documents for own in self.priors.segments])

    @cached_property
    def bundle(self) -> Bundle[SegmentFilter]:
        """The filter as the kernel takes it."""
        return pack(SegmentFilter, map(self._of_segment, range(len(self.snapshot.segments))))

    def _as_sets(self, addresses: Int64Array) -> Iterator[DocumentSet]:
        sizes = [excluded.size for excluded in self.excluded_sets]
        return map(DocumentSet.of, by_segment(addresses, len(sizes)), sizes)

    def _also_excluding(self, sets: Iterable[DocumentSet]) -> "DocumentFilter":
        return DocumentFilter(self.snapshot, list(map(or_, self.excluded_sets, sets)), self.priors)

    def _plus(self, priors: Priors) -> Priors:
        if self.priors is None:
            return priors
        pairs = zip(self.priors.segments, priors.segments, strict=True)
        sums = [old.of_documents + new.of_documents for old, new in pairs]
        check_part(max(np.abs(values).max() for values in sums) / UNIT)
        segments = list(map(SegmentPriors.of, self.snapshot.segments, sums))
        return Priors(segments, self.priors.shared + priors.shared)

    def _of_segment(self, number: int) -> SegmentFilter:
        block_starts = self.snapshot.segments[number].block_starts
        if self.priors:
            priors, max_priors = self.priors.segments[number]
        else:
            priors = np.empty(0, np.int64)
            max_priors = np.zeros(len(block_starts), np.int64)

        excluded = self.excluded_sets[number]
        bits = excluded.bits if excluded.count else np.empty(0, np.uint8)
        is_selective = excluded.count > _SELECTIVE_SHARE * excluded.size
        if is_selective:
            max_priors = np.where(excluded.fills(block_starts), FILTERED_OUT, max_priors)
        return SegmentFilter(bits, priors, max_priors, is_selective)
