"""Kernels that read CIFF a piece at a time, and trust nothing in it.

Each starts items only before `stop` and reads only before `end`. Unless the file ends there, the
caller leaves MAX_FIELD_BYTES between the two, so that no sound item is cut. A postings list may be
longer than a piece, so the kernels keep their place in it from one call to the next.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Int64Array, Matrix, UInt8Array, UInt32Array
from ir_lm.integrations.ciff import wire
from ir_lm.integrations.ciff.wire import read_field, read_varint
from ir_lm.jit import inline, kernel, subroutine, unsigned
from ir_lm.storage.limits import MAX_INT32

MAX_FIELD_BYTES = 1 << 20

# What a kernel found wrong, if anything.
SOUND = 0
MALFORMED = 1
CUT = 2
BAD_DOCUMENT = 3
BAD_COUNT = 4
BAD_DF = 5
BAD_TEXT = 6
BAD_NUMBER = 7

_BETWEEN_LISTS = -1
_LEAST_POSTING_BYTES = 4

_STATE = np.dtype(
    [
        # How much of each array of the output this piece has filled.
        ("text_bytes", np.int64),
        ("rows", np.int64),
        ("postings", np.int64),
        # How many lists or records are finished, in all the pieces so far.
        ("messages", np.int64),
        # The list being read.
        ("bytes_left", np.int64),
        ("last_document", np.int64),
        ("found_df", np.int64),
        ("stated_df", np.int64),
        ("term_bytes", np.int64),
    ]
)


class ParserOutput(NamedTuple):
    """Where the kernels put what they find in one piece: a row for each list or record."""

    state: Annotated[NDArray[np.void], _STATE]
    """One record of `_STATE`."""
    text: UInt8Array
    """Each row's term or id, with a NUL."""
    values: Int64Array
    """Each row's df or stated length."""
    postings: Matrix[UInt32Array]
    """Pairs of a document and a count. For records, each one's document number comes first."""
    term: UInt8Array
    """The term of the list being read."""


def new_output(piece_bytes: int) -> ParserOutput:
    """An output that is large enough for whatever a piece may hold."""
    state = np.zeros(1, _STATE)
    state["bytes_left"] = _BETWEEN_LISTS
    return ParserOutput(
        state=state,
        text=np.empty(2 * piece_bytes + MAX_FIELD_BYTES + 2, np.uint8),
        values=np.empty(piece_bytes + 1, np.int64),
        postings=np.empty((piece_bytes // _LEAST_POSTING_BYTES + 1, 2), np.uint32),
        term=np.empty(piece_bytes, np.uint8),
    )


def empty(output: ParserOutput) -> None:
    """Make the output ready for the next piece."""
    for filled in ("text_bytes", "rows", "postings"):
        output.state[filled] = 0


@kernel
def read_header(data: UInt8Array, end: int, numbers: Int64Array) -> tuple[int, int, int]:
    """Fill `numbers` by field. Returns where the description starts and stops, and the end."""
    size, position = read_varint(data, 0, end)
    if not 0 <= size <= end - position:
        return 0, 0, wire.BROKEN
    header_end = position + size
    start = 0
    stop = 0
    while position < header_end:
        key, value, position = read_field(data, position, header_end)
        if key == wire.DESCRIPTION:
            start = position - value
            stop = position
        elif wire.type_of(key) == wire.VARINT and 0 <= wire.field_of(key) < len(numbers):
            numbers[wire.field_of(key)] = value
    return start, stop, position


@subroutine
def _add_row(output: ParserOutput, text: UInt8Array, start: int, length: int, value: int) -> int:
    """Finish a list or a record, given its term or id. Returns the fault."""
    state = output.state[0]
    for offset in range(length):
        if text[start + offset] == 0:
            return BAD_TEXT
        output.text[state.text_bytes + offset] = text[start + offset]
    output.text[state.text_bytes + length] = 0
    output.values[state.rows] = value
    state.text_bytes += length + 1
    state.rows += 1
    state.messages += 1
    return SOUND


@inline
def _add_posting(
    data: UInt8Array, position: int, end: int, documents: int, output: ParserOutput
) -> int:
    """Read the posting that lies between `position` and `end`. Returns the fault."""
    state = output.state[0]
    gap = 0
    count = 0
    while position < end:
        key, value, position = read_field(data, position, end)
        if key == wire.DOCUMENT_GAP:
            gap = value
        elif key == wire.COUNT:
            count = value
    if position != end:
        return MALFORMED
    # Only a list's first gap may be 0, since it counts from document 0.
    least_gap = state.found_df > 0
    if not least_gap <= gap < documents - state.last_document:
        return BAD_DOCUMENT
    if not 0 < count <= MAX_INT32:
        return BAD_COUNT
    state.last_document += gap
    output.postings[unsigned(state.postings), 0] = state.last_document
    output.postings[unsigned(state.postings), 1] = count
    state.postings += 1
    state.found_df += 1
    return SOUND


@kernel
def read_lists(
    data: UInt8Array, stop: int, end: int, lists: int, documents: int, output: ParserOutput
) -> tuple[int, int]:
    """Read postings lists, until `lists` are finished. Returns the position and the fault."""
    state = output.state[0]
    position = 0
    fault = SOUND
    while state.messages < lists and fault == SOUND and (position < stop or state.bytes_left == 0):
        if state.bytes_left == 0:
            # The end of a list.
            if state.stated_df != state.found_df:
                return position, BAD_DF
            fault = _add_row(output, output.term, 0, state.term_bytes, state.found_df)
            state.bytes_left = _BETWEEN_LISTS
        elif state.bytes_left == _BETWEEN_LISTS:
            # The start of one.
            state.bytes_left, position = read_varint(data, position, end)
            if position > end or not 0 < state.bytes_left <= MAX_INT32:
                return position, MALFORMED
            state.last_document = 0
            state.found_df = 0
            state.stated_df = 0
            state.term_bytes = 0
        else:
            # One of its fields.
            list_end = position + state.bytes_left
            key, value, after = read_field(data, position, min(end, list_end))
            if after > end or after - position > MAX_FIELD_BYTES:
                is_cut = stop == end and end < list_end
                return position, CUT if is_cut else MALFORMED
            if key == wire.POSTING:
                fault = _add_posting(data, after - value, after, documents, output)
            elif key == wire.DF:
                state.stated_df = value
            elif key == wire.TERM:
                state.term_bytes = value
                for offset in range(value):
                    output.term[offset] = data[after - value + offset]
            state.bytes_left = list_end - after
            position = after
    return position, fault


@kernel
def read_records(
    data: UInt8Array, stop: int, end: int, records: int, documents: int, output: ParserOutput
) -> tuple[int, int]:
    """As `read_lists`, for documents' records. Those may come in any order."""
    state = output.state[0]
    position = 0
    while state.messages < records and position < stop:
        size, position = read_varint(data, position, end)
        if not 0 <= size <= end - position:
            return position, CUT if stop == end else MALFORMED
        record_end = position + size
        number = 0
        length = 0
        id_start = 0
        id_bytes = 0
        while position < record_end:
            key, value, position = read_field(data, position, record_end)
            if key == wire.NUMBER:
                number = value
            elif key == wire.LENGTH:
                length = value
            elif key == wire.ID:
                id_start = position - value
                id_bytes = value
        if position != record_end:
            return position, MALFORMED
        if not 0 <= number < documents:
            return position, BAD_NUMBER
        if id_bytes == 0 or _add_row(output, data, id_start, id_bytes, length) != SOUND:
            return position, BAD_TEXT
        output.postings[state.postings, 0] = number
        state.postings += 1
    return position, SOUND
