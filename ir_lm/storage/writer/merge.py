"""Which segments to merge, and making one segment of their live documents.

A merge analyses nothing again. It copies the documents' term numbers into a new draft, and each
component takes over its own data.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Int64Array, UInt32Array
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry
from ir_lm.storage.reader.vocabulary import unite
from ir_lm.storage.segment.draft import Draft, memory_to_sort
from ir_lm.storage.segment.fields import align_fields
from ir_lm.storage.segment.positions import POSITIONS, TOKEN_BYTES
from ir_lm.storage.segment.postings.layout import MAX_DOCUMENTS
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.token_codes import decode_tokens
from ir_lm.storage.writer.assembly import MAX_POSITIONS, SegmentWriter
from ir_lm.strings import Strings

MERGE_FACTOR = 8
"""So many segments of like size become one. Fewer make searches faster, and writes slower."""

_SMALLEST_TIER = 64
"""Segments with fewer documents count as this large, since merging them costs next to nothing."""

_MOST_DEAD_SHARE = 0.3
"""Beyond this a segment is rewritten, since searches still pay for its deleted documents."""


class _MergeDemand(NamedTuple):
    """What a segment brings to a merge, or the most that one merge can take."""

    memory: int
    documents: int
    positions: int


def due_for_merging(segments: Sequence[Segment], budget: int) -> list[list[Segment]]:
    """The groups that a commit should merge, within so many bytes of memory each.

    Only segments of like size are merged, so each of N documents is rewritten about log N times.
    """
    tiers = defaultdict(list)
    for segment in segments:
        tier = int(math.log(max(segment.live / _SMALLEST_TIER, 1), MERGE_FACTOR))
        tiers[tier].append(segment)
    groups = []
    for members in tiers.values():
        if len(members) >= MERGE_FACTOR:
            groups += [group for group in _groups_that_fit(members, budget) if len(group) > 1]
    grouped = set(chain.from_iterable(groups))
    for segment in segments:
        if segment not in grouped and segment.live < (1 - _MOST_DEAD_SHARE) * segment.size:
            groups.append([segment])
    return groups


def due_for_compacting(segments: Sequence[Segment], budget: int) -> list[list[Segment]]:
    """The groups to merge so that as few segments remain as the memory allows.

    A lone segment is rewritten too if it holds dead documents, or if every reader must derive some
    of its arrays in memory.
    """
    return [
        group
        for group in _groups_that_fit(segments, budget)
        if len(group) > 1 or group[0].holds_dead_rows or group[0].data.derived_bytes
    ]


def _groups_that_fit(segments: Iterable[Segment], budget: int) -> Iterator[list[Segment]]:
    """Groups that each fit in memory and in one segment, from the smallest segments up."""
    most = np.array(_MergeDemand(budget, MAX_DOCUMENTS, MAX_POSITIONS))
    group: list[Segment] = []
    used = np.zeros_like(most)
    for segment in sorted(segments, key=lambda segment: segment.live):
        demand = _demand_of(segment)
        if group and (used + demand > most).any():
            yield group
            group = []
            used[:] = 0
        group.append(segment)
        used += demand
    if group:
        yield group


def _demand_of(segment: Segment) -> _MergeDemand:
    if segment.has(POSITIONS):
        positions = segment.reader(POSITIONS).size
        copies_of_tokens = 1
    else:
        positions = int(segment.lengths().sum())
        copies_of_tokens = 2  # They are derived from the postings, and then copied to the draft.
    for_draft = copies_of_tokens * TOKEN_BYTES * positions
    for_draft += memory_to_sort(segment.live, len(segment.fields))
    return _MergeDemand(for_draft + segment.merge_memory(), segment.live, positions)


def merge(folder: Folder, segments: Sequence[Segment], writer: SegmentWriter) -> FileEntry:
    """Write the live documents of these segments as one."""
    vocabulary = unite(segments)
    tokens = bytearray()
    ids = []
    lengths = []
    field_sizes = []
    with progress.task("Merging", sum(segment.live for segment in segments)) as advance:
        for segment, new_numbers in zip(segments, vocabulary.numbers, strict=True):
            documents = segment.live_in_arrival_order()
            ids.append(segment.ids.strings.take(documents))
            lengths.append(segment.lengths()[documents])
            sizes = _append_tokens(tokens, segment, documents, new_numbers.astype(np.uint32))
            field_sizes.append(_without_empty_fields(segment, sizes))
            writer.merge(segment, documents)
            segment.data.release_pages()
            advance(segment.live)
        fields, runs = align_fields(field_sizes)
        draft = Draft(
            ids=Strings.joined(ids),
            terms=vocabulary.terms,
            tokens=np.frombuffer(tokens, np.uint32),
            fields=fields,
            runs=runs,
            lengths=np.concatenate(lengths),
        )
        file, _ = writer.write(folder, draft, np.arange(len(draft.ids)))
        return file


def _append_tokens(
    tokens: bytearray, segment: Segment, documents: Int64Array, new_numbers: UInt32Array
) -> UInt32Array:
    """Append the documents' tokens, renumbered, and return the sizes of their fields."""
    forward_index = segment.read_forward_index()
    bounds = forward_index.bounds_by_document()[documents]
    sizes = np.diff(bounds)
    start = len(tokens)
    tokens += bytes(TOKEN_BYTES * int(sizes.sum()))
    target = np.frombuffer(tokens, np.uint32, offset=start)
    decode_tokens(forward_index.tokens, bounds, new_numbers, target)
    return sizes


def _without_empty_fields(segment: Segment, sizes: UInt32Array) -> tuple[list[str], UInt32Array]:
    """The names and sizes of the fields to keep. One that only dead documents had is dropped."""
    if not segment.has(POSITIONS):
        return ["text"], sizes
    kept = np.flatnonzero(sizes.any(axis=0)).tolist()
    return [segment.fields[column] for column in kept], sizes[:, kept]
