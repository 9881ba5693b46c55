"""Exporting an index as CIFF. Terms are in order, and documents as the segments number them."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Int64Array, UInt8Array, UInt32Array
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
from ir_lm.jit import inline, kernel, signed
from ir_lm.storage.limits import MAX_INT32, check_limit
from ir_lm.storage.reader.matrix import ColumnReader, MatrixColumns, sorted_terms
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.strings.packed import span

_CIFF_VERSION = 1
_MAX_DOCUMENTS = MAX_INT32
# The header's length, and then version 1.
_CIFF_START = re.compile(rb"[\x80-\xff]{0,4}[\0-\x7f]\x08\x01")

# More would take more memory, and fewer more calls.
_POSTINGS_AT_ONCE = 2**20

# The most bytes of a posting, and of the numbers and keys in any other message.
_MOST_POSTING_BYTES = 14
_MOST_MESSAGE_BYTES = 64


def export_ciff(index: Index, path: PathLike) -> None:
    """Write the counts of an index's documents as a CIFF file.

    Parameters
    ----------
    index
        The index. Its deleted documents are left out.
    path
        The file. A name such as `x.ciff.gz` compresses it, and `-` is standard output.

    Examples
    --------
    >>> from ir_lm import Index
    >>> from ir_lm.integrations.ciff import export_ciff, import_ciff
    >>> export_ciff(Index.build({"a": "high tide", "b": "full moon"}), "sea.ciff")
    >>> import_ciff("sea.ciff").search("tides").ids
    ['a']
    """
    snapshot = index.snapshot
    if not 0 < len(index) <= _MAX_DOCUMENTS:
        raise InputError(f"CIFF holds 1 to {_MAX_DOCUMENTS:,} documents, not {len(index):,}")
    check_output(path, index.path.iterdir() if index.path else ())
    check_same_kind(path, _CIFF_START.match)
    live = [np.flatnonzero(~segment.dead) for segment in snapshot.segments]
    with replacing(path) as stream:
        for piece in chain([_header(snapshot)], _lists(snapshot, live), _records(snapshot, live)):
            stream.write(piece.data)


def _header(snapshot: Snapshot) -> UInt8Array:
    statistics = snapshot.statistics
    # The file holds the whole index, so its own sizes and the index's are the same.
    sizes = [statistics.vocabulary, statistics.documents]
    numbers = np.array([_CIFF_VERSION, *sizes, *sizes, statistics.tokens], np.int64)
    mean_length = np.array([statistics.average_length], "<f8").view(np.uint8)
    description = describe(snapshot.manifest.analyzer).encode()
    return _encode_header(numbers, mean_length, np.frombuffer(description, np.uint8))


def _lists(snapshot: Snapshot, live: list[Int64Array]) -> Iterator[UInt8Array]:
    all_terms, df = sorted_terms(snapshot)
    reader = ColumnReader(snapshot, live)
    costs = df + len(live)  # A term also takes a number for each segment.
    cuts = np.flatnonzero(np.diff(costs.cumsum() // _POSTINGS_AT_ONCE)) + 1
    with progress.task("Writing CIFF", len(all_terms)) as advance:
        for start, stop in pairwise([0, *cuts.tolist(), len(all_terms)]):
            texts = all_terms.take(np.arange(start, stop))
            terms = snapshot.look_up(texts)
            encoded, largest = _encode_lists(texts.blob, texts.starts, terms.cf, reader.read(terms))
            # No reader of Protocol Buffers takes a larger message.
            check_limit(largest, MAX_INT32, "bytes in one postings list", "divide the collection")
            yield encoded
            advance(len(texts))


def _records(snapshot: Snapshot, live: list[Int64Array]) -> Iterator[UInt8Array]:
    first_number = 0
    for segment, documents in zip(snapshot.segments, live, strict=True):
        ids = segment.ids.strings.take(documents)
        yield _encode_records(ids.blob, ids.starts, segment.lengths()[documents], first_number)
        first_number += len(documents)


@kernel
def _encode_header(
    numbers: Int64Array, mean_length: UInt8Array, description: UInt8Array
) -> UInt8Array:
    """The header's message. `numbers` are its first fields, in order."""
    size = 1 + len(mean_length) + text_size(len(description))
    for number in numbers:
        size += number_size(number)
    data = np.empty(size + _MOST_MESSAGE_BYTES, np.uint8)
    end = write_varint(data, 0, size)
    for index in range(len(numbers)):
        end = write_number(data, end, wire.key_of(index + 1, wire.VARINT), numbers[index])
    end = write_varint(data, end, wire.MEAN_LENGTH)
    for byte in mean_length:
        data[end] = byte
        end += 1
    end = write_text(data, end, wire.DESCRIPTION, description, 0, len(description))
    return data[:end]


@inline
def _posting(columns: MatrixColumns, first: int, entry: int) -> tuple[int, int, int]:
    """A posting's gap from the one before it, its count, and the size of its message."""
    previous = columns.rows[entry - 1] if entry > first else 0
    gap = signed(columns.rows[entry]) - previous
    count = signed(columns.counts[entry])
    return gap, count, number_size(gap) + number_size(count)


@kernel
def _encode_lists(
    terms: UInt8Array, term_starts: UInt32Array, cf: Int64Array, columns: MatrixColumns
) -> tuple[UInt8Array, int]:
    """The messages of the terms' postings lists, and the size of the largest."""
    room = len(terms) + _MOST_MESSAGE_BYTES * len(cf) + _MOST_POSTING_BYTES * len(columns.rows)
    data = np.empty(room, np.uint8)
    end = 0
    largest = 0
    for term in range(len(cf)):
        start, length = span(term_starts, term)
        first = columns.starts[term]
        stop = columns.starts[term + 1]
        df = stop - first
        # A message follows its size, so the postings are measured before they are written.
        list_size = text_size(length) + number_size(df) + number_size(cf[term])
        for entry in range(first, stop):
            _, _, size = _posting(columns, first, entry)
            list_size += number_size(size) + size
        largest = max(largest, list_size)
        end = write_varint(data, end, list_size)
        end = write_text(data, end, wire.TERM, terms, start, length)
        end = write_number(data, end, wire.DF, df)
        end = write_number(data, end, wire.CF, cf[term])
        for entry in range(first, stop):
            gap, count, size = _posting(columns, first, entry)
            end = write_number(data, end, wire.POSTING, size)
            end = write_number(data, end, wire.DOCUMENT_GAP, gap)
            end = write_number(data, end, wire.COUNT, count)
    return data[:end], largest


@kernel
def _encode_records(
    ids: UInt8Array, id_starts: UInt32Array, lengths: Int64Array, first_number: int
) -> UInt8Array:
    """The messages of the documents' records, numbered from `first_number`."""
    data = np.empty(len(ids) + _MOST_MESSAGE_BYTES * len(lengths), np.uint8)
    end = 0
    for row in range(len(lengths)):
        number = first_number + row
        id_start, id_length = span(id_starts, row)
        size = number_size(number) + text_size(id_length) + number_size(lengths[row])
        end = write_varint(data, end, size)
        end = write_number(data, end, wire.NUMBER, number)
        end = write_text(data, end, wire.ID, ids, id_start, id_length)
        end = write_number(data, end, wire.LENGTH, lengths[row])
    return data[:end]
