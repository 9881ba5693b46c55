"""How often two terms stand close together, in one reading of each document.

The counts are those of the operators #od1 and #uw with two words, whose general matcher
(ranking/operators/extents.py) takes twice as long. The stages of word order ask for many pairs.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.analysis.tokens import parts_covered, term_of
from ir_lm.arrays import Int64Array, Matrix
from ir_lm.jit import Bundle, inline, kernel, signed, unsigned
from ir_lm.storage.addresses import segment_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import ForwardIndex, borrow_document, prefetch_documents
from ir_lm.storage.segment.token_codes import Tokens, token_at


class Nearness(NamedTuple):
    """Counts with an element for each document. None crosses the end of a field."""

    in_a_row: Int64Array
    """The second term stands after the first, with so many positions between."""
    phrases: Int64Array
    """Those of them that do not overlap an earlier one."""
    windows: Int64Array
    """Both stand within a width, in any order. These do not overlap either."""


class _Extents(NamedTuple):
    """Where each occurrence in a field begins and ends, with a row for each of the two terms."""

    begins: Matrix[Int64Array]
    ends: Matrix[Int64Array]


def count_near(
    snapshot: Snapshot, numbers: Int64Array, addresses: Int64Array, gaps: int, width: int
) -> Nearness:
    """Count a pair, given as two rows of `Terms.numbers`, in these documents."""
    found = Nearness(*np.zeros((len(Nearness._fields), len(addresses)), np.int64))
    _count_near(snapshot.forward_index, numbers, addresses, gaps, width, found)
    return found


@kernel
def _count_near(
    forward: Bundle[ForwardIndex],
    numbers: Matrix[Int64Array],
    addresses: Int64Array,
    gaps: int,
    width: int,
    found: Nearness,
) -> None:
    """Add to `found`, field by field."""
    room = 0
    for address in addresses:
        _, bounds = borrow_document(forward, address)
        room = max(room, signed(bounds[-1]) - signed(bounds[0]))
    extents = _Extents(np.empty((2, room), np.int64), np.empty((2, room), np.int64))
    for row in range(len(addresses)):
        prefetch_documents(forward, addresses, row)
        tokens, bounds = borrow_document(forward, addresses[row])
        first = numbers[0, segment_of(addresses[row])]
        second = numbers[1, segment_of(addresses[row])]
        for column in range(len(bounds) - 1):
            start = signed(bounds[column])
            firsts, seconds = _locate(
                tokens, start, signed(bounds[column + 1]), first, second, extents
            )
            in_a_row, phrases = _count_in_a_row(extents, firsts, seconds, gaps)
            found.in_a_row[row] += in_a_row
            found.phrases[row] += phrases
            found.windows[row] += _count_windows(extents, firsts, seconds, width, first == second)


@inline
def _locate(
    tokens: Tokens, start: int, stop: int, first: int, second: int, extents: _Extents
) -> tuple[int, int]:
    """Write the extents of both terms among some tokens. Returns how many each has."""
    firsts = 0
    seconds = 0
    position = 0
    for index in range(start, stop):
        token = token_at(tokens, index)
        covers = parts_covered(token)
        if term_of(token) == first:
            extents.begins[0, unsigned(firsts)] = position
            extents.ends[0, unsigned(firsts)] = position + max(covers, 1)
            firsts += 1
        if term_of(token) == second:
            extents.begins[1, unsigned(seconds)] = position
            extents.ends[1, unsigned(seconds)] = position + max(covers, 1)
            seconds += 1
        position += covers == 0
    return firsts, seconds


@inline
def _count_in_a_row(extents: _Extents, firsts: int, seconds: int, gaps: int) -> tuple[int, int]:
    """How often the second term follows the first, and how often without overlapping."""
    in_a_row = 0
    apart = 0
    last_end = 0
    second = 0
    for first in range(firsts):
        wanted = extents.ends[0, first] + gaps
        # A joined form ends after its first part, which may be the same term.
        while second and extents.begins[1, second - 1] >= wanted:
            second -= 1
        while second < seconds and extents.begins[1, second] < wanted:
            second += 1
        if second < seconds and extents.begins[1, second] == wanted:
            in_a_row += 1
            if extents.begins[0, first] >= last_end:
                apart += 1
                last_end = extents.ends[1, second]
    return in_a_row, apart


@inline
def _count_windows(extents: _Extents, firsts: int, seconds: int, width: int, are_same: bool) -> int:
    """From each occurrence of either term, take the shortest stretch that holds both."""
    count = 0
    next_begin = 0
    first = 0
    # A term that is paired with itself needs its next occurrence.
    second = signed(are_same)
    while first < firsts and second < seconds:
        first_begin = extents.begins[0, first]
        second_begin = extents.begins[1, second]
        begin = min(first_begin, second_begin)
        end = max(0 if are_same else extents.ends[0, first], extents.ends[1, second])
        # Each place is tried once, though a joined form and its first part share one.
        if begin >= next_begin:
            fits = end - begin <= width
            count += fits
            next_begin = end if fits else begin + 1
        first += first_begin == begin
        second += are_same or second_begin == begin
    return count
