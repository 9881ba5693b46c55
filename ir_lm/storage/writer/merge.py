"""Which segments to merge, and making one draft of their live documents."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from ir_lm import progress
from ir_lm.formats.documents.source import as_batches
from ir_lm.jit.workers import Workers
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry
from ir_lm.storage.reader.vocabulary import unite
from ir_lm.storage.segment.draft import (
    MAX_POSITIONS,
    Draft,
    Originals,
    working_memory,
    write_segment,
)
from ir_lm.storage.segment.fields import align_fields
from ir_lm.storage.segment.metadata import memory_to_merge
from ir_lm.storage.segment.positions import copy_tokens
from ir_lm.storage.segment.postings.layout import MAX_DOCUMENTS
from ir_lm.storage.segment.segment import Segment
from ir_lm.strings import Strings

MERGE_FACTOR = 8
_SMALLEST_TIER = 64
_MOST_DEAD = 0.3


def due_for_merging(segments: Sequence[Segment], budget: int) -> list[list[Segment]]:
    """MERGE_FACTOR segments of like size become one, so a document is rewritten log N times."""
    tiers = defaultdict(list)
    for segment in segments:
        tiers[int(math.log(max(segment.live / _SMALLEST_TIER, 1), MERGE_FACTOR))].append(segment)
    groups = []
    for tier in tiers.values():
        if len(tier) >= MERGE_FACTOR:
            groups += [group for group in _pack(tier, budget) if len(group) > 1]
    chosen = set(chain(*groups))
    worn = [each for each in segments if each.live < (1 - _MOST_DEAD) * each.size]
    return groups + [[segment] for segment in worn if segment not in chosen]


def due_for_compacting(segments: Sequence[Segment], budget: int) -> list[list[Segment]]:
    """A lone segment is rewritten too, if it holds dead documents or repeats a field's column."""
    groups = _pack(segments, budget)
    return [it for it in groups if len(it) > 1 or it[0].holds_dead_rows or it[0].repeats_columns]


def _pack(segments: Iterable[Segment], budget: int) -> Iterator[list[Segment]]:
    """Groups that each fit in memory and in one segment."""
    limits = np.array([budget, MAX_DOCUMENTS, MAX_POSITIONS])
    group: list[Segment] = []
    used = np.zeros(3, np.int64)
    for segment in sorted(segments, key=lambda each: each.live):
        demand = _demand(segment)
        if group and (used + demand > limits).any():
            yield group
            group, used = [], np.zeros(3, np.int64)
        group.append(segment)
        used += demand
    if group:
        yield group


def _demand(segment: Segment) -> tuple[int, int, int]:
    """The memory, documents and positions that a segment brings to a merge."""
    data, terms = segment.data, len(segment.frequencies)
    positions = int(segment.lengths().sum()) if segment.minimal else data.size_of("tokens") // 4
    held = 4 * positions + (4 * positions if segment.minimal else data.size_of("stored"))
    if not segment.minimal:
        held += memory_to_merge(data)
    if segment.repeats_columns:
        held += 4 * positions + data.size_of("field_bounds")
    held += 3 * data.size_of("ids_text")
    working = working_memory(segment.live, len(segment.fields), positions, terms)
    return held + working, segment.live, positions


def merge(folder: Folder, segments: Sequence[Segment], workers: Workers) -> FileEntry:
    vocabulary = unite(segments)
    tokens, ids, parts, lengths = bytearray(), [], [], []
    originals = None if segments[0].minimal else Originals(workers)
    with progress.task("Merging", sum(segment.live for segment in segments)) as advance:
        for segment, new_numbers in zip(segments, vocabulary.numbers, strict=True):
            documents, forward = segment.live_in_arrival_order(), segment.read_forward()
            bounds = forward.bounds[documents]
            positions, start = np.diff(bounds), len(tokens)
            tokens += bytes(4 * int(positions.sum()))
            copy_tokens(
                forward.tokens,
                bounds,
                new_numbers.astype(np.uint32),
                np.frombuffer(tokens, np.uint32, offset=start),
            )
            lengths.append(segment.lengths()[documents])
            ids.append(segment.ids.strings.take(documents))
            if originals:
                # A field that only dead documents had loses its column.
                used = _copy_documents(segment, originals)
                kept = [column for column, name in enumerate(segment.fields) if name in used]
                parts.append(([segment.fields[column] for column in kept], positions[:, kept]))
            else:
                parts.append((["text"], positions))
            segment.data.release_pages()
            advance(segment.live)
        all_tokens = np.frombuffer(tokens, np.uint32)
        draft = Draft(
            Strings.joined(ids),
            vocabulary.terms,
            all_tokens,
            *align_fields(parts),
            np.concatenate(lengths),
            originals,
        )
        return write_segment(folder, draft, np.arange(len(draft.ids)), workers)[0]


def _copy_documents(segment: Segment, originals: Originals) -> set[str]:
    """Add a segment's live documents as they were given. Returns the fields that they have."""
    fields: set[str] = set()
    for batch in as_batches(segment.documents()):
        originals.add(batch)
        fields.update(batch.fields)
    return fields
