"""What every comparison of a key's values does, and how a wanted value is read."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.ranking.query.conditions import (
    Condition,
)
from ir_lm.ranking.query.conventions import as_number
from ir_lm.storage.document_set import DocumentSet
from ir_lm.storage.reader.keys import KeyedSegment
from ir_lm.storage.segment.metadata.dates import DateReadings, read_date
from ir_lm.storage.segment.metadata.order import ValueOrder
from ir_lm.storage.segment.metadata.values import JOINER, Scalar, spelling

_NO_FACETS = np.empty(0, np.int64)

_SHOWN_OF_VALUE = 40

Spans = list[tuple[ValueOrder, range]]


class ValueComparison(ABC):
    """One way to meet a condition. `segments` are all those of the index."""

    def __init__(self, condition: Condition, segments: Sequence[KeyedSegment]) -> None:
        self._condition = condition
        self._key = condition.key
        self._segments = segments

    def documents(self, segment: KeyedSegment) -> DocumentSet:
        """Find the segment's documents, live or dead, that have a facet which passes."""
        spans = self._spans(segment)
        if spans:
            return reduce(or_, (order.documents(span) for order, span in spans))
        documents, _ = segment.metadata.documents(self._scan(segment))
        return DocumentSet.of(documents, segment.segment.size)

    def undecided(self, segment: KeyedSegment) -> Int64Array:
        """The segment's summaries, whose documents must be read to tell whether they pass."""
        return _NO_FACETS

    def accepts(self, value: object) -> bool:
        """Whether a stored value of an undecided document meets the condition."""
        return False

    @abstractmethod
    def _scan(self, segment: KeyedSegment) -> Int64Array:
        """Find the segment's facets that meet the condition."""

    def _spans(self, segment: KeyedSegment) -> Spans:
        """The same as spans of the values in order, or nothing if they must be scanned for."""
        return []

    def _read_as(self, reading: str) -> str:
        return repr(f"{self._key}:{reading}")


def is_number(value: Scalar) -> bool:
    """Whether the value is a number, or a text that reads as one."""
    return not (isinstance(value, str) and math.isnan(as_number(value, 0)))


def as_dates(value: Scalar) -> DateReadings:
    """The value as a date with the day first, and with the month first."""
    return read_date(spelling(value))


def shown_value(text: str) -> str:
    """A facet's value, for a message."""
    value, _, digest = text.partition(JOINER)
    return "a long text" if digest else repr(value[:_SHOWN_OF_VALUE])
