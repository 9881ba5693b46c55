"""The terms of all segments as one vocabulary, and the statistics that depend on it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import (
    Array,
    UInt8Array,
    UInt32Array,
)
from ir_lm.jit import borrow, kernel, prefetch
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.statistics import Statistics
from ir_lm.strings import Interner, Strings
from ir_lm.strings.lookup import ABSENT, GROUP, find, warm
from ir_lm.strings.packed import span


class Vocabulary(NamedTuple):
    """Every stored term, the gap first. It has df 0, as do terms left only by deleted documents."""

    terms: Strings
    df: Array
    cf: Array
    numbers: list[Array]
    """For each segment, the number here of each of its terms."""


class Terms(NamedTuple):
    """Some terms as the index knows them."""

    numbers: Array
    """A row for each term: its number in each segment, or ABSENT if no live document has it."""
    df: Array
    cf: Array

    def take(self, which: Array) -> "Terms":
        return Terms(self.numbers.take(which, axis=0), self.df[which], self.cf[which])


def unite(segments: Sequence[Segment]) -> Vocabulary:
    if len(segments) == 1:
        terms = segments[0].terms.strings
        numbers = [np.arange(len(terms))]
    else:
        interner = Interner(max((len(each.terms.strings) for each in segments), default=0))
        numbers = [interner.add(segment.terms.strings) for segment in segments]
        terms = interner.strings()
    df, cf = np.zeros((2, len(terms)), np.int64)
    for segment, own in zip(segments, numbers, strict=True):
        df[own] += segment.frequencies[:, 0]
        cf[own] += segment.frequencies[:, 1]
    return Vocabulary(terms, df, cf, numbers)


def save_statistics(folder: Folder, segments: Sequence[Segment]) -> FileEntry:
    values = asdict(_measure(segments))
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    return folder.save(
        "statistics", arrays, {name: values[name] for name in values.keys() - arrays}
    )


def _measure(segments: Sequence[Segment]) -> Statistics:
    if not segments:
        return Statistics(0, 0, 0, 0)
    _, df, cf, numbers = unite(segments)
    lengths = np.concatenate([segment.lengths()[~segment.dead] for segment in segments])
    terms = np.concatenate(
        [own[it.repeats[:, 0]] for it, own in zip(segments, numbers, strict=True)]
    )
    _, counts, postings = np.concatenate([segment.repeats for segment in segments]).T
    return Statistics(
        documents=len(lengths),
        tokens=int(cf.sum()),
        postings=int(df.sum()),
        vocabulary=int(np.count_nonzero(df)),
        lengths=np.column_stack(np.unique(lengths, return_counts=True)),
        repeats_by_df=_histogram(df[terms], counts, postings),
        repeats_by_cf=_histogram(cf[terms], counts, postings),
    )


def _histogram(frequencies: Array, counts: Array, postings: Array) -> Array:
    distinct, ranks = np.unique(frequencies, return_inverse=True)
    pairs, rows = np.unique(ranks << 32 | counts, return_inverse=True)
    totals = np.bincount(rows, postings, len(pairs)).astype(np.int64)
    return np.column_stack([distinct[pairs >> 32], pairs & 0xFFFFFFFF, totals])


class TermDictionary(NamedTuple):
    """A segment's terms and their live frequencies, as kernels borrow them."""

    blob: UInt8Array
    starts: UInt32Array
    slots: UInt32Array
    frequencies: UInt32Array
    """Each term's df and cf, end to end."""


def bundled_terms(segment: Segment) -> TermDictionary:
    terms = segment.terms
    frequencies = segment.frequencies.ravel()
    return TermDictionary(terms.strings.blob, terms.strings.starts, terms.slots, frequencies)


def look_up(bundle: Array, segments: int, wanted: Strings) -> Terms:
    """`bundle` holds the `bundled_terms` of every segment."""
    numbers, frequencies = (
        np.empty((len(wanted), segments), np.int64),
        np.zeros((2, len(wanted)), np.int64),
    )
    _look_up(bundle, wanted.blob, wanted.starts, numbers, frequencies)
    return Terms(numbers, frequencies[0], frequencies[1])


@kernel
def _look_up(
    bundle: Array, wanted: Array, wanted_starts: Array, numbers: Array, totals: Array
) -> None:
    for segment in range(numbers.shape[1]):
        blob, starts, slots, frequencies = borrow(bundle, segment, TermDictionary)
        for term in range(len(numbers)):
            if term % GROUP == 0:
                warm(blob, starts, slots, wanted, wanted_starts, term)
            start, length = span(wanted_starts, term)
            numbers[term, segment] = number = find(blob, starts, slots, wanted, start, length)
            prefetch(frequencies, 2 * number)
        for term in range(len(numbers)):
            number, numbers[term, segment] = numbers[term, segment], ABSENT
            if number != ABSENT and frequencies[2 * number]:
                numbers[term, segment] = number
                totals[0, term] += frequencies[2 * number]
                totals[1, term] += frequencies[2 * number + 1]
