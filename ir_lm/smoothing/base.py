"""The one form that every model is written in, so that one kernel serves them all.

    score(d) = Σ over w in q and d of q_w · weight_w · f(c − discount, term_boost_w · boost_d)
               + |q| · baseline_d
               + Σ over w in q of q_w · constant_w

Here c is the count of the word w in the document d, and q_w its weight in the query. The terms of
the first sum are the *gains*. Only they need the postings, and `CurveKind` lists the curves f.

A model supplies the factors. They come in three levels:

- `Model` is whatever users may choose. Its parameters may still wait for a collection.
- `FactoredModel` has fixed parameters, and gives the factors of terms and of documents.
- `Smoothing` derives those factors from p(w|d), and `CosineModel` from two vectors.
"""

import copy
from abc import ABC, abstractmethod
from enum import Enum
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.parameters import Parameters
from ir_lm.storage.statistics import Statistics

Counts = Int64Array | Float64Array
"""Counts are whole in an index, and may be fractions in a language model."""

MU_GRID = (10, 25, 50, 100, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 5000)
"""The values of μ that tuning tries."""

SHARE_GRID = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
"""The values that tuning tries for a parameter between 0 and 1."""


class CurveKind(Enum):
    """How a gain grows with a count c and a boost b. Pruning needs it never to fall with either."""

    LOG_ODDS = 0
    """log(1 + cb), for a smoothed language model."""
    SATURATING = 1
    """cb / (1 + cb), for BM25."""
    LOG_COUNT = 2
    """(1 + log c) · b, for a cosine."""


class DocumentSizes(NamedTuple):
    """The sizes of some documents, as two arrays with an element for each.

    Attributes
    ----------
    length
        The number of words in each document, n.
    distinct
        The number of different words in each document, u.
    """

    length: Counts
    distinct: Counts

    def nonempty(self) -> "DocumentSizes":
        """The sizes as floats that are safe to divide by: an empty document counts as one word."""
        return DocumentSizes(np.maximum(self.length, 1.0), np.maximum(self.distinct, 1.0))


class TermFactors(NamedTuple):
    """The factors of a score that depend on the term alone, with an element for each term."""

    weight: Float64Array
    term_boost: Float64Array
    constant: Float64Array


class DocumentFactors(NamedTuple):
    """The factors of a score that depend on the document alone, with an element for each."""

    boost: Float64Array
    baseline: Float64Array


class Model(Parameters, ABC):
    """A way to score, whose parameters may still depend on the collection."""

    @abstractmethod
    def resolve(self, statistics: Statistics) -> "FactoredModel":
        """The same model with every parameter fixed.

        Parameters
        ----------
        statistics
            What is known of the whole collection.

        Returns
        -------
        FactoredModel
            The model that does the scoring.
        """

    def pinned(self) -> Self:
        """The model as it is at this moment, out of reach of later changes to it."""
        try:
            return copy.deepcopy(self)
        except TypeError:
            # It holds something that has no copy, such as a lock or an open file.
            return copy.copy(self)


class FactoredModel(Model):
    """A model that gives the factors of a score. `limits` states the range of each."""

    curve: ClassVar[CurveKind] = CurveKind.LOG_ODDS

    discount: float = 0.0
    """What is taken from each count before it is used."""

    def resolve(self, statistics: Statistics) -> "FactoredModel":
        """The model itself. Override it to estimate a parameter from the collection."""
        return self

    @abstractmethod
    def term_factors(self, df: Counts, cf: Counts, statistics: Statistics) -> TermFactors:
        """The factors of terms that are in `df` documents and occur `cf` times in all."""

    @abstractmethod
    def document_factors(self, sizes: DocumentSizes, statistics: Statistics) -> DocumentFactors:
        """The factors of documents of these sizes."""


