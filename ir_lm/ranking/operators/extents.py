"""Where patterns occur, as stretches of places, and how windows are matched from their children.

A place is a position with its document and field packed above it (see storage/reader/places.py).
Places in different fields or documents are further apart than any window is wide, so one sorted
array serves many documents. In "spring tide turns", with places from 0, `tide` has the extent
[1, 2), and the phrase "spring tide" has [0, 2).
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import GAP
from ir_lm.arrays import BoolArray, Int64Array
from ir_lm.jit import kernel
from ir_lm.ranking.operators.nodes import MAX_WIDTH, Located, Ordered, Unordered, Word
from ir_lm.ranking.scorer.sets import union
from ir_lm.storage.reader.places import row_of

_PAST_ALL = np.array([2**63 - 1])


class Extents(NamedTuple):
    """Stretches of places, by their first place and the one past their last. Sorted."""

    begins: Int64Array
    ends: Int64Array

    def take(self, chosen: BoolArray | Int64Array) -> "Extents":
        """The extents that a mask or a list of indices picks."""
        return Extents(self.begins[chosen], self.ends[chosen])

    def following(self, places: Int64Array, skip: int = 0) -> "Extents":
        """For each place, the first extent that begins there or later, after `skip` others.

        Where there is none, it is one that lies past every place.
        """
        chosen = np.minimum(self.begins.searchsorted(places) + skip, len(self.begins))
        begins = np.concatenate([self.begins, _PAST_ALL])
        ends = np.concatenate([self.ends, _PAST_ALL])
        return Extents(begins[chosen], ends[chosen])


def in_order(pattern: Ordered, children: Mapping[Located, Extents]) -> Extents:
    """From each occurrence of the first child, take the nearest of each next one."""
    found = children[pattern.children[0]]
    gaps = 0
    for child in pattern.children[1:]:
        if child == Word(GAP):
            gaps += 1
            continue
        # A stop word takes up one place, and may have a window's slack before it too.
        earliest = found.ends + gaps
        slack = min((gaps + 1) * (pattern.width - 1), MAX_WIDTH)
        nearest = children[child].following(earliest)
        found = Extents(found.begins, nearest.ends).take(nearest.begins - earliest <= slack)
        gaps = 0
    return found


def in_window(pattern: Unordered, children: Mapping[Located, Extents]) -> Extents:
    """From each occurrence of any child, take the shortest stretch that holds them all."""
    begins = union(extents.begins for extents in children.values())
    ends = begins
    for child, times in Counter(pattern.children).items():
        ends = np.maximum(ends, children[child].following(begins, skip=times - 1).ends)
    return Extents(begins, ends).take(ends - begins <= pattern.width)


def joined(children: Iterable[Extents]) -> Extents:
    """The extents of all, one child after another, and so not yet sorted."""
    begins, ends = zip(*children, strict=True)
    return Extents(np.concatenate(begins), np.concatenate(ends))


@kernel
def count_apart(
    begins: Int64Array, ends: Int64Array, counts: Int64Array, is_counted: BoolArray
) -> None:
    """Add to each document's count its extents, but none that overlaps the last one counted."""
    last_end = 0
    for extent in range(len(begins)):
        is_counted[extent] = begins[extent] >= last_end
        if is_counted[extent]:
            counts[row_of(begins[extent])] += 1
            last_end = ends[extent]
