"""Kernels that read CIFF a piece at a time, and trust nothing in it.

Each starts items only before `stop` and reads only before `end`. Unless the file ends there, the
caller leaves MAX_FIELD_BYTES between the two, so that no sound item is cut.
"""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.integrations.ciff import wire
from ir_lm.integrations.ciff.wire import read_field, read_varint
from ir_lm.jit import inline, kernel, subroutine

MAX_FIELD_BYTES = 1 << 20

SOUND, MALFORMED, CUT, BAD_DOCUMENT, BAD_COUNT, BAD_DF, BAD_TEXT, BAD_NUMBER = range(8)

# The places in `Output.state`. The first three say how much of the output is filled.
TEXT_BYTES, ROWS, POSTINGS, DONE, LEFT, DOCUMENT, FOUND, STATED_DF, TERM_BYTES = range(9)
STATE_SIZE = 9
_BETWEEN_LISTS = -1


class Output(NamedTuple):
    state: Array
    text: Array
    """Terms or ids, each ended by NUL."""
    values: Array
    """For each of them, its df or its stated length."""
    postings: Array
    term: Array
    """The term of the list being read, which may span many pieces."""


def new_output(piece_bytes: int) -> Output:
    """Large enough for whatever a piece may hold."""
    state = np.zeros(STATE_SIZE, np.int64)
    state[LEFT] = _BETWEEN_LISTS
    return Output(
        state,
        np.empty(2 * piece_bytes + MAX_FIELD_BYTES + 2, np.uint8),
        np.empty(piece_bytes + 1, np.int64),
        np.empty((piece_bytes // 4 + 1, 2), np.uint32),
        np.empty(piece_bytes, np.uint8),
    )


@kernel
def read_header(data: Array, end: int, numbers: Array) -> tuple[int, int, int]:
    """Fills `numbers` by field. Returns where the description starts and stops, and the end."""
    size, at = read_varint(data, 0, end)
    if not 0 <= size <= end - at:
        return 0, 0, wire.BROKEN
    end, start, stop = at + size, 0, 0
    while at < end:
        key, value, at = read_field(data, at, end)
        if key == wire.DESCRIPTION:
            start, stop = at - value, at
        elif key & 7 == wire.VARINT and 0 <= key >> 3 < len(numbers):
            numbers[key >> 3] = value
    return start, stop, at


@subroutine
def _add_row(output: Output, text: Array, start: Any, length: Any, value: Any) -> Any:
    state = output.state
    for offset in range(length):
        if text[start + offset] == 0:
            return BAD_TEXT
        output.text[state[TEXT_BYTES] + offset] = text[start + offset]
    output.text[state[TEXT_BYTES] + length], output.values[state[ROWS]] = 0, value
    state[TEXT_BYTES] += length + 1
    state[ROWS] += 1
    state[DONE] += 1
    return SOUND


@inline
def _add_posting(data: Array, at: Any, end: Any, documents: int, output: Output) -> Any:
    state, gap, count = output.state, 0, 0
    while at < end:
        key, value, at = read_field(data, at, end)
        if key == wire.DOCUMENT_GAP:
            gap = value
        elif key == wire.COUNT:
            count = value
    if at != end:
        return MALFORMED
    if not (state[FOUND] > 0) <= gap < documents - state[DOCUMENT]:
        return BAD_DOCUMENT
    if not 0 < count < 2**31:
        return BAD_COUNT
    state[DOCUMENT] += gap
    row = np.uint64(state[POSTINGS])
    output.postings[row, 0], output.postings[row, 1] = state[DOCUMENT], count
    state[POSTINGS] += 1
    state[FOUND] += 1
    return SOUND


@kernel
def read_lists(
    data: Array, at: int, stop: int, end: int, lists: int, documents: int, output: Output
) -> tuple[int, int]:
    """Returns the position reached, and the fault if there is one."""
    state, fault = output.state, SOUND
    while state[DONE] < lists and fault == SOUND and (at < stop or state[LEFT] == 0):
        if state[LEFT] == 0:
            if state[STATED_DF] != state[FOUND]:
                return at, BAD_DF
            fault = _add_row(output, output.term, 0, state[TERM_BYTES], state[FOUND])
            state[LEFT] = _BETWEEN_LISTS
        elif state[LEFT] == _BETWEEN_LISTS:
            state[LEFT], at = read_varint(data, at, end)
            state[DOCUMENT] = state[FOUND] = state[STATED_DF] = state[TERM_BYTES] = 0
            if at > end or not 0 < state[LEFT] < 2**31:
                return at, MALFORMED
        else:
            key, value, after = read_field(data, at, min(end, at + state[LEFT]))
            if after > end or after - at > MAX_FIELD_BYTES:
                return at, CUT if stop == end < at + state[LEFT] else MALFORMED
            if key == wire.POSTING:
                fault = _add_posting(data, after - value, after, documents, output)
            elif key == wire.DF:
                state[STATED_DF] = value
            elif key == wire.TERM:
                state[TERM_BYTES] = value
                for offset in range(value):
                    output.term[offset] = data[after - value + offset]
            state[LEFT] -= after - at
            at = after
    return at, fault


@kernel
def read_records(
    data: Array, at: int, stop: int, end: int, records: int, documents: int, output: Output
) -> tuple[int, int]:
    """As `read_lists`. Records may come in any order, so their numbers go to `postings`."""
    state = output.state
    while state[DONE] < records and at < stop:
        size, at = read_varint(data, at, end)
        if not 0 <= size <= end - at:
            return at, CUT if stop == end else MALFORMED
        last, number, length, start, id_bytes = at + size, 0, 0, 0, 0
        while at < last:
            key, value, at = read_field(data, at, last)
            if key == wire.NUMBER:
                number = value
            elif key == wire.LENGTH:
                length = value
            elif key == wire.ID:
                start, id_bytes = at - value, value
        if at != last:
            return at, MALFORMED
        if not 0 <= number < documents:
            return at, BAD_NUMBER
        if id_bytes == 0 or _add_row(output, data, start, id_bytes, length) != SOUND:
            return at, BAD_TEXT
        output.postings[state[POSTINGS], 0] = number
        state[POSTINGS] += 1
    return at, SOUND
