"""Which documents a search may return, and the prior that each starts from."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ir_lm.arrays import BoolArray, Int64Array
from ir_lm.jit import Bundle, pack
from ir_lm.ranking.scorer.sets import by_segment
from ir_lm.ranking.topk.gains import UNIT, check_part
from ir_lm.ranking.topk.inputs import FILTERED_OUT, SegmentFilter
from ir_lm.storage.reader.snapshot import Snapshot

_SELECTIVE_SHARE = 0.25
"""With more excluded than this, checking every candidate costs less than probing those excluded."""


class DocumentFilter:
    """A filter never changes: each method that narrows it gives a new one.

    `excluded` has a mask for each segment, which must cover its deleted documents. Without it, only
    those are excluded. `priors` has each segment's log priors, in fixed point.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        excluded: Sequence[BoolArray] | None = None,
        priors: Sequence[Int64Array] | None = None,
    ) -> None:
        self.snapshot = snapshot
        self.priors = priors
        self.is_narrowed = excluded is not None
        """Whether it may exclude a live document."""
        self.excluded = excluded or [segment.dead for segment in snapshot.segments]

    def without(self, addresses: Int64Array) -> "DocumentFilter":
        """The filter that also excludes these documents."""
        excluded = [mask.copy() for mask in self.excluded]
        for mask, documents in zip(excluded, by_segment(addresses, len(excluded)), strict=True):
            mask[documents] = True
        return DocumentFilter(self.snapshot, excluded, self.priors)

    def only(self, addresses: Int64Array) -> "DocumentFilter":
        """The filter that also excludes all other documents."""
        excluded = [np.ones(len(mask), np.bool_) for mask in self.excluded]
        for number, documents in enumerate(by_segment(addresses, len(excluded))):
            excluded[number][documents] = self.excluded[number][documents]
        return DocumentFilter(self.snapshot, excluded, self.priors)

    def with_priors(self, priors: Sequence[Int64Array]) -> "DocumentFilter":
        """The filter with these log priors added to its own."""
        if self.priors:
            priors = [old + new for old, new in zip(self.priors, priors, strict=True)]
            check_part(max(np.abs(values).max() for values in priors) / UNIT)
        return DocumentFilter(self.snapshot, self.excluded, priors)

    def part(self, snapshot_part: Snapshot, segments: range) -> "DocumentFilter":
        """The same filter for a snapshot that holds only these of the segments."""
        chosen = slice(segments.start, segments.stop)
        priors = self.priors[chosen] if self.priors else None
        return DocumentFilter(snapshot_part, self.excluded[chosen], priors)

    def admits(self, addresses: Int64Array) -> BoolArray:
        """Whether each document may be returned."""
        return np.logical_not(self.snapshot.gather(addresses, self.excluded))

    def priors_of(self, addresses: Int64Array) -> Int64Array:
        """Each document's log prior, in fixed point."""
        if self.priors is None:
            return np.zeros(len(addresses), np.int64)
        return self.snapshot.gather(addresses, self.priors)

    @cached_property
    def bundle(self) -> Bundle[SegmentFilter]:
        """The filter as the kernel takes it."""
        return pack(SegmentFilter, map(self._of_segment, range(len(self.snapshot.segments))))

    def _of_segment(self, number: int) -> SegmentFilter:
        block_starts = self.snapshot.segments[number].block_starts
        if self.priors:
            priors = self.priors[number]
            max_priors = np.maximum.reduceat(priors, block_starts)
        else:
            priors = np.empty(0, np.int64)
            max_priors = np.zeros_like(block_starts)

        excluded = self.excluded[number]
        share = np.count_nonzero(excluded) / len(excluded)
        bits = np.packbits(excluded, bitorder="little") if share else np.empty(0, np.uint8)
        is_selective = bool(share > _SELECTIVE_SHARE)
        if is_selective:
            max_priors[np.logical_and.reduceat(excluded, block_starts)] = FILTERED_OUT
        return SegmentFilter(bits, priors, max_priors, is_selective)
