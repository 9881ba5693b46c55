"""The terms of all segments as one vocabulary.

Each segment numbers its terms in its own way. So the index knows a term by a row of numbers, one
for each segment, and its frequencies are the sums of the segments' own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Int64Array, Matrix, UInt8Array, UInt32Array
from ir_lm.jit import Bundle, borrow, kernel, prefetch
from ir_lm.storage.segment.segment import Segment
from ir_lm.strings import Interner, Strings
from ir_lm.strings.lookup import ABSENT, GROUP, find, warm
from ir_lm.strings.packed import span


class Vocabulary(NamedTuple):
    """Every stored term, the gap first. It has df 0, as do terms left only by deleted documents."""

    terms: Strings
    df: Int64Array
    cf: Int64Array
    numbers: list[NDArray[np.int64 | np.uint32]]
    """For each segment, the number here of each of its terms."""


class Terms(NamedTuple):
    """Some terms as the index knows them."""

    numbers: Int64Array
    """A row for each term: its number in each segment, or ABSENT if no live document has it."""
    df: Int64Array
    cf: Int64Array

    def take(self, which: Int64Array) -> "Terms":
        """The terms in these rows."""
        return Terms(self.numbers.take(which, axis=0), self.df[which], self.cf[which])


class TermDictionary(NamedTuple):
    """A segment's terms and their live frequencies, as kernels borrow them."""

    blob: UInt8Array
    starts: UInt32Array
    slots: UInt32Array
    frequencies: UInt32Array
    """Each term's df and cf, end to end."""


def unite(segments: Sequence[Segment]) -> Vocabulary:
    """One vocabulary for all of these segments."""
    numbers: list[NDArray[np.int64 | np.uint32]]
    if len(segments) == 1:
        terms = segments[0].terms.strings
        numbers = [np.arange(len(terms))]
    else:
        interner = Interner(max((len(segment.terms.strings) for segment in segments), default=0))
        numbers = [interner.add(segment.terms.strings) for segment in segments]
        terms = interner.strings()
    df, cf = np.zeros((2, len(terms)), np.int64)
    for segment, united_numbers in zip(segments, numbers, strict=True):
        df[united_numbers] += segment.frequencies[:, 0]
        cf[united_numbers] += segment.frequencies[:, 1]
    return Vocabulary(terms, df, cf, numbers)


def dictionary_of(segment: Segment) -> TermDictionary:
    """What `look_up` needs of a segment."""
    terms = segment.terms
    frequencies = segment.frequencies.ravel()
    return TermDictionary(terms.strings.blob, terms.strings.starts, terms.slots, frequencies)


def look_up(dictionaries: Bundle[TermDictionary], segments: int, wanted: Strings) -> Terms:
    """Find the wanted terms in the dictionaries of so many segments."""
    numbers = np.empty((len(wanted), segments), np.int64)
    totals = np.zeros((2, len(wanted)), np.int64)
    fill_terms(dictionaries, wanted.blob, wanted.starts, numbers, totals)
    return Terms(numbers, totals[0], totals[1])


@kernel
def fill_terms(
    dictionaries: Bundle[TermDictionary],
    wanted: UInt8Array,
    wanted_starts: UInt32Array,
    numbers: Matrix[Int64Array],
    totals: Matrix[Int64Array],
) -> None:
    """Fill in each term's row of `numbers`, and add its df and cf to the two rows of `totals`."""
    for segment in range(numbers.shape[1]):
        blob, starts, slots, frequencies = borrow(dictionaries, segment, TermDictionary)
        # Two passes, so that the frequencies are on their way while other terms are found.
        for term in range(len(numbers)):
            if term % GROUP == 0:
                warm(blob, starts, slots, wanted, wanted_starts, term)
            start, length = span(wanted_starts, term)
            number = find(blob, starts, slots, wanted, start, length)
            numbers[term, segment] = number
            prefetch(frequencies, 2 * number)
        for term in range(len(numbers)):
            number = numbers[term, segment]
            if number != ABSENT and frequencies[2 * number] > 0:
                totals[0, term] += frequencies[2 * number]
                totals[1, term] += frequencies[2 * number + 1]
            else:
                numbers[term, segment] = ABSENT
