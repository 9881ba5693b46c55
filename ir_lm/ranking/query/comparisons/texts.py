"""Comparing values as texts: the same text, a prefix, or a range."""

from collections.abc import Sequence

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.errors import ParameterError
from ir_lm.ranking.query.comparisons.base import Spans, ValueComparison, is_number, shown_value
from ir_lm.ranking.query.conditions import (
    AS_TEXT,
    COMPARISONS,
    Condition,
)
from ir_lm.storage.document_set import DocumentSet
from ir_lm.storage.reader.keys import KeyedSegment
from ir_lm.storage.reader.value_orders import texts_in_order
from ir_lm.storage.segment.metadata.dates import read_date
from ir_lm.storage.segment.metadata.values import JOINER, is_blank, spelling


class SameText(ValueComparison):
    """Equality with the values as they are spelt."""

    def _scan(self, segment: KeyedSegment) -> Int64Array:
        return segment.metadata.equal_to(self._key, self._condition.values)


class SameId(SameText):
    """The same for ids, which each segment can find without listing them as facets."""

    def documents(self, segment: KeyedSegment) -> DocumentSet:
        """Look the wanted ids up."""
        values = self._condition.values
        ids = [value if isinstance(value, str) else spelling(value) for value in values]
        return DocumentSet.of(segment.with_ids(ids), segment.segment.size)


class _TextComparison(ValueComparison):
    """A comparison in the order of characters."""

    def undecided(self, segment: KeyedSegment) -> Int64Array:
        return segment.metadata.as_texts(self._key).summaries


class Prefixed(_TextComparison):
    """Beginning with one of some texts."""

    def _scan(self, segment: KeyedSegment) -> Int64Array:
        facets, texts, _ = segment.metadata.as_texts(self._key)
        passes = np.zeros(len(facets), np.bool_)
        for prefix in self._condition.prefixes:
            passes |= np.strings.startswith(texts, spelling(prefix))
        return facets[passes]

    def _spans(self, segment: KeyedSegment) -> Spans:
        order = texts_in_order(segment)
        prefixes = map(spelling, self._condition.prefixes)
        return [(order, order.span_of_prefix(prefix)) for prefix in prefixes] if order else []

    def accepts(self, value: object) -> bool:
        """Whether a long text has one of the prefixes."""
        return spelling(value).startswith(tuple(map(spelling, self._condition.prefixes)))


class TextRange(_TextComparison):
    """A range of texts."""

    def __init__(self, condition: Condition, segments: Sequence[KeyedSegment]) -> None:
        super().__init__(condition, segments)
        if condition.reading != AS_TEXT and self._has_only_numbers_and_dates():
            bounds = " and ".join(shown_value(spelling(bound)) for _, bound in condition.bounds)
            raise ParameterError(
                f"the values of {self._key!r} are numbers or dates, and cannot be compared with"
                f" {bounds}; write a number such as 12.5 or a date such as 2019-07-23, or compare"
                f" texts with the key {self._read_as(AS_TEXT)}"
            )

    def _scan(self, segment: KeyedSegment) -> Int64Array:
        facets, texts, _ = segment.metadata.as_texts(self._key)
        passes = np.ones(len(facets), np.bool_)
        for sign, bound in self._condition.bounds:
            passes &= COMPARISONS[sign](texts, spelling(bound))
        return facets[passes]

    def _spans(self, segment: KeyedSegment) -> Spans:
        order = texts_in_order(segment)
        bounds = [(sign, spelling(bound)) for sign, bound in self._condition.bounds]
        return [(order, order.span(bounds))] if order else []

    def accepts(self, value: object) -> bool:
        """Whether a long text is within every bound."""
        bounds = self._condition.bounds
        return all(COMPARISONS[sign](spelling(value), spelling(bound)) for sign, bound in bounds)

    def _has_only_numbers_and_dates(self) -> bool:
        found = {segment.remembered_live(_are_numbers_and_dates) for segment in self._segments}
        return found - {None} == {True}


def _are_numbers_and_dates(segment: KeyedSegment) -> bool | None:
    """Whether all the key's live values are, or None if it has no values but blanks."""
    are_all = None
    for text in segment.metadata.spellings(segment.live(segment.metadata.facets_of(segment.key))):
        value = text.removesuffix(JOINER)
        if is_number(value) or any(read_date(value)):
            are_all = True
        elif not is_blank(value):
            return False
    return are_all
