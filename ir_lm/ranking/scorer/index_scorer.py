"""A model applied to a snapshot: its factors for every document, and the scores they give."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import Bundle, pack
from ir_lm.ranking.scorer.bags import Bags
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.topk.gains import add_gains, check_part
from ir_lm.ranking.topk.traversal import search_batch
from ir_lm.ranking.topk.upper_bounds import DocumentTables
from ir_lm.smoothing import BUILT_IN, DocumentSizes, FactoredModel, MaximumLikelihood
from ir_lm.smoothing.base import DocumentFactors, TermFactors
from ir_lm.smoothing.limits import LARGEST_LOGARITHM, checked_factors, checked_values
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.segment import Segment


class BatchResults(NamedTuple):
    """The results of several queries: those of query i are `starts[i]:starts[i + 1]`."""

    totals: Array
    """In fixed point, and without the part that is the same for every document."""
    addresses: Array
    starts: Array
    packed_ids: Array
    id_starts: Array


class IndexScorer:
    def __init__(self, snapshot: Snapshot, model: FactoredModel) -> None:
        self.snapshot, self.model, self.statistics = snapshot, model, snapshot.statistics
        self.is_built_in = type(model) in BUILT_IN
        if not self.is_built_in:
            checked_values(model, "discount", model.discount, 1)

    def term_factors(self, df: Array, cf: Array) -> TermFactors:
        if self.is_built_in:
            return self.model.term_factors(df, cf, self.statistics)
        with np.errstate(all="ignore"):
            factors = self.model.term_factors(df, cf, self.statistics)
        return checked_factors(self.model, TermFactors(*factors), len(df))

    def query_factors(self, bags: Bags) -> TermFactors:
        """The factors of each word of some queries."""
        terms = bags.whole.terms
        return self.term_factors(terms.df, terms.cf)

    def check_weights(self, weight: float, length: float) -> None:
        """Refuse a query whose terms' total weight, or length, could overflow a fixed-point sum."""
        check_part(weight * (1 if self.model.saturates else LARGEST_LOGARITHM))
        check_part(length * LARGEST_LOGARITHM)

    def frequencies(self, pattern: Hashable, counts: Array) -> tuple[int, int]:
        """A pattern's df and cf, from its counts here. A cluster adds those of the other shards."""
        return len(counts), int(counts.sum())

    def sizes(self, addresses: Array) -> DocumentSizes:
        return DocumentSizes(*self.snapshot.sizes(addresses))

    def document_factors(self, addresses: Array) -> DocumentFactors:
        return self._factors_of(self.sizes(addresses))

    def require_smoothed(self) -> None:
        """Maximum likelihood has no factors, and says why when it is asked for them."""
        if isinstance(self.model, MaximumLikelihood):
            self.document_factors(np.empty(0, np.int64))

    def gains(self, counts: Array, boosts: Array, weights: Array, term_boosts: Array) -> Array:
        """For each document (a column of counts), the fixed-point sum of its terms' gains."""
        totals, model = np.zeros(len(boosts), np.int64), self.model
        add_gains(totals, counts, boosts, weights, term_boosts, model.discount, model.saturates)
        return totals

    def top(
        self,
        bags: Bags,
        factors: TermFactors,
        length_weights: Array,
        document_filter: DocumentFilter,
        skipped: Array,
        k: int,
    ) -> BatchResults:
        """The k best documents of each bag, by the pruning kernel."""
        return BatchResults(
            *search_batch(
                self.snapshot.postings,
                self.snapshot.ids,
                self.tables,
                document_filter.bundle,
                self.model.discount,
                self.model.saturates,
                bags.starts,
                np.ascontiguousarray(bags.whole.terms.numbers),
                bags.whole.weights * factors.weight,
                factors.term_boost,
                length_weights,
                skipped,
                max(min(k, self.statistics.documents), 1),
            )
        )

    @cached_property
    def tables(self) -> Bundle[DocumentTables]:
        segments = self.snapshot.segments
        return pack(DocumentTables, [DocumentTables(*self._tables_of(each)) for each in segments])

    def _factors_of(self, sizes: DocumentSizes) -> DocumentFactors:
        if self.is_built_in:
            return self.model.document_factors(sizes, self.statistics)
        with np.errstate(all="ignore"):
            factors = self.model.document_factors(sizes, self.statistics)
        return checked_factors(self.model, DocumentFactors(*factors), len(sizes.length))

    def _tables_of(self, segment: Segment) -> Iterator[Array]:
        """The arrays of the kernel's `DocumentTables`."""
        shapes = segment.data["shapes"]
        sizes = DocumentSizes(shapes >> 32, shapes & 0xFFFFFFFF).nonempty()
        factors = self._factors_of(sizes)
        yield from (segment.data["document_shapes"], *factors)
        held, block_starts = segment.block_shapes
        for values in (factor[held] for factor in factors):
            yield np.minimum.reduceat(values, block_starts)
            yield np.maximum.reduceat(values, block_starts)
        changes = np.diff(factors, prepend=0).any(axis=0).cumsum()
        least, most = segment.group_shapes
        yield np.where(changes[least] == changes[most], least.astype(np.int32), np.int32(-1))
