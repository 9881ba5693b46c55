"""Exporting an index as CIFF. Terms are in order, and documents as the segments number them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Array
from ir_lm.errors import InputError
from ir_lm.formats.io.output import check_output, check_same_kind, replacing
from ir_lm.formats.io.sources import PathLike
from ir_lm.index import Index
from ir_lm.integrations.ciff import wire
from ir_lm.integrations.ciff.analysis import describe
from ir_lm.integrations.ciff.wire import (
    number_size,
    text_size,
    write_number,
    write_text,
    write_varint,
)
from ir_lm.jit import inline, kernel
from ir_lm.storage.limits import MAX_INT32, check_limit
from ir_lm.storage.reader.matrix import ColumnReader, Columns, sorted_terms
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.strings.packed import span

# The header's length, and then version 1.
_CIFF_START = re.compile(rb"[\x80-\xff]{0,4}[\0-\x7f]\x08\x01")
_POSTINGS_AT_ONCE = 2**20
_MOST_POSTING_BYTES, _MOST_MESSAGE_BYTES = 14, 64


def export_ciff(index: Index, path: PathLike) -> None:
    """Write the live documents' counts. A name such as `x.ciff.gz` compresses the file."""
    snapshot = index.snapshot
    if not 0 < len(index) < 2**31:
        raise InputError(f"CIFF holds 1 to {2**31 - 1:,} documents, not {len(index):,}")
    check_output(path, index.path.iterdir() if index.path else ())
    check_same_kind(path, _CIFF_START.match)
    live = [np.flatnonzero(~segment.dead) for segment in snapshot.segments]
    with replacing(path) as stream:
        for part in (_header(snapshot), _lists(snapshot, live), _records(snapshot, live)):
            for piece in part:
                stream.write(piece.data)


def _header(snapshot: Snapshot) -> Iterator[Array]:
    statistics = snapshot.statistics
    sizes = [statistics.vocabulary, statistics.documents]
    numbers = np.array([1, *sizes, *sizes, statistics.tokens])
    mean = np.array([statistics.average_length], "<f8").view(np.uint8)
    text = np.frombuffer(describe(snapshot.manifest.settings.analyzer).encode(), np.uint8)
    yield _encode_header(numbers, mean, text)


def _lists(snapshot: Snapshot, live: list[Array]) -> Iterator[Array]:
    (words, df), reader = sorted_terms(snapshot), ColumnReader(snapshot, live)
    costs = df + len(live)  # A term also takes a number for each segment.
    cuts = np.flatnonzero(np.diff(costs.cumsum() // _POSTINGS_AT_ONCE)) + 1
    with progress.task("Writing CIFF", len(words)) as advance:
        for start, stop in pairwise([0, *cuts.tolist(), len(words)]):
            own = words.take(np.arange(start, stop))
            terms = snapshot.look_up(own)
            encoded, largest = _encode_lists(own.blob, own.starts, terms.cf, reader.read(terms))
            # No reader of Protocol Buffers takes a larger message.
            check_limit(largest, MAX_INT32, "bytes in one postings list", "divide the collection")
            yield encoded
            advance(len(own))


def _records(snapshot: Snapshot, live: list[Array]) -> Iterator[Array]:
    done = 0
    for segment, documents in zip(snapshot.segments, live, strict=True):
        ids = segment.ids.strings.take(documents)
        yield _encode_records(ids.blob, ids.starts, segment.lengths()[documents], done)
        done += len(documents)


@kernel
def _encode_header(numbers: Array, mean: Array, text: Array) -> Array:
    size = 1 + len(mean) + text_size(len(text))
    for number in numbers:
        size += number_size(number)
    data = np.empty(size + _MOST_MESSAGE_BYTES, np.uint8)
    at = write_varint(data, 0, size)
    for field in range(len(numbers)):
        at = write_number(data, at, field + 1 << 3, numbers[field])
    at = write_varint(data, at, wire.MEAN_LENGTH)
    for byte in mean:
        data[at], at = byte, at + 1
    return data[: write_text(data, at, wire.DESCRIPTION, text, 0, len(text))]


@inline
def _posting(columns: Columns, first: Any, entry: Any) -> tuple[Any, Any, Any]:
    """Its gap from the posting before, its count and its size."""
    gap = np.int64(columns.rows[entry]) - (columns.rows[entry - 1] if entry > first else 0)
    count = np.int64(columns.counts[entry])
    return gap, count, number_size(gap) + number_size(count)


@kernel
def _encode_lists(text: Array, starts: Array, cf: Array, columns: Columns) -> tuple[Array, int]:
    """The terms' postings lists, and the size of the largest."""
    room = len(text) + _MOST_MESSAGE_BYTES * len(cf) + _MOST_POSTING_BYTES * len(columns.rows)
    data, at = np.empty(room, np.uint8), 0
    largest = 0
    for term in range(len(cf)):
        start, length = span(starts, term)
        first, stop = columns.starts[term], columns.starts[term + 1]
        size = text_size(length) + number_size(stop - first) + number_size(cf[term])
        for entry in range(first, stop):
            size += 2 + _posting(columns, first, entry)[2]
        largest = max(largest, size)
        at = write_text(data, write_varint(data, at, size), wire.TERM, text, start, length)
        at = write_number(data, write_number(data, at, wire.DF, stop - first), wire.CF, cf[term])
        for entry in range(first, stop):
            gap, count, size = _posting(columns, first, entry)
            at = write_number(data, at, wire.POSTING, size)
            at = write_number(data, at, wire.DOCUMENT_GAP, gap)
            at = write_number(data, at, wire.COUNT, count)
    return data[:at], largest


@kernel
def _encode_records(text: Array, starts: Array, lengths: Array, first: int) -> Array:
    data, at = np.empty(len(text) + _MOST_MESSAGE_BYTES * len(lengths), np.uint8), 0
    for row in range(len(lengths)):
        start, length = span(starts, row)
        size = number_size(first + row) + text_size(length) + number_size(lengths[row])
        at = write_number(data, write_varint(data, at, size), wire.NUMBER, first + row)
        at = write_text(data, at, wire.ID, text, start, length)
        at = write_number(data, at, wire.LENGTH, lengths[row])
    return data[:at]
