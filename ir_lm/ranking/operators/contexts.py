"""Indri's field context: `moon.(title)` scores a word as if the titles were the whole collection.

The count, the document's length, the word's frequencies and the collection's length are all those
of the field. By contrast, `moon.title` only counts in the field.
"""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.clauses import Belief, Counted
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.sets import values_at
from ir_lm.smoothing import DocumentSizes, Smoothing
from ir_lm.smoothing.expressions import Expression
from ir_lm.smoothing.formulas import WordInDocument, formula_of
from ir_lm.storage.addresses import address_of, document_of, segment_of
from ir_lm.storage.reader.places import count_in_field
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.statistics import Statistics

_sizes_by_segment: WeakKeyDictionary[Segment, dict[str, Int64Array]] = WeakKeyDictionary()


class FieldContext(NamedTuple):
    """One field of every document, as a collection of its own."""

    field: str
    scorer: IndexScorer
    model: Smoothing
    statistics: Statistics

    @classmethod
    def of(cls, field: str, function: ScoringFunction, model: Smoothing) -> "FieldContext":
        """The context of a field. On a cluster, each shard adds up its own documents."""
        scorer = function.scorer
        totals = np.zeros((2, 1), np.int64)
        for number, segment in enumerate(scorer.snapshot.segments):
            if len(function.scanner.own(address_of(number, np.zeros(1, np.int64)))):
                sizes = _segment_sizes(scorer.snapshot, number, field)
                totals += sizes.sum(axis=1, keepdims=True, where=~segment.dead)
        _, tokens = function.collection.frequencies(("length", field), totals[0])
        _, postings = function.collection.frequencies(("distinct", field), totals[1])
        return cls(
            field, scorer, model, replace(scorer.statistics, tokens=tokens, postings=postings)
        )

    def belief(self, counted: Counted) -> Belief:
        """Smooth what was counted in the field. It varies with the field's length everywhere."""
        addresses, counts, df, cf = counted
        model = self.model
        background = model.background_probability(np.array([df]), np.array([cf]), self.statistics)
        constant = float(np.log(background[0]))

        def gains(wanted: Int64Array) -> Float64Array:
            found = values_at(addresses, counts, wanted).astype(np.float64)
            probabilities = model.probability(
                found, self._sizes(wanted), background, self.statistics
            )
            baselines = self.scorer.document_factors(wanted).baseline
            return np.log(probabilities) - baselines - constant

        def working(document: Int64Array) -> Expression:
            count = values_at(addresses, counts, document).item()
            length, distinct = (int(size[0]) for size in self._sizes(document))
            word = WordInDocument(count, df, cf, length, distinct, self.statistics)
            return formula_of(model, word)

        return Belief(addresses, gains, constant, counts, working=working)

    def _sizes(self, addresses: Int64Array) -> DocumentSizes:
        sizes = np.empty((2, len(addresses)), np.int64)
        segments = segment_of(addresses)
        for number in np.flatnonzero(np.bincount(segments)).tolist():
            is_here = segments == number
            of_all = _segment_sizes(self.scorer.snapshot, number, self.field)
            sizes[:, is_here] = of_all[:, document_of(addresses[is_here])]
        return DocumentSizes(*sizes)


def _segment_sizes(snapshot: Snapshot, number: int, field: str) -> Int64Array:
    """The field's length and its distinct terms, as two rows over one segment's documents.

    The index does not store them. They take one pass over the segment, and last as long as it does.
    """
    segment = snapshot.segments[number]
    by_field = _sizes_by_segment.setdefault(segment, {})
    if field not in by_field:
        no_terms = np.empty((0, len(snapshot.segments)), np.int64)
        found = count_in_field(
            snapshot, field, no_terms, address_of(number, np.arange(segment.size))
        )
        by_field[field] = np.array([found.lengths, found.distinct])
    return by_field[field]
