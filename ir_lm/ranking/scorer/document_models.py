"""p(w|d) as a table, for models that the top-k kernel cannot compute, such as a mix of fields."""

from typing import NamedTuple, Protocol

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import ParameterError
from ir_lm.ranking.scorer.bags import Bag
from ir_lm.ranking.scorer.index_scorer import IndexScorer
from ir_lm.ranking.scorer.scanner import PostingsScanner, TableMaker
from ir_lm.ranking.scorer.sets import NOTHING
from ir_lm.smoothing import DocumentSizes, Smoothing
from ir_lm.storage.reader.places import count_terms


class NoLanguageModelError(ParameterError):
    """Something wanted probabilities of a model, such as BM25, that has none."""

    def __str__(self) -> str:
        asker, model = self.args
        return f"{asker} needs a language model, and {model} is not one"


class SmoothedWords(NamedTuple):
    """Some words under a search's own smoothing. Tables have a row for each word."""

    scorer: IndexScorer
    bag: Bag

    @property
    def smoothing(self) -> Smoothing:
        """The search's model, which must be one that gives probabilities."""
        model = self.scorer.model
        if not isinstance(model, Smoothing):
            raise NoLanguageModelError("this", model.name)
        return model

    def background(self) -> Float64Array:
        """p(w|C) of each word."""
        terms = self.bag.terms
        return self.smoothing.background_probability(terms.df, terms.cf, self.scorer.statistics)

    def counts(self, addresses: Int64Array) -> Int64Array:
        """How often each word occurs in each of these documents."""
        return count_terms(self.scorer.snapshot, self.bag.terms.numbers, addresses)

    def smoothed(self, counts: Int64Array, sizes: DocumentSizes) -> Float64Array:
        """p(w|d) in any texts that have these counts and sizes."""
        background = self.background()[:, None]
        return self.smoothing.probability(counts, sizes, background, self.scorer.statistics)

    def probabilities(self, model: "DocumentModel | None", addresses: Int64Array) -> Float64Array:
        """p(w|d) in these documents, by a document model or, without one, by smoothing alone."""
        if model:
            return model.probabilities(self, addresses)
        return self.smoothed(self.counts(addresses), self.scorer.sizes(addresses))

    def ceiling(
        self, model: "DocumentModel | None", scanner: PostingsScanner, *, has_clauses: bool
    ) -> "ModelCeiling | None":
        """The ceiling of a document model or, without one, that which changes nothing."""
        if model:
            return model.ceiling(self, scanner, has_clauses=has_clauses)
        return ModelCeiling(NOTHING)


class ModelCeiling(NamedTuple):
    """What lets the top-k kernel search under a document model."""

    listed: Int64Array
    """The documents, in order, of which it promises nothing."""
    tables: TableMaker | None = None
    """Factors that give any other document at least its score. With none, it keeps its own."""


class DocumentModel(Protocol):
    """Replaces p(w|d) for a query's words. One may build on another."""

    @property
    def kind(self) -> str:
        """Its name in explanations."""

    @property
    def inner(self) -> "DocumentModel | None":
        """The model that it builds on, if that is not the search's own smoothing."""

    @property
    def changed(self) -> Int64Array | None:
        """The only documents, in order, in which it differs from that, or None if any may."""

    def probabilities(self, words: SmoothedWords, addresses: Int64Array) -> Float64Array:
        """A row for each word and a column for each document."""

    def ceiling(
        self, words: SmoothedWords, scanner: PostingsScanner, *, has_clauses: bool
    ) -> ModelCeiling | None:
        """A bound for the scanner's documents, or None if every match must be scored.

        The kernel multiplies a baseline by the weight of any clauses too. So if there are some,
        no baseline in the tables may be below the search's own.
        """

    def describe(self, address: int) -> str:
        """What it did to a document, for explanations."""
