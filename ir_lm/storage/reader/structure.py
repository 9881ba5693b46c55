"""Checking that an index's arrays agree with each other, which checksums alone cannot show."""

from collections.abc import Iterator

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import DamagedError
from ir_lm.storage.limits import MAX_COLUMNS
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.postings.layout import MAX_BLOCKS, MAX_OFFSET_BITS, MIN_OFFSET_BITS
from ir_lm.storage.segment.segment import Segment

Checks = Iterator[tuple[str, bool]]
"""What was checked, and whether it is sound. A check may rely on those before it."""


def check_structure(snapshot: Snapshot) -> None:
    """Raise `DamagedError` at the first array whose sizes or numbers do not fit the others."""
    for segment in snapshot.segments:
        for what, is_sound in _segment_checks(segment):
            if not is_sound:
                raise segment.data.damaged(f"its {what} do not agree with the rest")
    documents = sum(segment.live for segment in snapshot.segments)
    tokens = sum(int(segment.frequencies[:, 1].sum()) for segment in snapshot.segments)
    if (documents, tokens) != (snapshot.statistics.documents, snapshot.statistics.tokens):
        raise DamagedError(
            f"{snapshot.folder} is damaged: its statistics are not those of its segments; "
            "restore it or build it again"
        )


def _segment_checks(segment: Segment) -> Checks:
    data = segment.data
    size = segment.size
    terms = len(segment.terms.strings)
    yield "ids", _rises(data["ids_starts"], size, len(data["ids_text"]))
    yield "terms", _rises(data["terms_starts"], terms, len(data["terms_text"]))
    yield "postings", _rises(data["term_starts"], terms, len(data["postings"]))

    place_bits, windows, dense_terms = data["layout"].tolist()
    yield "windows", MIN_OFFSET_BITS <= place_bits <= MAX_OFFSET_BITS
    yield "windows", windows == len(segment.block_starts) <= MAX_BLOCKS
    yield "windows", _all_below(data["posting_windows"], windows)
    yield "cells", _rises(data["cell_starts"], dense_terms * windows, len(data["postings"]))

    shapes = data["document_shapes"]
    yield "shapes", len(shapes) == size and _all_below(shapes, len(data["shapes"]))
    yield "deletions", len(segment.dead) == size and size - segment.dead.sum() == segment.live
    live_tokens = segment.lengths()[~segment.dead].sum()
    yield "frequencies", len(segment.frequencies) == terms
    yield "frequencies", segment.frequencies[:, 1].sum() == live_tokens
    if segment.minimal:
        return

    bounds = data["field_bounds"]
    yield "tokens", _all_below(data["tokens"], terms)
    yield "fields", len(segment.fields) <= MAX_COLUMNS
    yield "fields", bounds.shape == (size, len(segment.stored_columns) + 1)
    yield "fields", bool((bounds[:, :-1] <= bounds[:, 1:]).all())
    yield "fields", _all_below(bounds, len(data["tokens"]) + 1)
    yield "rows", len(data["rows"]) == size and _all_below(data["rows"], data.settings["rows"])
    yield "metadata", _all_below(data["facet_documents"], size)
    yield "metadata", _all_below(data["facet_keys"], len(segment.metadata_keys))


def _rises(starts: Array, items: int, room: int) -> bool:
    """Whether these can be the starts of so many items, and the last one's end, in so much room."""
    if len(starts) != items + 1:
        return False
    return bool(np.all(starts[:-1] <= starts[1:]) and starts[-1] <= room)


def _all_below(numbers: Array, limit: int) -> bool:
    return numbers.size == 0 or int(numbers.max()) < limit
