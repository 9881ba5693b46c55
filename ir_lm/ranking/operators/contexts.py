"""Indri's field context: `moon.(title)` scores a word as if the titles were the whole collection.

The count, the document's length, the word's frequencies and the collection's length are all those
of the field. By contrast, `moon.title` only counts in the field.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.ranking.scorer.ceilings import UNBOUNDED
from ir_lm.ranking.scorer.clauses import Belief, Counted
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.scanner import own_segments
from ir_lm.smoothing import DocumentSizes, Smoothing
from ir_lm.smoothing.expressions import Expression
from ir_lm.smoothing.formulas import WordInDocument, formula_of
from ir_lm.storage.addresses import document_of, segment_of
from ir_lm.storage.reader.field_sizes import sizes_of_field
from ir_lm.storage.statistics import Statistics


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
        for number in own_segments(function.scanner, scorer.snapshot):
            sizes = sizes_of_field(scorer.snapshot, number, field)
            is_live = ~scorer.snapshot.segments[number].dead
            totals += sizes.sum(axis=1, dtype=np.int64, keepdims=True, where=is_live)
        _, tokens = function.collection.frequencies(("length", field), totals[0])
        _, postings = function.collection.frequencies(("distinct", field), totals[1])
        return cls(
            field, scorer, model, replace(scorer.statistics, tokens=tokens, postings=postings)
        )

    def belief(self, counted: Counted) -> Belief:
        """Smooth what was counted in the field. It varies with the field's length everywhere."""
        addresses, _, df, cf = counted
        model = self.model
        background = model.background_probability(np.array([df]), np.array([cf]), self.statistics)
        constant = float(np.log(background[0]))

        def gains(wanted: Int64Array) -> Float64Array:
            found = counted.counts_at(wanted).astype(np.float64)
            probabilities = model.probability(
                found, self._sizes(wanted), background, self.statistics
            )
            baselines = self.scorer.document_factors(wanted).baseline
            return np.log(probabilities) - baselines - constant

        def working(document: Int64Array) -> Expression:
            count = counted.counts_at(document).item()
            length, distinct = (int(size[0]) for size in self._sizes(document))
            word = WordInDocument(count, df, cf, length, distinct, self.statistics)
            return formula_of(model, word)

        return Belief(
            addresses, gains, constant, counted.counts_at, working=working, ceiling=UNBOUNDED
        )

    def _sizes(self, addresses: Int64Array) -> DocumentSizes:
        sizes = np.empty((2, len(addresses)), np.int64)
        segments = segment_of(addresses)
        for number in np.flatnonzero(np.bincount(segments)).tolist():
            is_here = segments == number
            of_all = sizes_of_field(self.scorer.snapshot, number, self.field)
            sizes[:, is_here] = of_all[:, document_of(addresses[is_here])]
        return DocumentSizes(*sizes)
