"""Which documents a search may return, and the prior that each starts from."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import Bundle, pack
from ir_lm.ranking.topk.gains import UNIT, check_part
from ir_lm.ranking.topk.traversal import CLOSED, SegmentFilter
from ir_lm.storage.reader.snapshot import DOCUMENT_BITS, Snapshot
from ir_lm.storage.segment.segment import Segment

_SELECTIVE_SHARE = 0.25


class DocumentFilter:
    """`excluded` has a mask for each segment, and `priors` fixed-point logarithms."""

    def __init__(
        self,
        snapshot: Snapshot,
        excluded: Sequence[Array] | None = None,
        priors: Sequence[Array] | None = None,
    ) -> None:
        self.snapshot, self.priors = snapshot, priors
        self.is_narrowed = excluded is not None
        self.excluded = excluded or [segment.dead for segment in snapshot.segments]

    def without(self, addresses: Array) -> "DocumentFilter":
        return self._narrowed(self._masks(addresses))

    def only(self, addresses: Array) -> "DocumentFilter":
        return self._narrowed([~mask for mask in self._masks(addresses)])

    def with_priors(self, priors: Sequence[Array]) -> "DocumentFilter":
        if self.priors:
            priors = [old + new for old, new in zip(self.priors, priors, strict=True)]
            check_part(max(np.abs(own).max() for own in priors) / UNIT)
        return DocumentFilter(self.snapshot, self.excluded, priors)

    def admits(self, addresses: Array) -> Array:
        return np.logical_not(self.snapshot.gather(addresses, self.excluded))

    def priors_of(self, addresses: Array) -> Array:
        if self.priors is None:
            return np.zeros(len(addresses), np.int64)
        return self.snapshot.gather(addresses, self.priors)

    @cached_property
    def bundle(self) -> Bundle[SegmentFilter]:
        segments = enumerate(self.snapshot.segments)
        return pack(SegmentFilter, [SegmentFilter(*self._arrays(*each)) for each in segments])

    def _arrays(self, number: int, segment: Segment) -> Iterator[Array]:
        excluded, starts = self.excluded[number], segment.block_starts
        priors = self.priors[number] if self.priors else np.empty(0, np.int64)
        most = np.maximum.reduceat(priors, starts) if self.priors else np.zeros_like(starts)
        share = np.count_nonzero(excluded) / segment.size
        if share > _SELECTIVE_SHARE:
            most[np.logical_and.reduceat(excluded, starts)] = CLOSED
        yield from (
            np.packbits(excluded if share else excluded[:0], bitorder="little"),
            priors,
            most,
        )
        yield share > _SELECTIVE_SHARE

    def _masks(self, addresses: Array) -> list[Array]:
        masks = [np.zeros(segment.size, np.bool_) for segment in self.snapshot.segments]
        for number, mask in enumerate(masks):
            mask[addresses[addresses >> 32 == number] & DOCUMENT_BITS] = True
        return masks

    def _narrowed(self, masks: Sequence[Array]) -> "DocumentFilter":
        excluded = [old | new for old, new in zip(self.excluded, masks, strict=True)]
        return DocumentFilter(self.snapshot, excluded, self.priors)
