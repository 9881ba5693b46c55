"""A model applied to a snapshot: its factors for every document, and the scores they give."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array, UInt8Array
from ir_lm.jit import Bundle, pack
from ir_lm.ranking.scorer.bags import Bags
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.document_tables import tables_by_document, tables_by_shape
from ir_lm.ranking.scorer.norms import document_norms, segment_norms, unit_term_weights
from ir_lm.ranking.topk.gains import CURVE_CODES, LOWEST, add_gains, check_part
from ir_lm.ranking.topk.inputs import DocumentTables
from ir_lm.ranking.topk.traversal import search_batch
from ir_lm.smoothing import BUILT_IN, DocumentSizes, FactoredModel, MaximumLikelihood
from ir_lm.smoothing.base import CosineModel, Counts, CurveKind, DocumentFactors, TermFactors
from ir_lm.smoothing.limits import LARGEST_LOGARITHM, checked_factors, checked_values
from ir_lm.storage.memo import Memo
from ir_lm.storage.reader.snapshot import Snapshot


class BatchResults(NamedTuple):
    """The results of several queries: those of query i are `starts[i]:starts[i + 1]`."""

    totals: Int64Array
    """In fixed point, and without the part that is the same for every document."""
    addresses: Int64Array
    starts: Int64Array
    packed_ids: UInt8Array
    """Each ended by NUL. Those of query i are `id_starts[i]:id_starts[i + 1]`."""
    id_starts: Int64Array


class IndexScorer:
    """The one way from a model to the kernels.

    Kernels trust what they are given. So the factors of a user's model are checked here, while
    the built-in models are spared that time, since the ranges of their parameters keep them safe.
    """

    def __init__(self, snapshot: Snapshot, model: FactoredModel) -> None:
        self.snapshot = snapshot
        self.statistics = snapshot.statistics
        self.model = model
        self.is_built_in = type(model) in BUILT_IN
        if not self.is_built_in:
            checked_values(model, "discount", model.discount, 1)
        self.discount = float(model.discount)
        self.curve_code = CURVE_CODES[model.curve]
        self._cosine = model if isinstance(model, CosineModel) else None
        self.memo = Memo()
        """What stages have worked out for this model on this snapshot."""

    def query_factors(self, bags: Bags) -> TermFactors:
        """The factors of each word of some queries."""
        terms = bags.whole.terms
        factors = self._factors_of_terms(terms.df, terms.cf)
        if self._cosine is None:
            return factors
        return factors._replace(weight=unit_term_weights(self._cosine, bags, factors.weight))

    def term_factors(self, df: Int64Array, cf: Int64Array) -> TermFactors:
        """The factors of terms or patterns that are each scored as a query of their own."""
        factors = self._factors_of_terms(df, cf)
        if self._cosine is None:
            return factors
        # The unit vector of one term is 1, unless the term has no weight.
        return factors._replace(weight=np.sign(factors.weight))

    def sizes(self, addresses: Int64Array) -> DocumentSizes:
        """The length and the distinct words of each document."""
        return DocumentSizes(*self.snapshot.sizes(addresses))

    def document_factors(self, addresses: Int64Array) -> DocumentFactors:
        """The boost and the baseline of each document."""
        boosts, baselines = self._factors_by_shape
        shapes = self.snapshot.shapes_of(addresses)
        factors = DocumentFactors(boosts[shapes], baselines[shapes])
        if self._cosine is None:
            return factors
        return factors._replace(boost=factors.boost / document_norms(self.snapshot, addresses))

    def require_smoothed(self) -> None:
        """Refuse maximum likelihood, which has no factors and says why when asked for them."""
        if isinstance(self.model, MaximumLikelihood):
            self.document_factors(np.empty(0, np.int64))

    def check_weights(self, weight: float, length: float) -> None:
        """Refuse a query whose terms' total weight, or length, could overflow a fixed-point sum."""
        largest_gain = 1 if self.model.curve is CurveKind.SATURATING else LARGEST_LOGARITHM
        check_part(weight * largest_gain)
        check_part(length * LARGEST_LOGARITHM)

    def gains(
        self,
        counts: Counts,
        boosts: Float64Array,
        weights: Float64Array,
        term_boosts: Float64Array,
    ) -> Int64Array:
        """For each document (a column of counts), the fixed-point sum of its terms' gains."""
        totals = np.zeros(len(boosts), np.int64)
        add_gains(totals, counts, boosts, weights, term_boosts, self.discount, self.curve_code)
        return totals

    def top(
        self,
        bags: Bags,
        factors: TermFactors,
        length_weights: Float64Array,
        document_filter: DocumentFilter,
        skipped: Int64Array,
        k: int,
        *,
        floor: int = LOWEST,
        tables: Bundle[DocumentTables] | None = None,
    ) -> BatchResults:
        """The k best documents of each bag, by the pruning kernel.

        For each bag, `length_weights` has what multiplies a document's baseline, and `skipped` an
        address to leave out, or NO_ADDRESS. Totals below `floor` are left out too. Any `tables`
        take the place of the model's own.
        """
        # The kernel makes room for k results, and needs room for one even in an empty index.
        k = max(min(k, self.statistics.documents), 1)
        results = search_batch(
            self.snapshot.postings,
            self.snapshot.ids,
            self.tables if tables is None else tables,
            document_filter.bundle,
            self.discount,
            self.curve_code,
            bags.starts,
            np.ascontiguousarray(bags.whole.terms.numbers),
            bags.whole.weights * factors.weight,
            factors.term_boost,
            length_weights,
            skipped,
            k,
            floor,
        )
        return BatchResults(*results)

    @cached_property
    def tables(self) -> Bundle[DocumentTables]:
        """The factors of every document, as kernels take them."""
        return pack(DocumentTables, map(self._tables_of, range(len(self.snapshot.segments))))

    @cached_property
    def _factors_by_shape(self) -> DocumentFactors:
        return self.factors_of_sizes(DocumentSizes(*self.snapshot.shape_sizes))

    def _tables_of(self, number: int) -> DocumentTables:
        segment = self.snapshot.segments[number]
        shapes = segment.shapes
        # An empty document matches nothing, and its true factors would only loosen the bounds.
        sizes = DocumentSizes(shapes.lengths, shapes.distinct_terms).nonempty()
        factors = self.factors_of_sizes(sizes)
        if self._cosine is None:
            return tables_by_shape(segment, factors)
        boosts = factors.boost[shapes.of_document] / segment_norms(self.snapshot, number)
        baselines = factors.baseline[shapes.of_document]
        return tables_by_document(segment, DocumentFactors(boosts, baselines))

    def _factors_of_terms(self, df: Int64Array, cf: Int64Array) -> TermFactors:
        if self.is_built_in:
            return self.model.term_factors(df, cf, self.statistics)
        # The check names a bad value better than NumPy's warning would.
        with np.errstate(all="ignore"):
            factors = self.model.term_factors(df, cf, self.statistics)
        return checked_factors(self.model, TermFactors(*factors), len(df))

    def factors_of_sizes(self, sizes: DocumentSizes) -> DocumentFactors:
        """The model's factors for documents of these sizes, before any division by a norm."""
        if self.is_built_in:
            return self.model.document_factors(sizes, self.statistics)
        with np.errstate(all="ignore"):
            factors = self.model.document_factors(sizes, self.statistics)
        return checked_factors(self.model, DocumentFactors(*factors), len(sizes.length))
