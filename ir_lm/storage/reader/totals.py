"""The statistics of a commit: measuring them over its segments, and keeping them in a file."""

from collections.abc import Sequence

import numpy as np

from ir_lm.arrays import Int64Array, UInt32Array, frozen
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry
from ir_lm.storage.reader.vocabulary import unite
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.statistics import Statistics

_TOTALS = ("documents", "tokens", "postings", "vocabulary")
_HISTOGRAMS = ("lengths", "repeats_by_df", "repeats_by_cf")

_COUNT_BITS = 32
_COUNT_MASK = (1 << _COUNT_BITS) - 1


def save_statistics(folder: Folder, segments: Sequence[Segment]) -> FileEntry:
    """Measure the live documents of these segments, and write the result to a new file."""
    statistics = _measure(segments)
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


def _measure(segments: Sequence[Segment]) -> Statistics:
    if not segments:
        return Statistics(documents=0, tokens=0, postings=0, vocabulary=0)
    _, df, cf, numbers_by_segment = unite(segments)
    lengths = np.concatenate([segment.lengths()[~segment.dead] for segment in segments])
    repeated_terms = []
    for segment, numbers in zip(segments, numbers_by_segment, strict=True):
        repeated_terms.append(numbers[segment.repeats[:, 0]])
    terms = np.concatenate(repeated_terms)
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


def _histogram(frequencies: Int64Array, counts: UInt32Array, postings: UInt32Array) -> Int64Array:
    """A row for each distinct pair of a frequency and a count, with the sum of its postings."""
    # Pairs sort fastest as single integers. A frequency's rank always fits in half of one.
    distinct, ranks = np.unique(frequencies, return_inverse=True)
    pairs, rows = np.unique((ranks << _COUNT_BITS) | counts, return_inverse=True)
    totals = np.bincount(rows, postings, len(pairs)).astype(np.int64)
    return np.column_stack([distinct[pairs >> _COUNT_BITS], pairs & _COUNT_MASK, totals])