class Smoothing(FactoredModel):
    """A smoothing method. Subclass it to write your own.

    Every method here has the form

        p(w|d) = α_d · (p(w|C) + boost_d · max(c − discount, 0))

    where c is the word's count in the document. A subclass gives α_d as `unseen_share`, and
    `boost`. It may also override `discount`, `background_probability` and `resolve`. It is either
    a frozen dataclass with `number(...)` fields, or a class with a plain `__init__`.

    The subclass promises that:

    - α_d is above 0, the boost and the discount are not negative, and all are finite.
    - Each document's probabilities sum to 1. Without a discount, that is α_d (1 + n · boost_d) = 1
      for a document of n words.
    - Each element of a result depends only on the same element of the arrays given, on the
      statistics and on the parameters. The engine asks about documents in any order and grouping,
      and from any thread, so the mean of `sizes.length`, for example, means nothing.
    - It does not write to the arrays that it is given.

    In return, a score is exactly log P(q|θ_d), pruning never changes a result, and every stage
    and operator works. The two methods are never asked about an empty document, whose model is
    p(w|C). The first promise is checked at each search, and `ir_lm.testing.check_model` tests them
    on a sample collection.

    Examples
    --------
    Witten-Bell smoothing is (c + u · p(w|C)) / (n + u), for a document of u distinct words.

    >>> from ir_lm import Index, Smoothing
    >>> class WittenBell(Smoothing):
    ...     name = "witten-bell"
    ...
    ...     def unseen_share(self, sizes, statistics):
    ...         return sizes.distinct / (sizes.length + sizes.distinct)
    ...
    ...     def boost(self, sizes, statistics):
    ...         return 1 / sizes.distinct
    >>> index = Index.build({"a": "tide tide moon", "b": "moon"})
    >>> index.search("moon", WittenBell()).ids
    ['b', 'a']
    """

    @abstractmethod
    def unseen_share(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array | float:
        """α_d: a word that a document lacks has this times its probability in the collection.

        Parameters
        ----------
        sizes
            The `length` and `distinct` words of some documents, as arrays of floats from 1 up.
        statistics
            What is known of the whole collection, such as its `average_length`.

        Returns
        -------
        numpy.ndarray or float
            A value for each document, or one for them all.
        """

    @abstractmethod
    def boost(self, sizes: DocumentSizes, statistics: Statistics) -> Float64Array | float:
        """What one more occurrence of a word adds to p(w|d) / α_d.

        Parameters
        ----------
        sizes
            The `length` and `distinct` words of some documents, as arrays of floats from 1 up.
        statistics
            What is known of the whole collection.

        Returns
        -------
        numpy.ndarray or float
            A value for each document, or one for them all.
        """

    def background_probability(
        self, df: Counts, cf: Counts, statistics: Statistics
    ) -> Float64Array:
        """p(w|C), which is cf / |C|, or df / Σdf if the model has `background="df"`.

        Parameters
        ----------
        df
            For each word, the number of documents that have it.
        cf
            For each word, the number of times that it occurs in the collection.
        statistics
            What is known of the whole collection.

        Returns
        -------
        numpy.ndarray
            A probability above 0 for each word. Over the vocabulary they sum to 1.
        """
        if getattr(self, "background", "cf") == "df":
            return df / statistics.postings
        return cf / statistics.tokens

    def probability(
        self, counts: Counts, sizes: DocumentSizes, background: Float64Array, statistics: Statistics
    ) -> Float64Array:
        """p(w|d). The counts, sizes and background probabilities broadcast together."""
        nonempty = sizes.nonempty()
        discounted = np.maximum(counts - self.discount, 0) if self.discount else counts
        seen = self.boost(nonempty, statistics) * discounted
        smoothed: Float64Array = self.unseen_share(nonempty, statistics) * (background + seen)
        has_words = sizes.length > 0
        return smoothed if np.all(has_words) else np.where(has_words, smoothed, background)

    # The factors follow from log p(w|d) = log(1 + c · boost_d / p(w|C)) + log α_d + log p(w|C).

    def term_factors(self, df: Counts, cf: Counts, statistics: Statistics) -> TermFactors:
        """A weight of 1, the term boost 1 / p(w|C), and the constant log p(w|C)."""
        background = self.background_probability(df, cf, statistics)
        return TermFactors(np.ones(len(df)), 1 / background, np.log(background))

    def document_factors(self, sizes: DocumentSizes, statistics: Statistics) -> DocumentFactors:
        """The boost, and the baseline log α_d. An empty document has 0 for both."""
        nonempty = sizes.nonempty()
        has_words = sizes.length > 0
        boost = np.where(has_words, self.boost(nonempty, statistics), 0.0)
        baseline = np.where(has_words, np.log(self.unseen_share(nonempty, statistics)), 0.0)
        return DocumentFactors(boost, baseline)


class CosineModel(FactoredModel):
    """The cosine between a query's vector and a document's.

    A word has 1 + log c in a document's vector, and `query_weight` times its term's weight in the
    query's. The scorer divides by the norms of both. A document's vector has no idf, so its norm
    stays the same when other documents come and go.
    """

    curve = CurveKind.LOG_COUNT

    @abstractmethod
    def query_weight(self, counts: Float64Array) -> Float64Array:
        """The weight of words that a query has so many times. A count may be a fraction."""

    def document_factors(self, sizes: DocumentSizes, statistics: Statistics) -> DocumentFactors:
        """A boost of 1, before the division by the norm, and no baseline."""
        return DocumentFactors(np.ones(sizes.length.shape), np.zeros(sizes.length.shape))
