"""The statistics of a commit: measuring them over its segments, and keeping them in a file."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int64Array, frozen
from ir_lm.jit import pack
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry
from ir_lm.storage.reader.vocabulary import TermDictionary, dictionary_of, look_up, unite
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.statistics import Statistics
from ir_lm.storage.tallies import added_up, with_changes
from ir_lm.strings import Interner, Strings

_TOTALS = ("documents", "tokens", "postings", "vocabulary")
_HISTOGRAMS = ("lengths", "repeats_by_df", "repeats_by_cf")

_NOTHING = Statistics(documents=0, tokens=0, postings=0, vocabulary=0)

_MOST_CHANGED_SHARE = 0.1
"""If a commit touches more of the terms than this, it is quicker to measure them all afresh."""


class _TermCounts(NamedTuple):
    """Some terms among the live documents of some segments."""

    df: Int64Array
    cf: Int64Array
    repeats: Int64Array
    """Rows of a term's place in those two, a count, and a number of postings, which add up."""


def measure(segments: Sequence[Segment]) -> Statistics:
    """The statistics of the live documents of these segments."""
    if not segments:
        return _NOTHING
    _, df, cf, numbers_by_segment = unite(segments)
    repeats = [segment.repeats() for segment in segments]
    for rows, numbers in zip(repeats, numbers_by_segment, strict=True):
        rows[:, 0] = numbers[rows[:, 0]]
    return _changed(_NOTHING, segments, [(1, _TermCounts(df, cf, np.concatenate(repeats)))])


def measure_again(
    known: Statistics,
    before: Sequence[Segment],
    after: Sequence[Segment],
    touched: Sequence[Strings],
) -> Statistics:
    """What `measure` gives for the segments `after`, if it gave `known` for those `before`.

    `touched` has the terms of all the documents that came or went. Only those are looked at: their
    old part in the statistics is taken out, and their new part is put in.
    """
    if not after or sum(map(len, touched)) > _MOST_CHANGED_SHARE * known.vocabulary:
        return measure(after)
    distinct = Interner()
    for terms in touched:
        distinct.add(terms)
    terms = distinct.strings()
    return _changed(known, after, [(-1, _count(terms, before)), (1, _count(terms, after))])


def save_statistics(folder: Folder, statistics: Statistics) -> FileEntry:
    """Write the statistics to a new file."""
    histograms = {name: getattr(statistics, name) for name in _HISTOGRAMS}
    totals = {name: getattr(statistics, name) for name in _TOTALS}
    return folder.save("statistics", histograms, totals)


def read_statistics(file: ArrayFile) -> Statistics:
    """What `save_statistics` wrote. It is copied, so that holding it keeps no file open."""
    return Statistics(
        **file.settings,
        lengths=frozen(file.read("lengths", np.int64).copy()),
        repeats_by_df=frozen(file.read("repeats_by_df", np.int64).copy()),
        repeats_by_cf=frozen(file.read("repeats_by_cf", np.int64).copy()),
    )


def _count(terms: Strings, segments: Sequence[Segment]) -> _TermCounts:
    found = look_up(pack(TermDictionary, map(dictionary_of, segments)), len(segments), terms)
    repeats = list(map(Segment.repeats, segments, found.numbers.T))
    return _TermCounts(found.df, found.cf, np.concatenate(repeats))


def _changed(
    known: Statistics, segments: Sequence[Segment], parts: list[tuple[int, _TermCounts]]
) -> Statistics:
    """The statistics of these segments, which are the known ones with some signed parts added."""
    by_df = []
    by_cf = []
    for sign, (df, cf, repeats) in parts:
        terms, counts, postings = repeats.T
        by_df.append(np.column_stack([df[terms], counts, sign * postings]))
        by_cf.append(np.column_stack([cf[terms], counts, sign * postings]))
    return Statistics(
        documents=sum(segment.live for segment in segments),
        tokens=known.tokens + sum(sign * int(part.cf.sum()) for sign, part in parts),
        postings=known.postings + sum(sign * int(part.df.sum()) for sign, part in parts),
        vocabulary=known.vocabulary + sum(sign * int((part.df > 0).sum()) for sign, part in parts),
        lengths=added_up(np.concatenate(list(map(Segment.length_counts, segments))), keys=1),
        repeats_by_df=with_changes(known.repeats_by_df, added_up(np.vstack(by_df), 2), keys=2),
        repeats_by_cf=with_changes(known.repeats_by_cf, added_up(np.vstack(by_cf), 2), keys=2),
    )
